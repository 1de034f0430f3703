"""Two real ranks on loopback do what one process does."""

import contextlib
import hashlib
import json
import os
import random
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import pivotmt
from pivotmt.cli.main import run_command
from tests.cli import ranks_driver
from tests.experiment import toy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface, and sends signals")

ROOT = Path(__file__).parents[2]
QUICK = [word for setting in [*toy.QUICK, "tuner.rounds=2"] for word in ("--set", setting)]
TRAIN = ["train", "--src", "fr", "--tgt", "en", "--corpus", "../a.fr", "../a.en", "--dev", "../b.fr", "../b.en", *QUICK]
COMMANDS = [
    ["align", "../a.fr", "../a.en", "--model", "ibm4", "--save", "aligner", "--scores", "--posteriors"],
    ["align", "../b.fr", "../b.en", "--resume", "aligner", "--save", "resumed", "-o", "links", "--scores"],
    [*TRAIN, "-o", "model"],
    ["translate", "model", "../b.fr", "--nbest", "3", "-o", "nbest"],
    [
        "tune",
        "model",
        "--dev",
        "../b.fr",
        "../b.en",
        "--set",
        "tuner.rounds=2",
        "--set",
        "tuner.nbest=5",
        "--seed",
        "1",
        "-o",
        "tuned",
    ],
    toy.arguments("../data", "out", "pivots=[en]", "strategy=triangulate"),
    ["pivot", "--path", "out/models/fr-en", "out/models/en-de", "--strategy", "combined", *QUICK, "-o", "joined"],
]


def torchrun(folder, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    place = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
    return subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *place, *arguments],
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT), "CUDA_VISIBLE_DEVICES": "", "TMPDIR": str(folder.parent)},
        stdin=subprocess.DEVNULL,
        timeout=300,
    )


def complaints(result):
    return [line for line in result.stderr.splitlines() if "error: " in line and line.startswith("pivotmt")]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def tensor_files(model):
    """Their names are random, and the manifest holds the seconds that training took."""
    return sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in model.glob("*.safetensors"))


def weights(model):
    return pivotmt.load(model, "cpu").model.weights


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Text with words missing, so that lengths differ and counts are not round."""
    home, chance = tmp_path_factory.mktemp("ranks"), random.Random(0)
    for name, size in ("a", 120), ("b", 15):
        for language in ("fr", "en"):
            lines = [line.split() for line in toy.sentences(language, size, name)]
            toy.write(
                home / f"{name}.{language}", [" ".join(w for w in line if chance.random() < 0.9) for line in lines]
            )
    toy.write_data(home / "data")
    for name in ("one", "two", "killed"):
        (home / name).mkdir()
    return home


def test_two_ranks_give_what_one_does_and_say_it_once(home, monkeypatch, capsys):
    for setting in ranks_driver.SMALL_SIZES:
        monkeypatch.setattr(*setting)
    one, two = home / "one", home / "two"
    with contextlib.chdir(one):
        assert not any(run_command([*command, "--device", "cpu"]) for command in COMMANDS)
    alone = capsys.readouterr()
    shared = torchrun(two, ranks_driver.__file__, json.dumps(COMMANDS))
    assert shared.returncode == 0, shared.stderr
    assert shared.stdout.splitlines()[:120] == alone.out.splitlines()[:120]
    assert len(shared.stdout.splitlines()) == len(alone.out.splitlines())
    for words in ("saved the model", "alignment took", "testing"):
        assert shared.stderr.count(words) == alone.err.count(words) > 0
    assert names(two) == names(one)
    for name in ("links", "nbest", "out/translations/triangulate.de"):
        assert (two / name).read_bytes() == (one / name).read_bytes()
    for name in ("aligner", "resumed", "model", "tuned", "joined", "out/models/triangulate"):
        assert tensor_files(two / name) == tensor_files(one / name) != []
    for name in ("model", "tuned", "joined"):
        assert weights(two / name) == weights(one / name)
    assert toy.results_of(two / "out")["systems"]["triangulate"]["bleu"] == pytest.approx(100)


def test_a_killed_rank_ends_the_job_and_the_job_resumes(home, command):
    folder = home / "killed"
    killed = torchrun(folder, ranks_driver.__file__, "die-in-tuning", *TRAIN, "-o", "model")
    assert killed.returncode != 0
    (complaint,) = complaints(killed)
    assert complaint.endswith("run the same command again to resume")
    assert names(folder) == ["model.pivotmt-checkpoints"]

    resumed = torchrun(folder, "-m", "pivotmt", *TRAIN, "-o", "model")
    assert resumed.returncode == 0, resumed.stderr
    assert "resumed with the untuned model" in resumed.stderr
    assert "alignment took" not in resumed.stderr
    assert names(folder) == ["model"]
    with contextlib.chdir(folder):
        command(*TRAIN, "-o", "whole", "--device", "cpu")
    assert tensor_files(folder / "model") == tensor_files(folder / "whole")
    assert weights(folder / "model") == weights(folder / "whole")


def test_a_mistake_is_told_once(home):
    result = torchrun(home / "two", "-m", "pivotmt", "align")
    assert result.returncode != 0
    (complaint,) = complaints(result)
    assert "it cannot be standard input; name a file" in complaint
