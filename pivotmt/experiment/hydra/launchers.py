"""What Hydra's launchers leave to us: sharing a machine among jobs, and words for a job that was lost."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from omegaconf import DictConfig

from pivotmt.errors import InputError
from pivotmt.parallel import ranks


@dataclass(frozen=True)
class Share:
    """One job's part of a machine."""

    jobs: int  # that run on it at once
    threads: int | None  # None on a cluster, where the scheduler confines each job


def _kind(config: DictConfig) -> str:
    return str(config.hydra.launcher._target_).rpartition(".")[2]


def check_launcher(config: DictConfig, sweep: bool) -> None:
    if _kind(config) == "BasicLauncher":
        return
    if ranks.rank_count() > 1:
        raise InputError("under torchrun the ranks share each job in turn; leave out hydra/launcher, or torchrun")
    if not sweep:  # Hydra would ignore the launcher, and train on the cluster's login node
        raise InputError("hydra/launcher starts the jobs of a sweep; add --multirun, even for one job")


def share_machine(config: DictConfig, jobs: int) -> tuple[Share, list[str]]:
    """Each job's share, and the overrides that keep the launcher to it."""
    cores, kind = torch.get_num_threads(), _kind(config)
    most = max(cores // (config.threads if isinstance(config.threads, int) and config.threads > 0 else 1), 1)
    if kind == "JoblibLauncher":
        asked = config.hydra.launcher.n_jobs  # -1 stands for every core, -2 for all but one
        at_once = min(asked if asked > 0 else max(most + 1 + asked, 1), jobs)
        overrides = [f"hydra.launcher.n_jobs={at_once}"]
    elif kind == "LocalLauncher":  # submitit's, which starts every job of a batch
        at_once = min(config.hydra.sweeper.get("max_batch_size") or most, jobs)
        overrides = [f"++hydra.sweeper.max_batch_size={at_once}"]
    else:
        return Share(1, cores if kind == "BasicLauncher" else None), []
    return Share(at_once, max(cores // at_once, 1)), overrides


def take_share(share: Share) -> None:
    """Divide the memory budget of a job's own process, by the variable that torchrun sets for its ranks."""
    if share.jobs > 1:
        os.environ["LOCAL_WORLD_SIZE"] = str(share.jobs)


@contextlib.contextmanager
def launcher_errors(config: DictConfig) -> Iterator[None]:
    """Put a launcher's exceptions into our words. Launchers are optional, so those are known by name."""
    try:
        yield
    except Exception as error:
        name, resume = type(error).__name__, "run the same command again to resume"
        if name == "TerminatedWorkerError":
            remedy = "lower hydra.launcher.n_jobs if memory ran out"
            raise InputError(f"a job of the sweep was killed; {remedy}, and {resume}") from error
        if name == "UncompletedJobError":
            logs = str(config.hydra.launcher.submitit_folder).partition("%")[0]
            raise InputError(
                f"a job of the sweep ended without a result; see the logs in {logs}, and {resume}"
            ) from error
        if name == "FailedJobError":
            reason = str(error).strip().partition("\n")[0]
            raise InputError(f"a job of the sweep failed: {reason}; check the settings of hydra.launcher") from error
        if _kind(config) == "SlurmLauncher" and 'detect "srun"' in str(error):
            raise InputError("this machine has no Slurm; try the sweep here with hydra/launcher=local") from error
        raise
