"""No command loses what a user has written, and none minds replacing what it wrote itself."""

import errno
import json
from pathlib import Path

import pytest

from pivotmt.cli import translate
from pivotmt.cli.keeping import keeping
from pivotmt.text.files import write_lines
from tests.experiment import toy

FRENCH, ENGLISH = "Vieux chat suit chien ici.", "Old cat follows dog here."
XLIFF = '<xliff version="1.2"><file source-language="fr"><body><trans-unit id="a"><source>{}</source></trans-unit></body></file></xliff>'  # noqa: E501
DOCUMENTS = {
    "usfm": "\\id RUT\n\\c 1\n\\p\n\\v 1 {}\n",
    "md": "# {}\n",
    "po": 'msgid "{}"\nmsgstr ""\n',
    "xlf": XLIFF,
    "xml": XLIFF,
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.fr").write_text(FRENCH + "\n")


def spares():
    return {path.name: path.read_text() for path in Path().glob("*~")}


@pytest.mark.parametrize("suffix", DOCUMENTS)
def test_a_draft_is_replaced_until_it_is_edited(suffix, command, model_folder):
    source, draft = Path(f"in.{suffix}"), Path(f"out.{suffix}")
    for text in "Chat.", FRENCH, FRENCH:
        source.write_text(DOCUMENTS[suffix].format(text))
        command("translate", model_folder, source, "-o", draft, "--review", "review.html")
    assert ENGLISH in draft.read_text()
    draft.write_text(edited := draft.read_text().replace("Old", "Aged"))
    assert "edited by someone else" in command("translate", model_folder, source, "-o", draft, status=2).err
    assert draft.read_text() == edited and not spares()


def test_json_gains_messages_and_stays_the_users(command, model_folder):
    Path("in.json").write_text(json.dumps({"a": "Chat", "b": FRENCH}))
    Path("out.json").write_text('{"a": "Tom"}')
    command("translate", model_folder, "in.json", "-o", "out.json")
    assert json.loads(merged := Path("out.json").read_text()) == {"a": "Tom", "b": ENGLISH} and not spares()
    command("translate", model_folder, "a.fr", "-o", "out.json")
    assert spares() == {"out.json.~1~": merged}


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("translate MODEL a.fr -o out", "out"),
        ("translate MODEL a.fr --review out", "out"),
        ("split a.fr -o out", "out"),
        ("sentalign b.fr b.en -o out", "out"),
        ("prepare b.fr b.en --src fr --tgt en -o out", "out.en"),
        ("classes b.fr -c 2 -o out", "out"),
        ("align b.fr b.en --model ibm1 -o out", "out"),
        ("align b.fr b.en --model ibm1 --lexicon out", "out"),
        ("align b.fr b.en --model ibm1 --picture out", "out"),
        ("lm train b.en -o lm --arpa out", "out"),
    ],
)
def test_other_edited_files_get_another_name(line, output, command, model_folder):
    for language in "fr", "en":
        toy.write(Path(f"b.{language}"), toy.sentences(language, 10, 0))
    words = [model_folder if word == "MODEL" else word for word in line.split()]
    command(*words)
    ours = Path(output).read_bytes()
    Path(output).write_text("My own.")
    assert f"that version is now {output}.~1~" in command(*words).err
    assert Path(output).read_bytes() == ours and spares() == {f"{output}.~1~": "My own."}


def test_an_edit_during_the_translation_is_kept(command, model_folder, monkeypatch):
    command("translate", model_folder, "a.fr", "-o", "out")
    best = translate._best
    monkeypatch.setattr(translate, "_best", lambda *a: (Path("out").write_text("My own."), best(*a))[1])
    command("translate", model_folder, "a.fr", "-o", "out")
    assert spares() == {"out.~1~": "My own."}


def test_an_edit_while_messages_are_added_stays(command, model_folder, monkeypatch):
    Path("in.json").write_text(json.dumps({"a": "Chat", "b": FRENCH}))
    (output := Path("out.json")).write_text('{"a": "Tom"}')
    best = translate._best
    monkeypatch.setattr(translate, "_best", lambda *a: (output.write_text('{"a": "Kit"}'), best(*a))[1])
    assert "was edited while" in command("translate", model_folder, "in.json", "-o", output, status=2).err
    assert output.read_text() == '{"a": "Kit"}'


def write(*lines):
    with keeping("out"):
        write_lines("out", lines)


@pytest.mark.parametrize("has_links", [True, False])
def test_each_version_of_the_users_is_kept_once(has_links, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links here")

    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    Path("out").touch()
    write("one")
    write("two")
    Path("out").write_text("mine\n")
    write("mine")  # as a model that has learned it would
    with pytest.raises(TypeError):
        write(None)
    assert not spares()
    write("three")
    Path("out").write_text("mine too\n")
    write("four")
    assert spares() == {"out.~1~": "mine\n", "out.~2~": "mine too\n"}


def test_without_a_cache_nothing_is_lost_and_a_repeat_leaves_nothing(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("a.fr").absolute()))
    for line in "one", "one", "two":
        write(line)
    assert Path("out").read_text() == "two\n" and spares() == {"out.~1~": "one\n"}
