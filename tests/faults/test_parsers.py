"""Seeded damage to each kind of file that we parse, under caps on time and memory."""

import gzip
import json
import logging
import math
import random
import re
import shutil
from pathlib import Path

import pytest
import torch

import pivotmt
from pivotmt import InputError, storage
from pivotmt.align import read_gold
from pivotmt.align.formats import read_joined
from pivotmt.lm import read_arpa
from pivotmt.phrases import ReorderingLayout
from pivotmt.phrases.moses import read_moses_table
from pivotmt.text.escaping import unescape
from pivotmt.text.tables import block_reader
from tests.exchange.conftest import system as system
from tests.experiment import toy
from tests.faults import children
from tests.lm import reference_lm

CPU = torch.device("cpu")
PIECES = [
    *b"0 -1 1e999 -1e999 1e38 1e-999 nan inf 1_0 0x10 . - = # [ ] | ||| |||| 0-0 6-6 &amp; <s> </s> \\end\\".split(),
    *(b"9" * 12, b"9" * 5000, b"x" * 5000, b"", b" ", b"\t", b"\r", b"\n", b"\0", b"\x0c", b"\xff", b"tuneable=No"),
    *(character.encode() for character in "\u00a0\u0085\u2028\ufeff٣²é"),
]


def mutated(data, chance):
    for _ in range(chance.choice([1, 1, 2, 4])):
        start = chance.randrange(len(data) + 1)
        lines, words = data.splitlines(keepends=True) or [b""], re.split(rb"([\s=]+)", data)
        line, word = chance.randrange(len(lines)), chance.randrange(len(words))
        data = chance.choice(
            [
                data[:start],
                data[:start] + chance.choice(PIECES) + data[start + chance.randrange(3) :],
                data[:start] + bytes(byte ^ 1 << chance.randrange(8) for byte in data[start:][:1]) + data[start + 1 :],
                b"".join([*words[:word], chance.choice(PIECES), *words[word + 1 :]]),
                b"".join([*words[:word], chance.choice(words), *words[word + 1 :]]),
                b"".join([*lines[:line], *chance.choices(lines, k=chance.randrange(3)), *lines[line + 1 :]]),
            ]
        )
    return data


def fuzz(path, check, rounds, mutate=mutated, is_ever_refused=True):
    """`check` reads the file and tests its result, or raises an InputError that names the file's folder."""

    def work():
        logging.disable()
        children.limit_memory(300)
        whole, refused = path.read_bytes(), 0
        check()
        for seed in range(rounds):
            chance = random.Random(seed)
            path.write_bytes(mutate(whole, chance))
            block_reader.BLOCK_BYTES = chance.choice([30, 1 << 20])
            try:
                check()
            except InputError as error:
                assert str(path.parent) in str(error) and "\n" not in str(error), (seed, error)
                refused += 1
        assert bool(refused) == is_ever_refused
        path.write_bytes(whole)
        return 0

    outcome = children.in_child(work, seconds=60 + rounds // 10)
    assert outcome.status == 0, f"{outcome.err}\n{path.read_bytes()[:2000]}"


def split(text):
    return re.findall(r"[^ \t\r]+", text)


def lines_of(path):
    return [line for line in path.read_bytes().decode().removeprefix("\ufeff").split("\n") if split(line)]


def test_arpa(tmp_path, effort):
    path, sentences = tmp_path / "lm.arpa", reference_lm.random_sentences(0, 6, words=3)
    path.write_text(reference_lm.arpa_text(reference_lm.kneser_ney(sentences, 3)))

    def check():
        lm, model, order = read_arpa(path, CPU), {}, 0
        for line in lines_of(path):
            if section := re.fullmatch(r"\\(\d)-grams:|\\end\\", line.strip()):
                order = int(section[1] or 0)
            elif order:
                probability, *rest = split(line)
                weights = float(probability), float([*rest, 0][order])
                model[tuple(rest[:order])] = tuple(-99 if weight < -1e30 else weight for weight in weights)
        model = {ngram: (own, backoff * (len(ngram) < 3)) for ngram, (own, backoff) in model.items()}
        known = [[word for word in sentence if (word,) in model] for sentence in sentences]
        expected = [sum(reference_lm.word_scores(model, sentence)) for sentence in known]
        assert reference_lm.sentence_scores(lm, known) == pytest.approx(expected, abs=1e-3, rel=1e-4)

    fuzz(path, check, 200 * effort)


@pytest.mark.parametrize("name", ["table", "reordering"])
def test_moses_tables(system, name, effort):
    folder, layout = system.parent, ReorderingLayout("msd", "bidirectional")
    (folder / "table").write_text((folder / "table").read_text().replace("0-0", "0-0 ||| 3 2 1 ||| |||"))

    def rows(name):
        return [[tuple(map(unescape, split(cell))) for cell in line.split("|||")] for line in lines_of(folder / name)]

    def probabilities(cell):
        return pytest.approx([max(float(score), math.exp(-100)) for score in cell], rel=1e-4)

    def check():
        table, lines = read_moses_table(folder / "table", folder / "reordering", layout, CPU), rows("table")
        orders = {(source, target): scores for source, target, scores, *_ in rows("reordering")}
        assert len(table) == len(lines)
        for source in {line[0] for line in lines}:
            own = [line for line in lines if line[0] == source]
            for entry, (_, target, scores, *rest) in zip(table.entries(list(source)), own, strict=True):
                assert (tuple(entry["target"]), list(entry["scores"].values())) == (target, probabilities(scores))
                assert list(entry["reordering"].values()) == probabilities(orders.get((source, target), [1] * 6))
                links = " ".join(rest[0] if rest else ()).split()
                assert set(entry["links"]) == {tuple(map(int, link.split("-"))) for link in links}

    fuzz(folder / name, check, 60 * effort)


def test_a_packed_table(system, effort):
    path = system.with_name("table.gz")
    path.write_bytes(gzip.compress(system.with_name("table").read_bytes(), mtime=0))
    whole = read_moses_table(path, None, None, CPU).scores.tolist()

    def check():
        assert read_moses_table(path, None, None, CPU).scores.tolist() == whole

    fuzz(path, check, 50 * effort)


def test_moses_ini(system, effort):
    def check():
        (best,), *_ = pivotmt.import_moses(system, device="cpu").nbest(["l' homme de Pierre ."], 1, tokenized=True)
        assert math.isfinite(best.score)

    fuzz(system, check, 80 * effort)


def test_links_and_joined_corpora(tmp_path, effort):
    gold, joined = tmp_path / "gold", tmp_path / "joined"
    gold.write_text("0-0 1?2 2p1\n\n3-14 0-0\n")
    joined.write_text("a b ||| c\n\nd|||e ||| f g\n")

    def check_links():
        found = read_gold(gold).possible.tolist()
        lines = gold.read_bytes().decode().removeprefix("\ufeff").removesuffix("\n").split("\n")
        expected = [sorted({tuple(map(int, re.split("[-?p]", link))) for link in line.split()}) for line in lines]
        assert [list(map(tuple, links)) for links in found] == expected

    def check_sides():
        words = [word for pair in zip(*read_joined(joined), strict=True) for side in pair for word in side.split()]
        assert words == [word for word in joined.read_bytes().decode("utf-8-sig").split() if word != "|||"]

    fuzz(gold, check_links, 200 * effort)
    fuzz(joined, check_sides, 200 * effort)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, sides = tmp_path_factory.mktemp("saved"), [toy.sentences(language, 20, 0) for language in ("fr", "en")]
    pivotmt.train("fr", "en", [sides], tune=False, device="cpu", settings={"lm.order": 2}).save(folder)
    return folder


def with_another_value(data, chance):
    """Valid JSON, in which one value has changed or gone."""
    root = holder = json.loads(data)
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key]) or chance.random() < 0.1:
            break
        holder = holder[key]
    holder[key] = chance.choice([None, True, -1, 0, 2, 1 << 70, 0.5, "", "../x", [], {}, {"tensor": 0}])
    if chance.random() < 0.2:
        del holder[key]
    return json.dumps(root).encode()


def test_each_file_of_a_model(saved, tmp_path, effort):
    folder = shutil.copytree(saved, tmp_path / "model")
    pivotmt.load(saved, "cpu").save(tmp_path / "whole")
    whole = json.loads((tmp_path / "whole" / storage.MANIFEST).read_bytes())

    for path in sorted(filter(Path.is_file, folder.iterdir())):

        def check(path=path):
            try:
                model = pivotmt.load(folder, "cpu")
                storage.verify(folder)
            except InputError as error:
                assert path.name in str(error) or "newer model format" in str(error)
                raise
            shutil.rmtree(tmp_path / "again", ignore_errors=True)
            model.save(tmp_path / "again")  # only padding or layout has changed
            assert json.loads((tmp_path / "again" / storage.MANIFEST).read_bytes()) == whole

        fuzz(path, check, 15 * effort)
        if path.name == storage.MANIFEST:
            fuzz(path, check, 100 * effort, with_another_value)
        path.rename(tmp_path / "away")
        with pytest.raises(InputError, match=f"{path.name} is missing"):
            pivotmt.load(folder, "cpu")
        (tmp_path / "away").rename(path)
