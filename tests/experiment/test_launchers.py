"""Sweeps whose jobs run at once, in processes of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from omegaconf import OmegaConf

from pivotmt.cli.main import run_command
from pivotmt.experiment.hydra.launchers import Share, share_machine
from tests.experiment import toy

pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
pytest.importorskip("hydra_plugins.hydra_submitit_launcher")


@pytest.mark.parametrize(
    "launcher", [["joblib", "hydra.launcher.n_jobs=2"], ["local", "hydra.sweeper.max_batch_size=2"]]
)
def test_jobs_at_once_share_their_stages_and_their_results(launcher, tmp_path):
    toy.write_data(tmp_path / "data")
    sweep = ["pivots=[en]", "strategy=select,triangulate", "-m", f"hydra/launcher={launcher[0]}", launcher[1]]
    result = subprocess.run(
        [sys.executable, "-m", "pivotmt", *toy.arguments("data", "out", *sweep)],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "OMP_NUM_THREADS": "2"},
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "out"]
    log = result.stderr + "".join(path.read_text() for path in tmp_path.glob("out/logs/*/*.out"))
    assert log.count("fr-en: alignment took") == log.count("en-de: alignment took") == 1  # whichever job came first
    results = toy.results_of(tmp_path / "out")
    assert set(results["systems"]) == {"fr-en", "en-de", "cascade-en", "select", "triangulate"}
    assert [facts["bleu"] for facts in results["systems"].values()] == pytest.approx([100] * 5)
    assert results["hardware"]["threads"] == 1


@pytest.mark.parametrize(
    ("kind", "n_jobs", "threads", "jobs", "share", "limit"),
    [
        ("Basic", None, None, 5, Share(1, 8), None),
        ("Slurm", None, None, 5, Share(1, None), None),
        ("Joblib", -1, None, 2, Share(2, 4), "2"),
        ("Joblib", -1, None, 20, Share(8, 1), "8"),
        ("Joblib", -1, 4, 20, Share(2, 4), "2"),
        ("Joblib", 3, None, 20, Share(3, 2), "3"),
        ("Local", None, None, 20, Share(8, 1), "8"),
    ],
)
def test_jobs_together_take_no_more_than_the_cores(kind, n_jobs, threads, jobs, share, limit):
    torch.set_num_threads(8)
    hydra = {"launcher": {"_target_": f"plugin.{kind}Launcher", "n_jobs": n_jobs}, "sweeper": {}}
    found, overrides = share_machine(OmegaConf.create({"threads": threads, "hydra": hydra}), jobs)
    assert (found, [override.partition("=")[2] for override in overrides]) == (share, [limit] if limit else [])


def test_the_slurm_launcher_asks_for_what_the_local_one_does(capsys):
    launchers = []
    for name in ("slurm", "local"):
        assert run_command(["run", f"hydra/launcher={name}", "--cfg", "hydra", "-p", "hydra.launcher"]) == 0
        launchers.append(yaml.safe_load(capsys.readouterr().out))
    slurm, local = launchers
    assert slurm["_target_"].endswith("SlurmLauncher")
    assert {key for key in local if local[key] != slurm[key]} == {"_target_"}


def test_a_launcher_without_a_sweep_is_refused(capsys, tmp_path):
    assert run_command(toy.arguments("data", tmp_path / "out", "hydra/launcher=slurm")) == 2
    assert "add --multirun" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
