"""`import --neural`, and the network that it stores."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch

import pivotmt
from pivotmt.cli.main import run_command
from pivotmt.errors import InputError
from tests.pretrained import tiny

huggingface_hub = pytest.importorskip("huggingface_hub")

LANGUAGES = "en", "de"
TEXTS = ["the cat sleeps.", "a dog", "Do you read 12 books in the garden, or in the small house?"]
COMMIT = "0123456789abcdef" * 2 + "01234567"


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(tiny.folder("t5"), tmp_path / "own"))


@pytest.fixture
def importing(tmp_path, capsys):
    """Runs the command, and returns what it says."""

    def run(name, flags="--neural --src en --tgt de", status=0):
        assert run_command(["import", str(name), "-o", str(tmp_path / "model"), *flags.split()]) == status
        assert (tmp_path / "model").exists() == (status == 0)
        return capsys.readouterr().err

    return run


@pytest.fixture
def hub(copy, tmp_path, monkeypatch):
    """Stands in for the Hub, which has `copy` as own/t5. The value is the folder that downloads go to."""

    def download(name, revision, allow_patterns):
        if name != "own/t5" or revision not in (None, "v2", COMMIT):
            raise huggingface_hub.errors.LocalEntryNotFoundError("no connection.\nMore advice")
        (tmp_path / COMMIT).mkdir(exist_ok=True)
        for path in (path for pattern in allow_patterns for path in copy.glob(pattern)):
            shutil.copy(path, tmp_path / COMMIT)
        return str(tmp_path / COMMIT)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return tmp_path / COMMIT


def outputs(network, texts=TEXTS, **options):
    return network.generate(list(map(network.pieces, texts)), LANGUAGES, **options)


def as_pickle(folder, **more):
    torch.save(safetensors.torch.load_file(folder / "model.safetensors") | more, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_download_takes_only_what_is_needed_and_records_its_origin(copy, hub, importing, tmp_path):
    (copy / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n# A model\n")
    for name in "pytorch_model.bin", "tf_model.h5", "modeling.py":
        (copy / name).touch()
    assert "cc-by-nc-4.0" in importing("own/t5", "--neural --src en --tgt de --revision v2")
    assert {path.suffix for path in hub.iterdir()} == {".json", ".md", ".model", ".safetensors"}
    shutil.rmtree(hub)
    model = pivotmt.load(tmp_path / "model", "cpu")
    origin = {"name": "own/t5", "revision": COMMIT, "licence": "cc-by-nc-4.0", "family": "T5"}
    assert origin.items() <= model.describe().items()
    assert outputs(model.network) == outputs(tiny.network())


def test_a_missing_language_is_found_before_the_weights_are_downloaded(hub, importing):
    assert "does not translate into 'ceb'; it has de, fr" in importing("own/t5", "--neural --src en --tgt ceb", 2)
    assert "does not translate from 'de'; it has en" in importing("own/t5", "--neural --src de --tgt en", 2)
    assert not list(hub.glob("*.safetensors"))


def test_a_failed_download_is_one_line(hub, importing):
    said = importing("own/other", status=2)
    assert "own/other: it is no folder, and downloading it from the Hugging Face Hub failed (no connection);" in said


def test_weights_in_a_pickle_are_read(copy, hub):
    as_pickle(copy)
    assert outputs(pivotmt.import_neural("own/t5", *LANGUAGES, device="cpu").network) == outputs(tiny.network())


def test_no_code_of_the_model_runs(copy, importing, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (copy / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit(copy / "config.json", auto_map={"AutoConfig": "own.Config"})
    edit(copy / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Tokenizer", None]})
    as_pickle(copy, more=Touch())
    assert "holds more than weights" in importing(copy, status=2)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda folder: shutil.rmtree(folder), "it has no config.json"),
        (lambda folder: edit(folder / "config.json", model_type="bert"), "its architecture, bert, is not supported"),
        (lambda folder: edit(folder / "config.json", num_layers=3), "its weights lack encoder.block.2"),
        (lambda folder: (folder / "config.json").write_text("{"), "cannot read the model"),
        (lambda folder: (folder / "model.safetensors").write_text("version https://git-lfs"), "cannot read the model"),
        (lambda folder: (folder / "model.safetensors").unlink(), "it has no weights"),
        (lambda folder: (folder / "spiece.model").unlink(), "it has no tokenizer"),
    ],
)
def test_a_bad_folder_gets_one_line(copy, importing, damage, expected):
    damage(copy)
    (line,) = importing(copy, status=2).splitlines()
    assert f"{copy}: {expected}" in line


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--neural --src en", "needs both languages"),
        ("--neural --src en --tgt de --revision v2", "a folder has no revisions"),
        ("--neural --src en --tgt de --set tokenizer.method=whitespace", "does not read tokenizer.method"),
        ("--revision v2", "no effect without --neural"),
    ],
)
def test_flags_that_do_not_fit_are_refused(copy, importing, flags, expected):
    assert expected in importing(copy, flags, 2)


def test_without_the_extra_importing_and_loading_give_the_install_line(copy, tmp_path, monkeypatch):
    pivotmt.import_neural(copy, *LANGUAGES).save(tmp_path / "model")
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    for attempt in lambda: pivotmt.import_neural(copy, *LANGUAGES), lambda: pivotmt.load(tmp_path / "model"):
        with pytest.raises(InputError, match=r"needs ctranslate2, from pivotmt's extra `neural`; run: .* pip install"):
            attempt()


def test_translating_needs_neither_transformers_nor_the_hub(copy, tmp_path):
    pivotmt.import_neural(copy, *LANGUAGES).save(tmp_path / "model")
    code = """import sys, pivotmt.api
assert "ctranslate2" not in sys.modules
pivotmt.load(sys.argv[1]).translate(["a dog"])
print(*sys.modules)"""
    run = subprocess.run([sys.executable, "-c", code, tmp_path / "model"], capture_output=True, text=True, check=True)
    assert {"ctranslate2", "transformers", "huggingface_hub"} & set(run.stdout.split()) == {"ctranslate2"}


@pytest.mark.parametrize("kind", ["t5", "flan-t5"])
def test_pieces_have_their_places_and_marks_in_the_text_are_unknown(kind):
    network, text = tiny.network(kind), "the  日本 cat </s> \ud800 <extra_id_0>"
    pieces = network.pieces(text)
    spelled = [text[start:end] for start, end in pieces.places]
    assert "".join(spelled) == text.replace(" ", "")
    assert "日本" in [part for part, unknown in zip(spelled, pieces.unknown, strict=True) if unknown]
    assert all(unknown for token, unknown in zip(pieces.tokens, pieces.unknown, strict=True) if "<" in token)


@pytest.mark.parametrize("kind", ["t5", "nllb"])
@pytest.mark.parametrize("beam", [1, 3])
def test_an_output_starts_with_its_prefix_and_does_not_depend_on_its_batch(kind, beam):
    network, prefixes = tiny.network(kind, "float32"), ["die Katze", "", "Haus"]
    torch.set_num_threads(2)
    together = outputs(network, prefixes=prefixes, n=beam, scores=True)
    for text, prefix, found in zip(TEXTS, prefixes, together, strict=True):
        (alone,) = outputs(network, [text], prefixes=[prefix], n=beam, scores=True)
        assert [each.text for each in found] == [each.text for each in alone]
        assert [each.score for each in found] == pytest.approx([each.score for each in alone], rel=1e-3)
        assert len(found) == beam
        assert all(each.text.startswith(prefix) and "<" not in each.text for each in found)


def test_a_score_is_the_same_by_either_search():
    network = tiny.network("nllb", "float32")
    prefix = network.pieces("die Katze " * 200)
    room = network.positions - 2  # for the language's token, and for one choice
    forced = {"prefixes": [("die Katze " * 200)[: prefix.places[room - 1][1]]], "scores": True}
    ((greedy,),) = outputs(network, ["a dog"], **forced)
    ((*found,),) = outputs(network, ["a dog"], n=2, **forced)
    assert 0 > greedy.score == pytest.approx(next(each.score for each in found if each.text == greedy.text), rel=1e-3)


def test_nothing_is_cut_silently():
    network = tiny.network("marian", "float32")
    pieces = network.pieces("the cat " * 200)
    longest = type(pieces)(*(field[: network.longest] for field in pieces))
    ((output,),) = network.generate([longest], LANGUAGES, attention=True)
    assert (output.ended, output.attention.shape) == (False, (network.positions, network.longest))
    ((places, values),) = network.log_probabilities([longest], ["die Katze " * 200], LANGUAGES)
    assert len(values) == len(places) > network.positions
    with pytest.raises(InputError, match=f"reads at most {network.longest}"):
        network.generate([pieces], LANGUAGES)
