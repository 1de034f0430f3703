"""Composing an experiment's config, and launching one job or a sweep.

`@hydra.main` would parse the arguments, print tracebacks and exit by itself, so this drives the global Hydra.
"""

import dataclasses
import functools
import math
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

from hydra import initialize_config_dir
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, OverrideParseException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from pivotmt.errors import InputError, missing_extra, out_of_memory
from pivotmt.experiment.hydra.launchers import Share, check_launcher, launcher_errors, share_machine, take_share
from pivotmt.experiment.run_folder import Run, claim, compare, read_results
from pivotmt.parallel import ranks
from pivotmt.settings import CONF, Config
from pivotmt.settings.uses import check_experiment
from pivotmt.text.files import expanded

Setup = Callable[[Config], AbstractContextManager[Any]]  # readies a job's process, and gives the device

_PATH_KEYS, _LANGUAGE_KEYS = ("out", "cache", "data.root", "data.other", "data.direct"), ("source", "target", "pivots")
_EXAMPLES = dict.fromkeys(_PATH_KEYS, "DIR") | {"source": "fr", "target": "de", "out": "RUN"}


class _Abort(BaseException):
    """Carries its cause past Hydra, which would go on to the next job while other ranks wait in this one."""


def _quoted(override: str, sweep: bool) -> str:
    """Quote what Hydra's grammar would reject or misread: file names, and codes such as `nan`."""
    key, _, value = override.partition("=")
    if not value or value == "null" or value[0] in "'\"" or "${" in value:
        return override
    if key.lstrip("+") in _PATH_KEYS or key.lstrip("+").startswith("ready."):
        paths = value.split(",") if sweep else [value]
        return f"{key}=" + ",".join(QuotedString(path, Quote.single).with_quotes() for path in paths)
    if key.lstrip("+") == "mono" and not sweep and not re.search("['\"]", value):
        paths = [path.strip() for path in value.removeprefix("[").removesuffix("]").split(",") if path.strip()]
        return f"{key}=[" + ",".join(QuotedString(path, Quote.single).with_quotes() for path in paths) + "]"
    if key.lstrip("+") in _LANGUAGE_KEYS:
        return f"{key}=" + re.sub(r"(?i)(?<![\w'\"-])(nan|inf)(?![\w'\"-])", r"'\1'", value)
    return override


class _UsersConfigs(SearchPathPlugin):
    """Adds the folder of --config-dir. The key `hydra.searchpath` would not find a primary config there."""

    folder: str | None = None

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if self.folder is not None:
            search_path.append("command-line", f"file://{expanded(self.folder).absolute()}")


@contextmanager
def _hydra(config_dir: str | None) -> Iterator[Any]:
    """The global Hydra, with its errors put into our words."""
    if config_dir is not None and not expanded(config_dir).is_dir():
        raise InputError(f"--config-dir must be a folder, and {config_dir} is not")
    Plugins.instance().register(_UsersConfigs)
    _UsersConfigs.folder = config_dir
    try:
        with initialize_config_dir(str(CONF), "pivotmt", version_base="1.3"):
            yield GlobalHydra.instance().hydra
    except OverrideParseException as error:
        key, equals, value = error.override.partition("=")
        remedy = (
            f"""quote its value inside the shell's quotes, as in "{key}='{value}'\"""" if equals else "write KEY=VALUE"
        )
        raise InputError(f"cannot read the override {error.override}; {remedy}") from error
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        if re.search(r"Could not (find|load) 'hydra/launcher/(joblib|submitit_)", str(error)):
            raise missing_extra("this launcher needs its plugin", "sweeps") from error
        raise InputError(_one_line(error)) from error
    except _Abort as abort:
        raise abort.__cause__ or abort from None
    finally:
        _UsersConfigs.folder = None


def _one_line(error: Exception) -> str:
    text = re.split(r"Config search path:|\s+full_key:", str(error) or str(error.__cause__))[0]
    return " ".join(text.split())


def _plain(config: DictConfig) -> Config:
    try:
        if missing := sorted(OmegaConf.missing_keys(config)):
            example = " ".join(f"{key}={_EXAMPLES.get(key, 'VALUE')}" for key in missing)
            raise InputError(f"the experiment needs {', '.join(missing)}; add {example}")
        return cast(Config, OmegaConf.to_container(config, resolve=True))
    except OmegaConfBaseException as error:
        raise InputError(_one_line(error)) from error


def _command(config: Config, flags: Sequence[str], overrides: Sequence[str], subfolder: str) -> str:
    """The command that runs one job by itself, into the same folder and with the same cache."""
    given = {override.partition("=")[0]: override for override in overrides}
    if subfolder:
        top = config["out"]
        given |= {"out": f"out={Path(top, subfolder)}", "cache": f"cache={config['cache'] or Path(top, 'cache')}"}
    words = []
    for key, override in given.items():
        with suppress(InputError):  # it was meant for another job of the sweep, and this one alone would refuse it
            check_experiment(config, [key.lstrip("+")], ())
            bare = re.sub(r"='([\w./~-]+)'$", r"=\1", override)
            words.append(bare if _quoted(bare, sweep=False) == override else override)
    return shlex.join(["pivotmt", "run", *flags, *words])


def _job(
    config: DictConfig, flags: Sequence[str], swept: Sequence[str], varied: Sequence[str], setup: Setup, share: Share
) -> Run | Exception:
    """One job, perhaps in a launcher's process. It returns a mistake, since Hydra adds words to one that is raised."""
    try:
        plain = _plain(config)
        overrides = HydraConfig.get().overrides.task
        values = dict(override.partition("=")[::2] for override in overrides)
        check_experiment(plain, [key.lstrip("+") for key in values], varied)
        own = {key.lstrip("+"): values[key].strip("'") for key in swept}
        label = ",".join(f"{key}={quote(value, safe='[],')}" for key, value in own.items())
        command = _command(plain, flags, overrides, label)
        take_share(share)
        with setup(plain | {"threads": share.threads} if plain["threads"] is None else plain) as device:
            from pivotmt.experiment.job import run_job

            return dataclasses.replace(run_job(plain, label, command, device), swept=own)
    except Exception as error:
        if ranks.rank_count() > 1:
            raise _Abort from error
        if isinstance(error, InputError | OSError):
            return error
        if message := out_of_memory(error):
            return InputError(message)
        raise


def _parsed(config: DictConfig, overrides: Sequence[str]) -> list[Override]:
    """The last override of each key, among those of the config's own sweep and those of the command."""
    in_config = [f"{key}={values}" for key, values in (config.hydra.sweeper.get("params") or {}).items()]
    parsed = OverridesParser.create(GlobalHydra.instance().config_loader()).parse_overrides([*in_config, *overrides])
    return list({override.get_key_element(): override for override in parsed}.values())


def _swept_keys(overrides: Sequence[Override]) -> list[str]:
    """The keys whose values each get a subfolder."""
    keys = [override.get_key_element() for override in overrides if override.is_sweep_override()]
    swept = [key for key in keys if key != "strategy"]
    if "out" in swept:
        raise InputError("a sweep has one `out`, in which each value gets a subfolder; name one folder")
    return swept


def _count_jobs(overrides: Sequence[Override]) -> int:
    """The number of jobs, which has no bound for a sweeper that draws from ranges."""
    swept = [override for override in overrides if override.is_sweep_override()]
    if not all(override.is_discrete_sweep() for override in swept):
        return sys.maxsize
    return math.prod(len(list(override.sweep_iterator())) for override in swept)


def show_config(
    overrides: Sequence[str], config_name: str, config_dir: str | None, part: str, package: str | None, resolve: bool
) -> None:
    with _hydra(config_dir) as hydra:
        hydra.show_cfg(config_name, [_quoted(override, sweep=False) for override in overrides], part, package, resolve)


def launch(
    overrides: Sequence[str], config_name: str, config_dir: str | None, sweep: bool, setup: Setup
) -> tuple[Path, dict[str, Any]]:
    """Run the experiment or the sweep. Returns its folder and its results."""
    with _hydra(config_dir) as hydra:
        quoted = [_quoted(override, sweep) for override in overrides]
        config = hydra.compose_config(config_name, quoted, RunMode.MULTIRUN, validate_sweep_overrides=False)
        parsed = _parsed(config, quoted)
        swept, sweep = _swept_keys(parsed), sweep or config.hydra.mode == RunMode.MULTIRUN
        check_launcher(config, sweep)
        if OmegaConf.is_missing(config, "out") or not config.out:
            raise InputError("the experiment needs a folder to write to; add out=RUN")
        out = expanded(str(config.out))
        share, limits = share_machine(config, _count_jobs(parsed))
        varied = [override.key_or_group for override in parsed if override.is_sweep_override()]
        flags = ["--config-dir", config_dir] if config_dir else []
        flags += ["--config-name", config_name] * (config_name != "run")
        task = functools.partial(
            _job, flags=flags, swept=swept if sweep else [], varied=varied, setup=setup, share=share
        )
        if sweep:
            claim(out)
            in_out = [_quoted(f"out={out}", sweep=False), "hydra.mode=MULTIRUN"]
            with launcher_errors(config):
                jobs = [job for batch in hydra.multirun(config_name, task, quoted + in_out + limits) for job in batch]
        else:
            jobs = [hydra.run(config_name, task, quoted)]
    runs = [job.return_value for job in jobs if isinstance(job.return_value, Run)]
    if swept and runs:
        ranks.on_first(lambda: compare(out, runs))
    for job in jobs:
        if isinstance(job.return_value, Exception):
            raise job.return_value
    return out, ranks.on_first(lambda: read_results(out))
