"""The rows for translating in bulk: folders of text and of Word files, a fast pipe, and what markup and casing cost."""

import html
import random
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import corpora, models
from bench.runner import PYTHON, Bench, Row

DOCUMENTS, QUICK_DOCUMENTS, WORDS, IN_A_FOLDER = 50_000, 100, 200, 1000
PARAGRAPH = (1, 4)  # sentences
MARKED_LINES = 5000
WORD_FILES, QUICK_WORD_FILES, PAGES, PAGE_WORDS = 1000, 10, 10, 300
MARKUP = {  # a paragraph, an emphasis and a link
    "txt": ("{}", "{}", "{}"),
    "md": ("{}", "**{}**", "[{}](https://example.org/a)"),
    "html": ("<p>{}</p>", "<b>{}</b>", '<a href="https://example.org/a">{}</a>'),
}


def _sentences(lines: Sequence[str], chance: random.Random) -> Iterator[str]:
    """The lines, and then without end the first half of one with the second half of another."""
    yield from lines
    while True:
        head, tail = (chance.choice(lines).split() for _ in range(2))
        yield " ".join(head[: len(head) // 2] + tail[len(tail) // 2 :])


def write_documents(lines: Sequence[str], folder: Path, count: int) -> int:
    """Returns the number of words. A document ends with the sentence that takes it to WORDS, and names its number."""
    chance, total = random.Random(0), 0
    sentences = _sentences(lines, chance)
    shutil.rmtree(folder, ignore_errors=True)
    for number in range(count):
        text, words = f"Document A{number}\n\n", 0
        while words < WORDS:
            paragraph = []
            for _ in range(chance.randint(*PARAGRAPH)):
                if words < WORDS:
                    paragraph.append(next(sentences))
                    words += len(paragraph[-1].split())
            text += " ".join(paragraph) + "\n\n"
        path = folder / f"{number // IN_A_FOLDER:02}" / f"{number:05}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text[:-1].encode())
        total += words
    return total


def folder(bench: Bench) -> Iterator[Row]:
    models.tuned(bench)
    lines, most = bench.lines(corpora.unseen(bench, "fr")), QUICK_DOCUMENTS if bench.quick else DOCUMENTS
    command = bench.ours(f"translate {models.TUNED} bulk/fr -o bulk/en --preset fast")
    for count in (most // 10, most):
        words = write_documents(lines, bench.work / "bulk" / "fr", count)
        result = bench.timed(command, output="bulk/en")
        written = sum(1 for _ in (bench.work / "bulk" / "en").rglob("*.txt"))
        quality = f"{written:,} written, {words / (result.seconds or 1):,.0f} words/s"
        yield Row(f"Translate a folder of {count:,} documents with the preset fast", result.rated(quality))
    yield Row(f"Find that all {most:,} are done already", bench.timed(command))
    shutil.rmtree(bench.work / "bulk")
    yield from _markup(bench, lines[: QUICK_DOCUMENTS if bench.quick else MARKED_LINES])


def marked_up(lines: Sequence[str], suffix: str) -> list[str]:
    """A paragraph for each line, with an emphasis and a link of two words each if it is long enough."""
    chance, (paragraph, *spans), marked = random.Random(0), MARKUP[suffix], []
    for line in lines:
        pairs = re.split(r"((?<!\S)\w+ \w+(?!\S))", html.escape(line, quote=False) if suffix == "html" else line)
        places = range(1, len(pairs), 2)
        for place, span in zip(chance.sample(places, min(2, len(places))), spans, strict=False):
            pairs[place] = span.format(pairs[place])
        marked += paragraph.format("".join(pairs)), ""
    return marked


def _markup(bench: Bench, lines: Sequence[str]) -> Iterator[Row]:
    seconds = {}
    for suffix in MARKUP:
        bench.write(f"marked.{suffix}", marked_up(lines, suffix))
        result = bench.timed(bench.ours(f"translate {models.TUNED} marked.{suffix} -o ours.{suffix} --preset fast"))
        seconds[suffix] = result.seconds or 1
        quality = f"{seconds[suffix] / seconds['txt']:.2f} times the plain text's time"
        yield Row(f"Translate {len(lines):,} paragraphs as .{suffix} with the preset fast", result.rated(quality))


def write_word_files(lines: Sequence[str], folder: Path, count: int) -> int:
    """The same documents in docx/ and txt/, and their number of words. As in Word's files, runs end anywhere."""
    import docx

    chance, total = random.Random(0), 0
    sentences = _sentences(lines, chance)
    shutil.rmtree(folder, ignore_errors=True)
    for suffix in ("docx", "txt"):
        (folder / suffix).mkdir(parents=True)
    for number in range(count):
        document, paragraphs, words = docx.Document(), [], 0
        while words < PAGES * PAGE_WORDS:
            paragraphs.append(" ".join(next(sentences) for _ in range(chance.randint(*PARAGRAPH))))
            words += len(paragraphs[-1].split())
            pairs, paragraph = re.split(r"((?<!\S)\w+ \w+(?!\S))", paragraphs[-1]), document.add_paragraph()
            bold = chance.randrange(1, len(pairs), 2) if len(pairs) > 1 else 1
            for part, is_bold in ((pairs[:bold], None), (pairs[bold : bold + 1], True), (pairs[bold + 1 :], None)):
                for run in re.findall(".{1,60}", "".join(part)):
                    paragraph.add_run(run).bold = is_bold
        document.save(str(folder / "docx" / f"{number:04}.docx"))
        (folder / "txt" / f"{number:04}.txt").write_bytes("\n\n".join(paragraphs).encode() + b"\n")
        total += words
    return total


def word_files(bench: Bench) -> Iterator[Row]:
    models.tuned(bench)
    lines, most = bench.lines(corpora.unseen(bench, "fr")), QUICK_WORD_FILES if bench.quick else WORD_FILES
    for count in (most // 10, most):
        write_word_files(lines, bench.work / "word", count)
        seconds = {}
        for suffix in ("txt", "docx"):
            command = bench.ours(f"translate {models.TUNED} word/{suffix} -o word/out --preset fast")
            result = bench.timed(command, output="word/out")
            seconds[suffix] = result.seconds or 1
            quality = f"{seconds[suffix] / seconds['txt']:.2f} times the plain text's time"
            yield Row(f"Translate {count:,} .{suffix} files of ten pages with the preset fast", result.rated(quality))
    shutil.rmtree(bench.work / "word")


def pipe(bench: Bench) -> Iterator[Row]:
    models.tuned(bench)
    source = corpora.unseen(bench, "fr", 60_000)
    lines, words = corpora.count(bench, source)
    command = bench.ours(f"translate {models.TUNED} --preset fast")
    for name, line in (("a file", f"{command} < {source}"), ("a pipe", f"cat {source} | {command}")):
        result = bench.timed(line)
        speed = f"{words / (result.seconds or 1):,.0f} words/s"
        yield Row(f"Translate {lines:,} lines from {name} with the preset fast", result.rated(speed))


def casing(bench: Bench) -> Iterator[Row]:
    models.tuned(bench)
    source, reference = corpora.pair(bench, "test").split()
    for preset in ("fast", "default"):
        result = bench.timed(bench.ours(f"translate {models.TUNED} {source} --preset {preset} -o ours.text"))
        bench.run(f"{PYTHON} -m sacrebleu {reference} -i ours.text --score-only --width 2 --force")
        quality = f"cased BLEU {bench.read('last.out').strip()}, lowercased {bench.bleu(reference, 'ours.text')}"
        yield Row(f"Translate the test set with the preset {preset}", result.rated(quality))
