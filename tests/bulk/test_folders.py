import bz2
import dataclasses
import errno
import gzip
import lzma
import os
import shutil
from pathlib import Path

import pytest

import pivotmt
from pivotmt.bulk import drafting, folders, ledger
from pivotmt.bulk.folders import FolderReport, translate_folder
from pivotmt.documents.formats import plain
from pivotmt.errors import InputError
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.text.factors import FactorError
from tests.corpus.samples import pdf
from tests.documents.rewriting import unchanged
from tests.experiment import toy

FRENCH, ENGLISH = "Vieux chat suit chien ici.", "Old cat follows dog here."
IN, OUT = Path("in"), Path("out")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    IN.mkdir()


def put(files):
    for name, contents in files.items():
        (IN / name).parent.mkdir(parents=True, exist_ok=True)
        (IN / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)


def written(folder=OUT):
    paths = (path for path in folder.rglob("*") if path.is_file() and ledger.LEDGER_FOLDER not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in paths}


def many(language, count=12):
    return {f"{n % 3}/{n}.txt": "{} {}\n\n  {}\n".format(*toy.sentences(language, 3, n)) for n in range(count)}


@pytest.fixture
def calls(monkeypatch):
    """The lines of each call of the model."""
    seen, translate = [], PhraseBased.translate_segments
    monkeypatch.setattr(PhraseBased, "translate_segments", lambda *a, **k: seen.append(a[1]) or translate(*a, **k))
    return seen


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(folders, "SMALLEST_BATCH", 700)
    monkeypatch.setattr(folders, "LARGEST_BATCH", 700)


def test_documents_keep_their_names_and_paragraphs_and_share_a_batch(model, calls):
    odd = {"é (1)/README": f"\ufeff{FRENCH}\r\n\r\n{FRENCH}", "empty.txt": ""}
    put(many("fr") | odd | {".git/config": FRENCH, "a.txt~": FRENCH})
    assert translate_folder(model, IN, OUT) == FolderReport(translated=14, passed_over=2)
    assert written() == many("en") | {"é (1)/README": f"{ENGLISH}\n\n{ENGLISH}\n", "empty.txt": ""}
    assert len(calls) == 1


@pytest.mark.parametrize("is_new", [False, True])
def test_what_is_edited_during_the_run_stays(is_new, model, monkeypatch):
    put({"a.txt": "Chat."})
    translate_folder(model, IN, OUT)
    put({(name := "b.txt" if is_new else "a.txt"): FRENCH})
    enter = ledger.Ledger.enter
    monkeypatch.setattr(ledger.Ledger, "enter", lambda *a: ((OUT / name).write_text("My own."), enter(*a)))
    assert list(translate_folder(model, IN, OUT).failures) == [name] and written()[name] == "My own."


def test_messages_in_other_languages_are_passed_over(model):
    contents = {"json": '{"a": "chat"}', "arb": "{}", "xml": '<resources><string name="a">chat</string></resources>'}
    ours = "l/fr.json l/fr-CA.json l/app.json fr/id.json how_to.json new.json a_fr.json values/s.xml values-car/s.xml"
    others = "l/de.json l/pt_BR.json l/arn.json de/a.json a_de.json b.de.json app_it.arb values-pt-rBR/s.xml"
    put({name: contents[name.rpartition(".")[2]] for name in f"{ours} {others} values-b+sr+Latn/s.xml".split()})
    put({"a.arb": '{"@@locale": "de", "a": "Katze"}', "de.arb": '{"@@locale": "fr_CA"}', "de/a.txt": FRENCH})
    assert translate_folder(model, IN, OUT) == FolderReport(translated=11, passed_over=10)
    assert set(written()) == {*ours.split(), "de.arb", "de/a.txt"}


def test_line_ends_and_accents_as_other_systems_save_them(model):
    put({"old-mac.txt": f"{FRENCH}\r\r{FRENCH}\r", "stray.txt": "Vieux\rchat\n\n", "nfd.txt": "Zoe\u0308"})
    translate_folder(model, IN, OUT)
    assert written() == {"old-mac.txt": f"{ENGLISH}\n\n{ENGLISH}\n", "stray.txt": "Old cat\n\n", "nfd.txt": "Zoë\n"}


@pytest.mark.parametrize(("suffix", "archive"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_long_packed_document_spans_batches(model, suffix, archive, small_batches, calls, monkeypatch):
    monkeypatch.setattr(plain, "BLOCK_CHARACTERS", 200)
    put({f"a.txt.{suffix}": archive.compress("\n".join(many("fr").values()).encode())})
    translate_folder(model, IN, OUT)
    assert archive.decompress((OUT / f"a.txt.{suffix}").read_bytes()).decode() == "\n".join(many("en").values())
    assert len(calls) > 1


def test_pages_stay_pages_and_pdfs_become_text(model):
    page = "<p>{0}</p><script>chat</script><p><b>{0}</b>\n"
    put({"a.html": page.format(FRENCH), "b.pdf.txt": "Chat"})
    for name in ("b.pdf", "c.pdf"):
        Path("in", name).write_bytes(pdf([(700, FRENCH)]))
    assert list(translate_folder(model, IN, OUT).failures) == ["b.pdf"]
    assert written() == {"a.html": page.format(ENGLISH), "b.pdf.txt": "Cat\n", "c.pdf.txt": f"{ENGLISH}\n"}


def test_bad_files_are_reported_and_the_others_go_on(command, model_folder, small_batches, monkeypatch):
    monkeypatch.setattr(plain, "BLOCK_CHARACTERS", 200)
    late = f"{FRENCH}\n\n" * 50 + "\0"
    bad = {"latin.txt": b"chat\n\xe9t\xe9\n", "late.txt": late, "cut.gz": b"\x1f\x8b", "x.pdf": "chat", "x.yaml": "{}"}
    bad |= {"x.odt": "chat", "x.c": "chat"}
    put(many("fr") | bad)
    (IN / "dangling").symlink_to("nowhere")
    os.mkfifo(IN / "pipe")
    err = command("translate", model_folder, IN, "-o", OUT, status=2).err
    assert all(f"in/{name}" in err for name in [*bad, "dangling", "pipe"])
    assert "latin.txt, line 2" in err and "12 translated, 9 failed" in err
    assert written() == many("en")
    assert not (OUT / ledger.LEDGER_FOLDER / "drafts").exists()


def test_text_that_the_model_refuses_fails_only_its_document(model, monkeypatch):
    def fussy(self, segments, *_, **__):
        if any(segment.text == "bad" for segment in segments):
            raise FactorError("a factor is missing", place="the input", line=1)
        return list(map(unchanged, segments))

    monkeypatch.setattr(PhraseBased, "translate_segments", fussy)
    put(many("fr") | {"bad.txt": "bad"})
    assert translate_folder(model, IN, OUT).failures == {"bad.txt": "in/bad.txt: a factor is missing"}
    assert written() == many("fr")


def test_links_are_followed_but_not_in_circles(model):
    put({"a/x.txt": FRENCH})
    (IN / "y.txt").symlink_to("a/x.txt")
    (IN / "b").symlink_to("a")
    (IN / "a" / "up").symlink_to("..")
    assert translate_folder(model, IN, OUT) == FolderReport(translated=3)
    assert written() == dict.fromkeys(["a/x.txt", "b/x.txt", "y.txt"], f"{ENGLISH}\n")


def test_translations_inside_the_folder_are_not_translated_again(model):
    put(many("fr"))
    translate_folder(model, IN, IN / "en")
    assert translate_folder(model, IN, IN / "en") == FolderReport(already_done=12)
    assert translate_folder(model, IN, IN / "other") == FolderReport(translated=12, passed_over=1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "in"], "could overwrite"),
        (["-o", "."], "could overwrite"),
        (["-o", "theirs"], "holds something other"),
        (["-o", "theirs/a.txt"], "is a file"),
        ([], "with -o"),
        (["-o", "out", "--nbest", "2"], "for one file"),
    ],
)
def test_refusals_touch_nothing(command, model_folder, flags, message):
    put({"a.txt": FRENCH})
    shutil.copytree(IN, "theirs")
    assert message in command("translate", model_folder, IN, *flags, status=2).err
    assert sorted(map(str, Path().rglob("*"))) == ["in", "in/a.txt", "theirs", "theirs/a.txt"]


def test_one_run_at_a_time(model):
    with ledger.open_ledger(OUT, ()), pytest.raises(InputError, match="another translation"):
        translate_folder(model, IN, OUT)


def test_only_what_changed_is_translated_again(model, model_folder, calls):
    put(many("fr"))
    translate_folder(model, IN, OUT)
    status = (IN / "0/0.txt").stat()
    put({"0/0.txt": FRENCH.ljust(status.st_size)})
    os.utime(IN / "0/0.txt", ns=(status.st_atime_ns, status.st_mtime_ns))
    (OUT / "1/1.txt").unlink()
    (OUT / "2/2.txt").write_text("")
    moved = pivotmt.load(shutil.copytree(model_folder, "moved"), "cpu")
    assert translate_folder(moved, IN, OUT) == FolderReport(translated=3, already_done=9)
    assert len(calls[-1]) == 5
    assert written() == many("en") | {"0/0.txt": f"{ENGLISH}\n"}


def test_other_settings_or_weights_translate_everything_again(model):
    put(many("fr"))
    retuned = dataclasses.replace(model, model=model.model.with_weights([2 * weight for weight in model.model.weights]))
    for translator, options in [(model, {}), (retuned, {}), (model, {"preset": "fast"}), (model, {"tokenized": True})]:
        assert translate_folder(translator, IN, OUT, **options) == FolderReport(translated=12)
    assert translate_folder(model, IN, OUT) == FolderReport(translated=12)
    assert written() == many("en")


def test_edited_and_foreign_files_are_never_overwritten(model):
    put({"a.txt": FRENCH, "b.txt": FRENCH})
    translate_folder(model, IN, OUT)
    mine = dict.fromkeys(("a.txt", "b.txt", "c.txt"), "my own work")
    for name, text in mine.items():
        (OUT / name).write_text(text)
    put({"b.txt": "Chat", "c.txt": FRENCH})
    report = translate_folder(model, IN, OUT)
    assert (report.already_done, sorted(report.failures), written()) == (1, ["b.txt", "c.txt"], mine)


@pytest.mark.parametrize("step", ["new_draft", "enter", "publish"])
@pytest.mark.parametrize("earlier", [False, True])
def test_a_run_that_dies_at_any_step_goes_on(model, step, earlier, small_batches, monkeypatch):
    put(many("fr"))
    if earlier:
        translate_folder(model, IN, OUT, tokenized=True)
    act, lives = getattr(ledger.Ledger, step), [True] * (1 if step == "enter" else 6)

    def dying(*arguments):
        result = act(*arguments)
        if not lives:
            shutil.copytree(OUT, "killed")  # as it is now, before any clearing up
            raise KeyboardInterrupt
        lives.pop()
        return result

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ledger.Ledger, step, dying)
        translate_folder(model, IN, OUT)
    killed = Path("killed")
    done = len(written(killed).items() & many("en").items())
    assert 0 < done < 12
    assert translate_folder(model, IN, killed) == FolderReport(translated=12 - done, already_done=done)
    assert written(killed) == many("en")
    assert not (killed / ledger.LEDGER_FOLDER / "drafts").exists()


def test_a_full_disk_stops_the_run(model, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    put(many("fr"))
    monkeypatch.setattr(drafting, "_write", full)
    with pytest.raises(InputError, match="cannot write out: No space left"):
        translate_folder(model, IN, OUT)
    assert written() == {}


def test_a_glossary_holds_for_lines_and_folders_and_a_change_in_it_counts(command, model_folder):
    put({"a.txt": FRENCH})
    for animal in ("tiger", "lynx"):
        Path("terms.tsv").write_text(f"chat\t{animal}\n")
        expected = ENGLISH.replace("cat", animal) + "\n"
        assert command("translate", model_folder, "--glossary", "terms.tsv", stdin=FRENCH).out == expected
        command("translate", model_folder, IN, "-o", OUT, "--glossary", "terms.tsv")
        assert written() == {"a.txt": expected}
    command("translate", model_folder, "--glossary", "terms.tsv", "-o", "terms.tsv", stdin=FRENCH, status=2)
