import dataclasses

import pytest

import pivotmt

GERMAN = ["Die Fähre nach Oslo legte um 6 Uhr ab.", "An Bord waren 120 Gäste.", "Kapitän Lund grüßte.", "Ende."]
ENGLISH = ["The ferry to Oslo left at 6 o'clock.", "There were 120\tguests on board, and Captain Lund waved.", "End."]


@pytest.fixture
def write(tmp_path):
    def written(name, lines):
        (tmp_path / name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        return tmp_path / name

    return written


def test_split(command):
    text = "The ferry left at six. Nobody on the\r\npier waved.\r\n\r\nIt rained."
    assert command("split", stdin=text).out == "The ferry left at six.\nNobody on the pier waved.\nIt rained.\n"
    assert (
        command("split", "--paragraphs", "--layout", "lines", stdin="One. Two.\nThree").out == "One.\nTwo.\n\nThree\n"
    )
    assert command("split").out == ""


def test_split_learns_from_other_text_and_saves_it(command, write, tmp_path):
    more = write("more", [f"We sailed with Capt. {name} for a whole week." for name in ("Lund", "Berg", "Holm")])
    text = "Ask Capt. Hale. Quickly."
    assert command("split", stdin=text).out == "Ask Capt.\nHale.\nQuickly.\n"
    expected = "Ask Capt. Hale.\nQuickly.\n"
    assert command("split", "--learn-from", more, "--save", tmp_path / "saved", stdin=text).out == expected
    assert command("split", "--load", tmp_path / "saved", stdin=text).out == expected
    assert "is empty" in command("split", "--learn-from", write("empty", []), stdin=text, status=2).err


def test_sentalign(command, write):
    files = write("de", GERMAN), write("en", ["", *ENGLISH])
    beads = [line.rpartition(":")[0] for line in command("sentalign", *files, "--beads").out.splitlines()]
    assert beads == ["[0]:[1]", "[1, 2]:[2]", "[3]:[3]"]
    rows = command("sentalign", *files, "--dictionary", write("terms", ["Gäste\tguests", ""])).out.splitlines()
    assert rows[1].split("\t") == [" ".join(GERMAN[1:3]), ENGLISH[1].replace("\t", " ")]
    assert float(command("sentalign", *files, "--scores").out.splitlines()[0].split("\t")[2]) > 0.9


def test_sentalign_refusals(command, write):
    source = write("de", GERMAN)
    assert "blank is empty" in command("sentalign", source, write("blank", [" "]), status=2).err
    assert "only one file" in command("sentalign", "-", "-", status=2).err
    terms = write("terms", ["Gäste", "Fähre ferry"])
    assert "not a table" in command("sentalign", source, source, "--dictionary", terms, status=2).err


def test_sentalign_finds_a_dictionarys_columns(command, write, monkeypatch):
    given = []
    monkeypatch.setattr("pivotmt.corpus.sentalign.align_sentences", lambda *_, **more: given.append(more) or [])
    files, terms = (write("de", GERMAN), write("en", ENGLISH)), write("terms.csv", ["English;German", "guests;Gäste"])
    assert "add --src and --tgt" in command("sentalign", *files, "--dictionary", terms, status=2).err
    command("sentalign", *files, "--dictionary", terms, "--src", "de", "--tgt", "en")
    assert given[0]["dictionary"] == [("Gäste", "guests")]


def test_sentalign_refuses_a_model_of_other_languages(command, write, tmp_path):
    files, model = (write("de", GERMAN[::3]), write("en", ENGLISH[::2])), tmp_path / "m"
    pivotmt.train("de", "en", corpora=[files], device="cpu").save(model)
    assert len(command("sentalign", *files, "--model", model).out.splitlines()) == 2
    assert "swap the two files" in command("sentalign", *files[::-1], "--model", model, status=2).err
    assert "not de to fr" in command("sentalign", *files, "--model", model, "--src=de", "--tgt=fr", status=2).err


def test_a_model_translates_a_paragraph_by_sentences(write, tmp_path):
    source = ["Der Hund bellt.", "Die Katze schläft.", "Dr. Lund schläft.", "Der Hund schläft."]
    target = ["The dog barks.", "The cat sleeps.", "Dr. Lund sleeps.", "The dog sleeps."]
    pivotmt.train("de", "en", corpora=[(write("de", source), write("en", target))], device="cpu").save(tmp_path / "m")
    model = pivotmt.load(tmp_path / "m", device="cpu")
    assert model.translate([" ".join(source), "", source[0]]) == [" ".join(target), "", target[0]]
    whole, *parts = (found[0].score for found in model.nbest([" ".join(source), *source], 1))
    assert whole == pytest.approx(sum(parts), abs=1e-3)
    unsplit = dataclasses.replace(model, processing=dataclasses.replace(model.processing, splitter=None))
    assert unsplit.nbest([" ".join(source)], 1)[0][0].score != pytest.approx(whole, abs=1e-3)


def test_filters_say_that_a_file_is_empty(command, write, tmp_path):
    empty, model, lm = write("nothing", []), tmp_path / "model", tmp_path / "lm"
    pivotmt.train("de", "en", [(GERMAN[:1], ENGLISH[:1])], device="cpu").save(model)
    command("lm", "train", write("en", ENGLISH), "-o", lm)
    for arguments in (["split"], ["lm", "score", lm], ["translate", model]):
        said = command(*arguments, empty)
        assert said.out == "" and "nothing is empty" in said.err
        assert "is empty" not in command(*arguments, stdin="\n").err
