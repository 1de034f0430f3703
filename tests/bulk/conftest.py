import pytest
import torch

import pivotmt
from pivotmt.cli.main import run_command
from tests.cli.conftest import command  # noqa: F401
from tests.experiment import toy


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("bulk")
    corpus = [toy.write(home / language, toy.sentences(language, 80, 0)) for language in ("fr", "en")]
    quick = [part for setting in toy.TRAINING for part in ("--set", setting)]
    flags = ["--src", "fr", "--tgt", "en", "--corpus", *corpus, "--no-tune", *quick, "--quiet"]
    assert run_command(["train", *flags, "-o", str(home / "fr-en")]) == 0
    return home / "fr-en"


@pytest.fixture(scope="session")
def model(model_folder):
    return pivotmt.load(model_folder, torch.device("cpu"))
