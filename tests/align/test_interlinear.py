"""`align` on documents, with a translation model, as JSON lines."""

import json
from pathlib import Path

import pytest

import pivotmt
from tests.bulk.conftest import command, model_folder  # noqa: F401
from tests.corpus.samples import write

START = "\\id MRK\n\\c 1\n\\p\n"


@pytest.mark.parametrize("is_lean", [False, True])
def test_verses_are_linked_by_what_a_model_knows(command, model_folder, tmp_path, monkeypatch, is_lean):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    if is_lean:
        pivotmt.load(model_folder).lean().save(model_folder := "lean")
    write(
        Path("fr/a.usfm"),
        START + "\\v 1-2 Vieux \\nd chat\\nd*\\f + \\ft note\\f* suit chien.\n\\v 3 De\u0301ja\u0300 ici",
    )
    write(Path("en/b.usfm"), START + "\\v 1 Cat\n\\v 2 follows dog.\n")
    lines = command("align", "fr", "en", "--load", model_folder, "--json").out.splitlines()
    first, second = map(json.loads, lines)
    assert (first["ref"], first["source"], first["target"]) == (
        "MRK 1:1-2",
        "Vieux chat suit chien.",
        "Cat follows dog.",
    )
    assert first["source_tokens"] == ["Vieux", "chat", "suit", "chien", "."]
    assert first["target_offsets"] == [[0, 3], [4, 11], [12, 15], [15, 16]]
    assert first["links"] == [[1, 0], [2, 1], [3, 2], [4, 3]]
    assert (second["source_offsets"], second["links"], second["score"]) == ([[0, 6], [7, 10]], [], None)
