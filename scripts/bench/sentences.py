"""The rows for sentence splitting and sentence alignment. Each side's F1 is worked out here, in the same way."""

import ast
import dataclasses
import itertools
import random
import shlex
import shutil
from collections.abc import Iterator, Sequence

from bench import corpora
from bench.runner import PYTHON, Bench, Failure, Result, Row, in_turn

Beads = set[tuple[tuple[int, ...], tuple[int, ...]]]

SENTENCES, DOCUMENT, CUT, JOINED = 50_000, 500, 0.05, 0.03
SPLIT_BYTES, PARAGRAPH = 20_000_000, 5
HUNALIGN = "hunalign -utf -realign"
NLTK = """
import sys
from nltk.tokenize.punkt import PunktSentenceTokenizer
text = open(sys.argv[1], encoding="utf-8").read()
splitter = PunktSentenceTokenizer(text)
found = (sentence for paragraph in text.split("\\n\\n") for sentence in splitter.tokenize(paragraph))
sys.stdout.buffer.write("".join(sentence + "\\n" for sentence in found).encode())
"""
MANY_DOCUMENTS = """
import sys
from pivotmt.cli import options, process
from pivotmt.settings import load_config
process.prepare()
device = options.start_torch(load_config({"device": sys.argv[1]}))
from pivotmt.corpus.sentalign import align_documents
from pivotmt.text.files import read_lines, write_lines
jobs = [line.split() for line in read_lines("jobs")]
found = align_documents([(read_lines(source), read_lines(target)) for source, target, _ in jobs], device=device)
for job, beads in zip(jobs, found):
    write_lines(job[2], (f"{list(bead.source)}:{list(bead.target)}" for bead in beads))
"""


def _f1(found: Sequence[set], gold: Sequence[set]) -> str:
    agreed = sum(len(own & truth) for own, truth in zip(found, gold, strict=True))
    return f"F1 {2 * agreed / sum(map(len, [*found, *gold])):.4f}"


def _lines(bench: Bench, name: str) -> list[str]:
    return [line.strip() for line in corpora._source(bench, name)]


def _nltk(bench: Bench) -> str | None:
    """The command of the first Python that has NLTK: this one, or one on PATH."""
    for python in [PYTHON, *filter(shutil.which, ["nltk-python", "python3"])] if bench.peers else []:
        try:
            bench.run(f"{python} -c 'import nltk'")
        except Failure:
            continue
        bench.write("nltk_split.py", [NLTK])
        return f"{python} nltk_split.py"
    if bench.peers:
        bench.note("NLTK was skipped: neither this Python, nor nltk-python or python3 on PATH, has it")
    return None


def _boundaries(sentences: Sequence[str]) -> set[int]:
    return set(itertools.accumulate(len("".join(sentence.split())) for sentence in sentences))


def split(bench: Bench) -> Iterator[Row]:
    peer = _nltk(bench)

    def compared(work: str, paragraphs: list[str], gold: list[str]) -> Row:
        def rated(command: str) -> Result:
            result = bench.timed(command)
            return result.rated(_f1([_boundaries(bench.lines("last.out"))], [_boundaries(gold)]))

        bench.write("running.txt", ["\n\n".join(paragraphs)])
        ours = rated(f"{PYTHON} -m pivotmt split running.txt")
        return Row(work, ours, "NLTK's Punkt", rated(f"{peer} running.txt") if peer else None)

    for language in ("en", "de"):
        gold = _lines(bench, f"pud/test.{language}")
        yield compared(f"Split the joined PUD sentences, {language}", [" ".join(gold)], gold)
    gold = _lines(bench, "europarl-extra/more.fr-en.en")
    gold = gold[: sum(size <= SPLIT_BYTES for size in itertools.accumulate(len(line) + 1 for line in gold))]
    paragraphs = [" ".join(gold[start : start + PARAGRAPH]) for start in range(0, len(gold), PARAGRAPH)]
    yield compared(f"Learn from and split {sum(map(len, paragraphs)) / 1e6:.0f} MB of Europarl", paragraphs, gold)


def _beads(lines: Sequence[str]) -> Beads:
    """Those with text on both sides."""
    beads = (tuple(tuple(ast.literal_eval(side)) for side in line.split(":")[:2]) for line in lines)
    return {(source, target) for source, target in beads if source and target}


def _ladder(lines: Sequence[str]) -> Beads:
    rungs = itertools.pairwise(tuple(map(int, line.split()[:2])) for line in lines)
    return {(tuple(range(i, k)), tuple(range(j, m))) for (i, j), (k, m) in rungs if i < k and j < m}


def damaged(pairs: Sequence[tuple[str, str]], seed: int) -> tuple[list[str], list[str], Beads]:
    """Aligned lines as two documents, in which some sentences are cut and some are joined on one side."""
    chance, waiting = random.Random(seed), iter(pairs)
    documents: tuple[list[str], list[str]] = [], []
    gold: Beads = set()
    for pair in waiting:
        sides = [[line] if chance.random() >= CUT else [] for line in pair]
        if all(sides) and chance.random() < 2 * JOINED and (following := next(waiting, None)):
            sides = [list(lines) for lines in zip(pair, following, strict=True)]
            side = chance.randrange(2)
            sides[side] = [" ".join(sides[side])]
        source, target = (
            tuple(range(len(own), len(own) + len(new))) for own, new in zip(documents, sides, strict=True)
        )
        if source and target:
            gold.add((source, target))
        for own, new in zip(documents, sides, strict=True):
            own.extend(new)
    return *documents, gold


def _aligned(bench: Bench, work: str, documents: Sequence[tuple[list[str], list[str], Beads]], together: bool) -> Row:
    (bench.work / "documents").mkdir(exist_ok=True)
    names = [f"documents/{number}" for number in range(len(documents))]
    for name, (source, target, _) in zip(names, documents, strict=True):
        bench.write(f"{name}.src", source)
        bench.write(f"{name}.tgt", target)
    bench.write("jobs", [f"{name}.src\t{name}.tgt\t{name}.out" for name in names])
    bench.write("many_documents.py", [MANY_DOCUMENTS])
    gold = [beads for _, _, beads in documents]
    if together:
        commands = [f"{PYTHON} many_documents.py {shlex.quote(bench.device)}"]
    else:
        commands = [bench.ours(f"sentalign {name}.src {name}.tgt --beads -o {name}.out") for name in names]
    ours = in_turn(list(map(bench.timed, commands)))
    ours = ours.rated(_f1([_beads(bench.lines(f"{name}.out")) for name in names], gold))
    if not bench.has("hunalign", "hunalign"):
        return Row(work, ours)
    theirs = bench.timed(f"{HUNALIGN} -batch /dev/null jobs")
    return Row(work, ours, HUNALIGN, theirs.rated(_f1([_ladder(bench.lines(f"{name}.out")) for name in names], gold)))


def sentalign(bench: Bench) -> Iterator[Row]:
    articles = [[_lines(bench, f"textberg/test{n}.{part}") for part in ("de", "fr", "gold")] for n in range(3)]
    documents = [(source, target, _beads(gold)) for source, target, gold in articles]
    yield _aligned(bench, "Align the three Text+Berg test articles, each alone", documents, together=False)
    pairs = list(
        zip(*(_lines(bench, f"europarl/train.fr-en.{code}")[:SENTENCES] for code in ("fr", "en")), strict=True)
    )
    documents = [damaged(pairs[start : start + DOCUMENT], start) for start in range(0, len(pairs), DOCUMENT)]
    work = f"Align {len(pairs):,} sentences of damaged Europarl"
    yield _aligned(bench, f"{work}, in {len(documents)} documents", documents, together=True)
    alone = dataclasses.replace(bench, peers=False)  # hunalign takes over ten minutes
    yield _aligned(alone, f"{work}, in one document", [damaged(pairs, 0)], together=False)
