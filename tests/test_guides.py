"""The commands of the tutorial and the guides run in order, on toy files with the names that the pages use."""

import io
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import polib
import pytest

from pivotmt.cli.main import run_command
from tests.experiment.toy import sentences, write

DOCS = Path(__file__).parent.parent / "docs"
PAGES = {path.stem: path for path in [*DOCS.glob("tutorial.md"), *DOCS.glob("guides/*.md")]}
# A real shell runs the page. It hands each pivotmt command to this process, which has torch loaded already.
PRELUDE = r"""
calls=$1 python=$2
exec 3>&1 4<&0 >&2 </dev/null
pip() { :; }
python() { "$python" "$@"; }
pivotmt() {
    call=$(mktemp -d "$calls/XXXXXX")
    cat >"$call/in"
    printf '%s\0' "$PWD" "$@" >"$call/words"
    echo "$call" >&3
    read -r status <&4
    cat "$call/out"
    return "$status"
}
"""


class Call(NamedTuple):
    words: list[str]
    out: str
    err: str


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Runs a page's `sh` blocks in the current folder, which the test stocks, and returns their pivotmt commands."""
    monkeypatch.chdir(tmp_path)

    def answer(call):
        folder, *words = (call / "words").read_text(encoding="utf-8").split("\0")[:-1]
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((call / "in").read_bytes())))
            if words[0] == "serve":  # it would never return
                patch.setattr("pivotmt.cli.serve.run", lambda _: None)
            status = run_command(words)
        out, err = capsys.readouterr()
        (call / "out").write_text(out, encoding="utf-8")
        return status, Call(words, out, err)

    def run(page, setup=""):
        script = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", PAGES[page].read_text(encoding="utf-8")))
        done, pipes = [], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            tempfile.TemporaryDirectory() as calls,
            subprocess.Popen(["sh", "-ec", PRELUDE + setup + script, page, calls, sys.executable], **pipes) as shell,
        ):
            for line in shell.stdout:
                status, call = answer(Path(line.rstrip("\n")))
                assert status == 0, call
                done.append(call)
                print(status, file=shell.stdin, flush=True)
        assert shell.returncode == 0
        return done

    return run


def read(name):
    return Path(name).read_text(encoding="utf-8")


def test_every_page_is_followed():
    assert [page for page in PAGES if f"test_{page.replace('-', '_')}" not in globals()] == []


def book(path, code, *chapters):
    lines = [rf"\id {code}"]
    for chapter, verses in enumerate(chapters, 1):
        lines += [rf"\c {chapter}", r"\p", *(rf"\v {number} {verse}" for number, verse in enumerate(verses, 1))]
    Path(path).parent.mkdir(exist_ok=True)
    write(Path(path), lines)
    return lines


def test_scripture(follow):
    english, spanish = (sentences(language, 2, "Ruth") for language in ("en", "es"))
    book("english/MAT.usfm", "MAT", sentences("en", 80, 0))
    book("spanish/MAT.usfm", "MAT", sentences("es", 80, 0))
    book("english/RUT.usfm", "RUT", ["Old gleaner sees dog here.", english[0]], ["Big gleaner seeks cat.", english[1]])
    first = ["Viejo espigador mira perro aquí.", spanish[0]]
    book("checked/RUT.usfm", "RUT", first)
    follow("scripture")
    assert "Viejo gleaner mira perro aquí." in read("draft.usfm")
    assert re.findall(r"<h2>(RUT \S+)", read("review.html"))[0] in ("RUT 1:1", "RUT 2:1")
    second = ["Grande espigador busca gato.", spanish[1]]
    assert read("draft2.usfm").splitlines() == book("expected.usfm", "RUT", first, second)


def catalogue(path, pairs):
    entries = polib.POFile()
    entries.metadata = {"Language": "gl", "Content-Type": "text/plain; charset=UTF-8"}
    entries += [polib.POEntry(msgid=original, msgstr=translation) for original, translation in dict(pairs).items()]
    Path(path).parent.mkdir(exist_ok=True)
    entries.save(path)


@pytest.mark.skipif(not shutil.which("msgattrib"), reason="gettext is not installed")
def test_software(follow):
    def pairs(count, seed):
        return list(zip(sentences("en", count, seed), sentences("es", count, seed), strict=True))

    def drafts(name):
        return [entry.msgstr for entry in polib.pofile(name).fuzzy_entries()]

    finished, corrected = pairs(10, 1), ("Old feed sees dog here.", "Viejo fonte mira perro aquí.")
    catalogue("others/editor.po", pairs(80, 0))
    catalogue("gl.po", [*finished, ("Big cat seeks %s again.", ""), (corrected[0], ""), ("Small feed loves cat.", "")])
    catalogue("checked.po", [*finished, corrected])
    Path("checked.po").write_text(
        read("checked.po") + '\n#, fuzzy\nmsgid "Small feed loves cat."\nmsgstr "Mal."\n', "utf-8"
    )
    follow("software")
    assert [(entry.msgid, entry.msgstr) for entry in polib.pofile("draft.po").translated_entries()] == finished
    assert drafts("draft.po")[:2] == ["Grande gato busca %s todavía.", "Viejo feed mira perro aquí."]
    assert drafts("draft2.po") == ["Chico fonte quiere gato."]


def test_pretrained_pivot(follow):
    pytest.importorskip("transformers")
    from tests.pretrained import tiny

    for seed, (name, count) in enumerate({"bible": 30, "examples": 10, "terms": 10, "news": 8}.items()):
        write(Path(f"{name}.ceb"), sentences("fr", count, seed))
        write(Path(f"{name}.en"), sentences("en", count, seed))
    write(Path("english.txt"), sentences("en", 30, "plain"))
    write(Path("story.ceb"), [*sentences("fr", 2, "story"), "Nagsira ang tugpahanan tungod sa kusog nga ulan."])
    Path("google-t5").mkdir()
    Path("google-t5/t5-small").symlink_to(tiny.folder())
    first, taught, standalone = (
        call.out.splitlines() for call in follow("pretrained-pivot") if call.words[0] == "translate"
    )
    assert "not translated: " in read("review.html")
    assert first[2] != taught[2] == read("fixed.de").strip()
    assert len(standalone) == 3 and all(standalone)


def test_shared_task(follow):
    task = Path("americasnlp2021")
    (task / "test_data").mkdir(parents=True)
    write(task / "test_data/test.es", sentences("es", 3, "test"))
    for name, code in {"bribri": "bzd", "guarani": "gn", "wixarika": "hch", "nahuatl": "nah"}.items():
        (folder := task / f"data/{name}-spanish").mkdir(parents=True)
        for part, count in ("train", 40), ("dev", 4):
            write(folder / f"{part}.es", sentences("es", count, part))
            write(folder / f"{part}.{code}", sentences("en", count, part))
        write(task / f"test_data/test.{code}", [*sentences("en", 2, "test"), ""])
    _, evaluated = follow("shared-task")
    assert read("with-dev.nah").splitlines() == sentences("en", 3, "test")  # also the line without a reference
    assert evaluated.out.splitlines()[6].split() == ["with-dev.gn", "1.000", "0.0%", "0", "0", "0"]
    assert "case:mixed" in read("americas/results.json")
    assert read("table.tex").splitlines()[-1] == "chrf++, with dev" + " & 100.0" * 5 + r" \\"


# The tutorial writes its own files, with `python`. They are cut short as soon as it has.
SHORTENING = """
python() {
    "$python" "$@"
    for file in train.*; do head -n 60 "$file" >short && mv short "$file"; done
    for file in dev.* test.*; do head -n 4 "$file" >short && mv short "$file"; done
}
"""


def test_tutorial(follow):
    if not any(metadata.distributions(name="gramps")):
        pytest.skip("the extra demo is not installed")
    *_, learned, _, scores = follow("tutorial", SHORTENING)
    assert re.fullmatch(r"# .+\n\n1\. .*\*\*.+\*\*.*\n2\. .*\]\(famille\.md\).*\n3\. .*25.*\n", read("hilfe.md"))
    assert learned.out == "Der Bericht enthält 40 Personen.\n"
    assert len(read("draft.de").splitlines()) == 4 and "draft.de" in scores.out
