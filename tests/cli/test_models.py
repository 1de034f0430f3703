"""train, tune, pivot, translate and inspect."""

import json
import shutil

import pytest
import yaml

from pivotmt.bulk import streams
from pivotmt.cli.main import run_command
from tests.experiment import toy

QUICK, TUNING = ([part for setting in own for part in ("--set", setting)] for own in (toy.TRAINING, toy.TUNING))
FRENCH, ENGLISH, GERMAN = "Vieux chat suit chien ici.", "Old cat follows dog here.", "Alt katze folgt hund hier."
FR_EN = ["train", "--src", "fr", "--tgt", "en", "--corpus", "data/train.fr-en.fr", "data/train.fr-en.en", *QUICK]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    home = tmp_path_factory.mktemp("models")
    data = toy.write_data(home / "data")
    for source, target, stem in (("fr", "en", "train.fr-en"), ("en", "de", "train.de-en")):
        corpus = ["--corpus", f"{data}/{stem}.{source}", f"{data}/{stem}.{target}"]
        output = ["-o", f"{home}/{source}-{target}"]
        assert run_command(["train", "--src", source, "--tgt", target, *corpus, "--no-tune", *QUICK, *output]) == 0
    return home


@pytest.fixture(autouse=True)
def home(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "copy"))
    return tmp_path / "copy"


def described(command, model):
    return json.loads(command("inspect", model, "--json").out)


def test_translate_answers_line_for_line_across_chunks(command, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_LINES", 2)
    result = command("translate", "fr-en", stdin=f"\ufeff{FRENCH}\r\n\n \n{FRENCH}\n{FRENCH}")
    assert (result.out, result.err) == (f"{ENGLISH}\n\n\n{ENGLISH}\n{ENGLISH}\n", "")


def test_translate_to_a_file_with_flags_between_the_names(command, home):
    toy.write(home / "in (é=1).txt", ["vieux chat Chat ici ."])
    command("translate", "fr-en", "--preset", "fast", "--tokenized", "in (é=1).txt", "-o", "~out")
    assert (home / "~out").read_text() == "old cat Chat here .\n"


def test_nbest_lists_are_in_moses_format(command, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_LINES", 2)
    weights = described(command, "fr-en")["weights"]
    out = command(
        "translate", "fr-en", "--nbest", 3, "--set", "decoder.threshold=50", stdin=f"{FRENCH}\n\nchat ||| chien\n"
    ).out
    rows = [line.split(" ||| ") for line in out.splitlines()]
    assert [row[0] for row in rows] == ["0", "0", "0", "1", "2", "2", "2"]
    assert rows[0][1] == ENGLISH
    for _, _, features, score in rows:
        assert [field[:-1] for field in features.split() if field.endswith("=")] == list(weights)
        values = [float(field) for field in features.split() if not field.endswith("=")]
        flat = [weight for own in weights.values() for weight in own]
        assert sum(w * v for w, v in zip(flat, values, strict=True)) == pytest.approx(float(score), abs=0.01)


def test_a_failed_translation_leaves_the_earlier_output(command, home):
    (home / "bad").write_bytes(b"chat\n\xe9t\xe9\n")
    (home / "kept").write_text("earlier")
    assert "bad, line 2" in command("translate", "fr-en", "bad", "-o", "kept", status=2).err
    assert (home / "kept").read_text() == "earlier"


def test_train_with_every_kind_of_text(command):
    more = ["--corpus", "data/test.fr", "data/test.en", "--mono", "data/train.de-en.en", "--preset", "best"]
    result = command(
        *FR_EN, *more, *TUNING, "--dev", "data/dev.fr", "data/dev.en", "--ref", "data/dev.en", "-q", "-o", "new"
    )
    assert not result.out and result.err.endswith("2 of them are not tuned on\n")  # toy sentences recur
    facts = described(command, "new")
    assert (facts["training_pairs"], len(facts["language_models"]), facts["tuning"]["sentences"]) == (90, 2, 8)
    assert facts["tuning"]["settings"]["tuner"]["rounds"] == 1  # --set wins
    assert "ClassLM0" in facts["weights"]  # from the preset


def test_train_warns_of_swapped_sides(command):
    swapped = ["--corpus", "data/dev.en", "data/dev.fr"]
    result = command(*FR_EN, *swapped, "--mono", "data/train.de-en.en", "--no-tune", "-o", "new")
    assert "warning: data/dev.en and data/dev.fr look swapped" in result.err


def test_train_warns_of_a_tokenised_target_side(command, home):
    raw = (home / "data/train.fr-en.en").read_text(encoding="utf-8")
    assert "tokenised" not in command(*FR_EN, "--no-tune", "-o", "new").err
    (home / "data/train.fr-en.en").write_text(raw.replace(".", " ."), encoding="utf-8")
    assert "the target side looks tokenised" in command(*FR_EN, "--no-tune", "-o", "new").err
    assert command("translate", "new", stdin=FRENCH).out == ENGLISH.replace(".", " .") + "\n"
    assert "tokenised" not in command(*FR_EN, "--no-tune", "--tokenized", "-o", "new").err


def test_tune_works_in_place_or_elsewhere(command):
    tune = ["tune", "fr-en", "--dev", "data/dev.fr", "data/dev.en", *TUNING]
    assert command(*tune, "-o", "new").err.endswith("saved the model in new\n")
    assert "tuning" not in described(command, "fr-en")
    command(*tune)
    assert described(command, "fr-en")["tuning"] == described(command, "new")["tuning"]
    assert command("translate", "fr-en", stdin=FRENCH).out == ENGLISH + "\n"


def test_the_preset_best_reaches_a_joined_model(command):
    command("pivot", "--path", "fr-en", "en-de", "--strategy", "combined", "--preset", "best", "-o", "fr-de")
    assert {"ClassLM1", "BilingualLM0"} <= set(described(command, "fr-de")["weights"])


@pytest.mark.parametrize("strategy", ["cascade", "select"])
def test_a_joined_model_outlives_its_legs(command, strategy):
    log = command("pivot", "--path", "fr-en", "en-de", "--strategy", strategy, "-o", "fr-de").err
    assert log.endswith("saved the model in fr-de\n")
    shutil.rmtree("fr-en")
    shutil.rmtree("en-de")
    assert command("translate", "fr-de", stdin=FRENCH).out == GERMAN + "\n"
    assert yaml.safe_load(command("inspect", "fr-de").out)["kind"] == strategy
    assert command("inspect", "fr-de", "chat").out.splitlines()[3].startswith("cat > katze")


@pytest.mark.parametrize(
    "other",
    [
        ["lm", "train", "data/dev.en", "-o"],
        ["align", "data/dev.fr", "data/dev.en", "--model", "ibm1", "--save"],
        ["split", "data/dev.en", "--save"],
    ],
)
def test_a_model_replaces_only_one_of_its_kind(command, other):
    assert "holds a model of another kind, 'phrase-based'" in command(*other, "fr-en", status=2).err
    assert command("translate", "fr-en", stdin=FRENCH).out == ENGLISH + "\n"
    command(*other, "other")
    command(*other, "other")
    for writer in (
        [*FR_EN, "-o"],
        ["pivot", "--path", "fr-en", "en-de", "-o"],
        ["tune", "fr-en", "--dev", "data/dev.fr", "data/dev.en", "-o"],
        ["import", "moses.ini", "-o"],
        ["export", "fr-en", "--lean"],
    ):
        assert "holds a model of another kind" in command(*writer, "other", status=2).err


def test_translators_replace_each_other(command):
    shutil.copytree("fr-en", "model")
    command("pivot", "--path", "fr-en", "en-de", "--strategy", "cascade", "-o", "model")
    command(*FR_EN, "--no-tune", "-o", "model")
    assert described(command, "model")["kind"] == "phrase-based"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*FR_EN, "-o", "data"], "data holds something other than a pivotmt model"),
        ([*FR_EN, "-o", "new", "--dev", "data/dev.fr", "data/train.fr-en.en"], "dev.fr has 10 lines but"),
        ([*FR_EN, "-o", "new", "--mono", "nothing"], "nothing: there is no such file"),
        ([*FR_EN, "-o", "new", "--ref", "data/dev.en"], "give --dev"),
        ([*FR_EN, "-o", "new", "--set", "lm.ordre=3"], "choose from lm.order"),
        (["pivot", "--path", "en-de", "fr-en", "-o", "new"], "do not meet"),
        (["pivot", "--path", "fr-en", "en-de", "--strategy", "guess", "-o", "new"], "no strategy 'guess'"),
        (["pivot", "--path", "fr-en", "en-de", "-o", "./en-de/"], "would overwrite one of the models to join"),
        (["pivot", "--path", "en-de", "--direct", "fr-en", "-o", "fr-en"], "would overwrite one of the models to join"),
        (["translate", "data"], "data is not a pivotmt model"),
        (["translate", "~nobody-at-all/model"], "~nobody-at-all/model"),
        (["translate", "."], "name a model inside it: en-de, fr-en"),
        (["translate", "fr-en/manifest.json"], "it is a file; name the model's folder"),
        (["translate", "fr-en", "en-de", "-o", "new"], "en-de is a model, not text"),
        (["translate", "fr-en", "data/dev.fr", "-o", "data/dev.fr"], "would overwrite"),
        (["translate", "fr-en", "--preset", "slow"], "best, default, fast"),
        (["translate", "fr-en", "--set", "threads=0"], "threads must be"),
    ],
)
def test_a_mistake_gets_one_message(command, home, arguments, message):
    (line,) = command(*arguments, status=2).err.splitlines()
    assert line.startswith("pivotmt: error: ")
    assert message in line
    assert not (home / "new").exists()
