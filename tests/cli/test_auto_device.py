"""`auto` starts a GPU only for work that makes up for it."""

import os

import pytest
import torch

from pivotmt.align import WordAligner
from pivotmt.cli import main, options
from tests.experiment import toy


@pytest.fixture
def with_a_gpu(monkeypatch):
    for name, answer in {"is_available": True, "device_count": 1, "current_device": 0}.items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("serve model", "cpu"),
        ("serve model --device cuda", "cuda"),
        ("serve model network", "cuda"),
        ("translate model short", "cpu"),
        ("translate model missing", "cpu"),
        ("translate model pipe", "cpu"),
        ("translate model long", "cuda"),
        ("translate model long --device cpu", "cpu"),
        ("translate model folder -o out", "cuda"),
        ("translate model circle -o out", "cpu"),
        ("translate network short", "cuda"),
        ("inspect model", "cpu"),
        ("train --src fr --tgt en --corpus short short -o out", "cpu"),
        ("train --src fr --tgt en --corpus short short --mono long -o out", "cuda"),
        ("train --src fr --tgt en --corpus pipe -o out", "cuda"),
        ("tune model --dev short short", "cuda"),
        ("pivot --path model model --strategy cascade -o out", "cpu"),
        ("pivot --path model model --strategy triangulate -o out", "cuda"),
    ],
)
def test_a_command_weighs_its_work(line, expected, with_a_gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes = {"short": 10**5, "long": 10**7, "folder/a/b": 10**7, "model/table": 10**7, "circle/a": 1}
    for name, size in (sizes | {"network/pretrained-network.0.safetensors": 1}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
        os.truncate(name, size)
    os.mkfifo("pipe")
    (tmp_path / "circle/again").symlink_to(".")
    options.resolve(arguments := main._parse(line.split()))
    assert arguments.device.type == expected


def test_python_aligns_a_tiny_corpus_on_the_cpu(with_a_gpu):
    corpus = [toy.sentences(language, 20, 0) for language in ("fr", "en")]
    assert WordAligner.train(*corpus)[1].links.device.type == "cpu"
