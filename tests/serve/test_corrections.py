import signal
import subprocess
import sys
import threading
import urllib.request
from urllib.parse import urlencode

import pytest

import pivotmt
from pivotmt.cli.main import run_command
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.translator import journal
from tests.experiment import toy
from tests.folders import all_bytes

LINE, OTHER = "Petit chat voit Zorglub.", "Vieux cheval suit Zorglub."
SUGGESTION = {"q": LINE, "s": "A kitten spots Zed!", "source": "fr", "target": "en"}


@pytest.fixture
def folder(translators, tmp_path):
    translators["fr-en"].save(tmp_path / "model")
    return tmp_path / "model"


def learned(folder):
    return [pair.target for pair in pivotmt.load(folder, "cpu").learned_pairs]


def teach(folder, target):
    return journal.recorded(pivotmt.load(folder, "cpu"), folder, journal.Change([LINE], [target]))[0]


@pytest.mark.parametrize("name", ["fr-en", "fr-de"])
def test_the_command_learns_lists_and_takes_back(name, translators, tmp_path, capsys):
    def learn(*flags):
        return run_command(["learn", str(folder), "--device", "cpu", *map(str, flags)])

    translators[name].save(folder := tmp_path / name)
    before, files = fingerprint(pivotmt.load(folder, "cpu")), {own: own.stat() for own in folder.glob("*table*")}
    table = f'{name[:2]}\t{name[3:]}\n{LINE}\t"One," é.\n{OTHER}\tTwo.\n'
    (corpus := tmp_path / "new.tsv").write_text(table, encoding="utf-8")
    assert (learn("--corpus", corpus), learn("--list"), capsys.readouterr().out) == (0, 0, table)
    model = pivotmt.load(folder, "cpu")
    assert model.translate([LINE, OTHER]) == ['"One," é.', "Two."] and fingerprint(model) != before
    assert files and all(own.stat().st_ino == was.st_ino for own, was in files.items())
    assert (learn("--forget-line", LINE), learn("--forget-line", LINE), learned(folder)) == (0, 2, ["Two."])
    assert learn("--forget", corpus) == 0
    assert pivotmt.load(folder, "cpu").translate([LINE, OTHER]) == translators[name].translate([LINE, OTHER])


def test_a_whole_catalogue_teaches_only_what_is_new_in_it(folder, tmp_path, capsys):
    def learn(pairs):
        table = toy.write(tmp_path / "all.tsv", ["fr\ten", *map("\t".join, pairs)])
        assert run_command(["learn", str(folder), "--device", "cpu", "--corpus", table]) == 0
        return capsys.readouterr().err

    model = pivotmt.load(folder, "cpu")
    lines = [line for line in dict.fromkeys(toy.sentences("fr", 40, "new")) if "chat" not in line]
    lines = [line for line, pair in zip(lines, model.recall(lines), strict=True) if not pair]
    drafts = list(zip(lines, model.translate(lines), strict=True))
    trained = next((line, pair.target) for line in toy.sentences("fr", 9, 0) if (pair := model.recall([line])[0]))
    pairs = [(LINE, "Small tom sees Zorglub."), *drafts, trained]
    assert f"learned: 1, accepted unchanged: {len(drafts)}, known already: 1" in learn(pairs)
    assert learned(folder) == [target for _, target in [*drafts, pairs[0]]]
    before = all_bytes(folder)
    assert f"learned: 0, known already: {len(pairs)}" in learn(pairs) and all_bytes(folder) == before
    for targets in ["One.", "Two."], ["Two.", "One."]:
        learn([(LINE, target) for target in targets])
        assert pivotmt.load(folder, "cpu").translate([LINE]) == targets[1:]


def test_a_no_break_space_is_a_correction_too(folder, tmp_path):
    for target in "One !", "One\u00a0!":
        sides = toy.write(tmp_path / "a.fr", [LINE]), toy.write(tmp_path / "a.en", [target])
        assert run_command(["learn", str(folder), "--device", "cpu", "--corpus", *sides]) == 0
        assert pivotmt.load(folder, "cpu").translate([LINE]) == [target]


def test_no_save_and_no_torn_line_loses_a_correction(folder, translators):
    early = teach(folder, "One.")
    with (folder / journal.JOURNAL).open("ab") as file:
        file.write(b'{"sources": ["to')
    assert learned(folder) == ["One."]
    teach(folder, "Two.")
    for model in early, early.with_glossary({"chat": "tom"}), translators["fr-en"]:
        model.save(folder)
        assert learned(folder) == ["One.", "Two."]
    journal.recorded(early, folder, journal.Change([OTHER], ["Three."]))[0].forget([LINE]).save(folder)
    assert learned(folder) == ["Three."]
    translators["en-he"].save(folder)
    assert learned(folder) == []


@pytest.mark.parametrize(
    ("encoding", "newline", "end"),
    [
        ("utf-8", "\n", ""),
        ("utf-8", "\r", "\r"),
        ("utf-8", " \r", ""),
        ("utf-8-sig", "\r\n\r\n", "\r\n "),
        ("utf-16", "\r\n", "\r\n"),
        ("utf-16-le", "\n", ""),
        ("utf-16-be", "\r", "\r"),
    ],
)
def test_a_journal_that_an_editor_has_saved_says_the_same(encoding, newline, end, folder, caplog):
    teach(folder, "One.")
    teach(folder, "Two.").save(folder)
    teach(folder, "Three.")
    lines = (path := folder / journal.JOURNAL).read_text().splitlines()
    path.write_bytes((newline.join(lines) + end).encode(encoding))
    assert learned(folder) == ["One.", "Two.", "Three."]
    teach(folder, "Four.").save(folder)
    assert learned(folder) == ["One.", "Two.", "Three.", "Four."] and "damaged" not in caplog.text
    assert [line for line in path.read_text().splitlines() if line][:3] == lines and path.stat().st_mode & 0o77 == 0


def test_a_journal_in_a_legacy_encoding_is_named_and_stays(folder):
    model = teach(folder, "One.")
    teach(folder, "Café.")
    (path := folder / journal.JOURNAL).write_bytes(saved := path.read_text("utf-8").encode("cp1252"))
    with pytest.raises(pivotmt.InputError, match="line 2: this is not UTF-8"):
        journal.recorded(model, folder, journal.Change([LINE], ["Three."]))
    assert path.read_bytes() == saved


def test_only_a_torn_last_line_is_dropped(folder, caplog):
    teach(folder, "Café.").save(folder)
    whole = (path := folder / journal.JOURNAL).read_bytes()
    for start in b"", whole:
        for size in range(len(whole) - 1):
            for zeros in b"", bytes(7):
                assert journal._as_written(start + whole[:size] + zeros, path) == start
    for last in b"a note", whole.replace(b'"Caf', b"Caf").strip():
        path.write_bytes(whole + last)
        assert [pair.target for pair in teach(folder, "Two.").learned_pairs] == ["Café.", "Two."]
        assert path.read_bytes().startswith(whole + last + b"\n") and "line 2: a damaged line" in caplog.text


def test_what_was_taken_back_goes_with_the_journal(folder):
    teach(folder, "One.")
    teach(folder, "Qzxsecret.").save(folder)
    assert run_command(["learn", str(folder), "--forget-line", LINE]) == 0
    teach(folder, "Two.").save(folder)
    (folder / journal.JOURNAL).unlink()
    assert b"zxsecret" not in all_bytes(folder)
    teach(folder, "Three.")
    assert learned(folder) == ["Two.", "Three."]


def test_a_lean_copy_is_not_put_beside_a_journal(folder, translators, tmp_path):
    translators["fr-en"].save(tmp_path / "other")
    teach(folder, "One.")
    assert run_command(["export", str(tmp_path / "other"), "--lean", str(folder)]) == 2
    lean = pivotmt.load(folder, "cpu").lean()
    for model in lean, lean.with_glossary({"chat": "tom"}):
        with pytest.raises(pivotmt.InputError, match="holds corrections"):
            model.save(folder)
    lean.save(tmp_path / "lean")
    teach(tmp_path / "lean", "Two.").save(tmp_path / "lean")  # whoever gets the copy may teach it
    assert learned(tmp_path / "lean") == ["Two."]


@pytest.mark.parametrize(
    "damage",
    [b"\xff\n", b"[]\n", *(b'{"sources": %s, "targets": [[]], "forget": 0}\n' % own for own in (b"1", b"[[]]"))],
)
def test_a_damaged_line_costs_only_itself(damage, folder, caplog):
    teach(folder, "One.")
    with (folder / journal.JOURNAL).open("ab") as file:
        file.write(damage)
    teach(folder, "Two.")
    assert learned(folder) == ["One.", "Two."] and "damaged line" in caplog.text
    assert fingerprint(pivotmt.load(folder, "cpu")) == fingerprint(pivotmt.load(folder, "cpu"))


def test_a_suggestion_is_learned_and_taken_back(serve, folder):
    server = serve(pivotmt.load(folder, "cpu"), "key", folders={"only": folder}, characters=80)
    draft, given = server.translate(LINE, api_key="key"), SUGGESTION | {"api_key": "key"}
    for wrong in {"api_key": "no"}, {"s": " "}, {"s": "a\nb"}, {"s": "x" * 81}, {"q": ["a"]}, {"target": "de"}:
        assert server.ask("/suggest", given | wrong)[0] in (400, 403)
    assert server.ask("/suggest", given) == (200, {"success": True}) and learned(folder) == [given["s"]]
    assert server.translate(f"{LINE} {LINE}", api_key="key")[1] == {"translatedText": f"{given['s']} {given['s']}"}
    assert server.ask("/unsuggest", given)[0] == 200 and learned(folder) == []
    assert server.translate(LINE, api_key="key") == draft


def test_translations_do_not_wait_for_the_disk(serve, folder, monkeypatch):
    reached, gate = threading.Event(), threading.Event()
    monkeypatch.setattr(journal, "sync", lambda _: (reached.set(), gate.wait(30)))
    server = serve(pivotmt.load(folder, "cpu"), folders={"only": folder})
    waiting = server.send("/suggest", SUGGESTION)
    assert reached.wait(30) and server.translate(LINE)[1] == {"translatedText": "Small cat sees Zorglub."}
    gate.set()
    assert server.answer(waiting)[0] == 200


def test_an_acknowledged_suggestion_survives_a_kill(folder):
    command = [sys.executable, "-m", "pivotmt", "serve", folder, "--port", "0", "--learn"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if "http://" in line).split()[-1]
            urllib.request.urlopen(f"{url}/suggest", urlencode(SUGGESTION).encode(), 30).close()
        finally:
            server.send_signal(signal.SIGKILL)
    assert pivotmt.load(folder, "cpu").translate([LINE]) == [SUGGESTION["s"]]
