import gzip
import itertools
import lzma
import math
import random

import pytest

from pivotmt.errors import InputError
from pivotmt.phrases import STANDARD_SCORES, PhraseSettings, ReorderingLayout, build_table
from pivotmt.phrases.moses import read_moses_table, write_moses_table
from pivotmt.settings import group_settings
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.files import read_lines
from pivotmt.text.tables import block_reader, block_writer
from pivotmt.text.vocabulary import Text

LAYOUT = ReorderingLayout("monotonicity", "forward")
TABLE = """\
le chat ||| the cat ||| 0.5 0.25 1 1e-3 ||| 0-0 1-1 ||| 4 2 2 ||| |||
l&apos; ||| the ||| 0.1 0.2 0.3 0

le chat ||| cat ||| 0.5 0.5 0.5 1e-60 ||| 1-0 ||| 4 2
&#124; ||| 1\u00a0000\t&amp;amp; ||| 1 1 1 1 |||  ||| 3 3 2.5 ||| sparse 1 ||| {{Key a ||| b}}
"""


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(block_reader, "BLOCK_BYTES", 40)


@pytest.fixture
def read(tmp_path, device):
    def read(table, reordering=None):
        (tmp_path / "table").write_text(table, encoding="utf-8")
        if reordering is None:
            return read_moses_table(tmp_path / "table", None, None, device)
        (tmp_path / "orders").write_text(reordering, encoding="utf-8")
        return read_moses_table(tmp_path / "table", tmp_path / "orders", LAYOUT, device)

    return read


def values(table, words, field):
    return [pytest.approx(list(entry[field].values())) for entry in table.entries(words)]


def test_fields_are_read(read):
    table = read(TABLE)
    assert (len(table), table.score_names, table.reordering.shape) == (4, STANDARD_SCORES, (4, 0))
    found = [entry for words in (["le", "chat"], ["l'"], ["|"], ["le"]) for entry in table.entries(words)]
    assert [(entry["target"], entry["links"], entry["count"]) for entry in found] == [
        (["the", "cat"], [(0, 0), (1, 1)], 2),
        (["cat"], [(1, 0)], 0),
        (["the"], [], 0),
        (["1\u00a0000", "&amp;"], [], 2.5),
    ]
    assert values(table, ["le", "chat"], "scores")[0] == [0.5, 0.25, 1, 0.001]
    assert [math.log(entry["scores"]["direct_lexical"]) for entry in found[1:3]] == pytest.approx([-100, -100])


@pytest.mark.parametrize("count", [1, 5])
def test_any_number_of_scores(read, count):
    assert read("a|||b|||" + " 2" * count).entries(["a"])[0]["scores"] == pytest.approx(
        {f"score_{number}": 2 for number in range(count)}
    )


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("table.gz", gzip.compress),
        ("table.xz", lzma.compress),
        ("windows", lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n").rstrip()),
        ("spaces", lambda text: text.replace(b" ", b" \r\t")),
    ],
)
def test_other_forms_of_a_file(read, tmp_path, device, name, pack):
    (tmp_path / name).write_bytes(pack(TABLE.encode()))
    table, clean = read_moses_table(tmp_path / name, None, None, device), read(TABLE)
    for words in (["le", "chat"], ["l'"], ["|"]):
        assert table.entries(words) == clean.entries(words)


def test_reordering_on_pairs(read, caplog):
    lines = ["l' ||| the ||| 0.5 0.5", "le ||| cat ||| 1 0", "le chat ||| dog ||| 1 0", "le chat ||| cat ||| 0.4 0.6"]
    table = read(TABLE, "\n".join([*lines, "chien ||| dog ||| 1 0", "l&apos; ||| the ||| 0.9 0.1"]))
    assert values(table, ["le", "chat"], "reordering") == [[1, 1], [0.4, 0.6]]
    assert values(table, ["l'"], "reordering") == [[0.9, 0.1]]
    assert "dog" not in table.target_vocabulary.words
    assert "2 of 4 pairs" in caplog.text


def test_reordering_on_source_phrases(read):
    table = read(TABLE, "chien ||| 0.1 0.9\nle chat ||| 0.3 0.7\n")
    assert values(table, ["le", "chat"], "reordering") == [[0.3, 0.7]] * 2
    assert values(table, ["l'"], "reordering") == [[1, 1]]


@pytest.mark.parametrize("before", [1, 3, 5])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a b", "target phrase is missing"),
        (" ||| b ||| 1 1", "source phrase is missing"),
        ("a ||| b", "scores are missing"),
        ("a ||| b ||| 1", "1 scores, but the first line has 2"),
        ("a ||| b ||| 1 0,5", "'1 0,5' are not all numbers"),
        ("a ||| b ||| 1 -2.3", "not logs"),
        ("a ||| b ||| 1 inf", "must be finite"),
        ("a ||| b ||| 1 nan", "not all numbers"),
        ("a ||| b ||| 1 1 ||| 0-", "'0-' is not a link"),
        ("a ||| b ||| 1 1 ||| 0-8", "'0-8' is not a link"),
        ("a ||| b c ||| 1 1 ||| 1-0", "outside the pair"),
        ("a c ||| b ||| 1 1 ||| 0-1", "outside the pair"),
        ("a ||| b ||| 1 1 ||| 0-0 ||| 1 1 x", "pair's count"),
        ("a ||| b ||| 1 1 ||| 0-0 ||| 1 1 1\r" * 2, "more than three counts"),
        ("a ||| b ||| 1 1 ||| 0-0 ||| 1 1 1 ||| |||\r" * 2, "too many fields"),
        ("a a a a a a a a ||| b ||| 1 1", "source phrase has 8 words, and the limit is 7"),
        ("a ||| b b b b b b b b b ||| 1 1", "target phrase has 9 words"),
    ],
)
def test_a_damaged_line_is_named(read, before, line, message):
    good = "x ||| y ||| 1 1\n"
    with pytest.raises(InputError, match=f"table, line {before + 2}: .*{message}"):
        read(good * before + f"\n{line}\n" + good)


def test_unusable_files_are_refused(read, tmp_path, device):
    with pytest.raises(InputError, match="table is empty"):
        read("\n")
    with pytest.raises(InputError, match="orders is empty"):
        read(TABLE, "")
    with pytest.raises(InputError, match="orders, line 1: there are 3 scores, but monotonicity-forward has 2"):
        read(TABLE, "a ||| b ||| 1 1 1")
    with pytest.raises(InputError, match="orders, line 2: the scores are missing"):
        read(TABLE, "a ||| b ||| 1 1\na ||| b")
    with pytest.raises(InputError, match="orders has none of the phrase table's pairs"):
        read(TABLE, "a ||| b ||| 1 1")
    with pytest.raises(InputError, match="given together"):
        read_moses_table(tmp_path / "table", None, LAYOUT, device)


def test_written_lines(read, tmp_path):
    table = read("a ||| | ||| 1 ||| 0-0 ||| 9 9 2\na b ||| | ||| 1 ||| 1-0 0-0 ||| 9 9 3", "a ||| 1 1\na b ||| 1 1")
    write_moses_table(table, tmp_path / "out", tmp_path / "out-orders")
    assert read_lines(tmp_path / "out") == [
        "a b ||| &#124; ||| 1 ||| 0-0 1-0 ||| 5 3 3 ||| |||",
        "a ||| &#124; ||| 1 ||| 0-0 ||| 5 2 2 ||| |||",
    ]
    assert read_lines(tmp_path / "out-orders") == ["a b ||| &#124; ||| 1 1", "a ||| &#124; ||| 1 1"]
    write_moses_table(read("a ||| b ||| 1"), tmp_path / "out", tmp_path / "none")
    assert read_lines(tmp_path / "out") == ["a ||| b ||| 1 ||| ||| ||| |||"]
    assert not (tmp_path / "none").exists()


def test_an_empty_table_gives_empty_files(tmp_path, device):
    text = Text.from_tokens([["a"]], device)
    table = build_table(text, text, Ragged.from_lists([[]], device), group_settings(PhraseSettings, "phrases"))
    write_moses_table(table, tmp_path / "out", tmp_path / "orders")
    assert read_lines(tmp_path / "out") == read_lines(tmp_path / "orders") == []


def test_a_trained_table_is_written_in_byte_order_and_survives(tmp_path, device, monkeypatch):
    monkeypatch.setattr(block_reader, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(block_writer, "LINES_A_BLOCK", 100)
    rng = random.Random(0)
    words = ["a", "a!", "ab", "a\x01", "é", "~", "|||", "[x]", "&amp;", "<s>", "😀", "ｚ"]
    source, target = ([rng.choices(words, k=7) for _ in range(20)] for _ in range(2))
    links = Ragged.from_lists([[(i, i) for i in range(7) if rng.random() < 0.8] for _ in source], device)
    settings = group_settings(PhraseSettings, "phrases", longest=7)
    table = build_table(Text.from_tokens(source, device), Text.from_tokens(target, device), links, settings)
    paths = tmp_path / "table.gz", tmp_path / "orders"
    write_moses_table(table, *paths)
    for lines in map(read_lines, paths):
        assert lines == sorted(lines, key=str.encode)
    again = read_moses_table(*paths, table.layout, device)
    assert len(again) == len(table)
    for sentence, (start, stop) in itertools.product(source[:8], itertools.combinations(range(8), 2)):
        old, new = (sorted(t.entries(sentence[start:stop]), key=lambda entry: entry["target"]) for t in (table, again))
        assert new == [
            row | {key: pytest.approx(row[key], rel=1e-8) for key in ("scores", "reordering")} for row in old
        ]
