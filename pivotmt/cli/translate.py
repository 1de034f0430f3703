"""pivotmt translate: raw text in, cased and detokenised text out, line for line."""

import argparse
import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pivotmt.cli import options
from pivotmt.errors import InputError

if TYPE_CHECKING:
    from pivotmt.systems.translator import Hypothesis, Translation

# A chunk is translated and written before the next is read, so memory does not grow with the input.
CHUNK_LINES, CHUNK_CHARACTERS = 20_000, 4_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder")
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help="the text (default: standard input)")
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="where to write (default: standard output)")
    parser.add_argument("--preset", metavar="fast|default|best", help="the width of the search")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--nbest", type=options.positive, metavar="N", help="N translations a line, in Moses' format")
    form.add_argument("--explain", action="store_true", help="show each line's path, pivot text and phrases")
    parser.add_argument("--tokenized", action="store_true", help="split at white space and change nothing else")
    options.add_shared(parser, seed=True)


def _chunks(lines: Iterable[str], most_lines: int) -> Iterator[list[str]]:
    chunk: list[str] = []
    characters = 0
    for line in lines:
        chunk.append(line)
        characters += len(line)
        if len(chunk) >= most_lines or characters >= CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _nbest_lines(lists: Iterable[Sequence["Hypothesis"]], numbers: Iterator[int]) -> Iterator[str]:
    """Moses' format: line number ||| text ||| Name= value value Name= value ||| score."""
    for hypotheses, number in zip(lists, numbers, strict=False):
        for hypothesis in hypotheses:
            text = hypothesis.text.replace("|||", "&#124;" * 3)
            features = (
                f"{name}= " + " ".join(f"{v:g}" for v in values) for name, values in hypothesis.features.items()
            )
            yield f"{number} ||| {text} ||| {' '.join(features)} ||| {hypothesis.score:g}"


def _explanation(line: str, translation: "Translation") -> Iterator[str]:
    """The translation, then indented facts about it, so that unindented lines still match the input's."""
    yield translation.text
    if not line.strip():
        return
    calibrated = (
        "" if translation.calibrated_score is None else f", calibrated score {translation.calibrated_score:.2f}"
    )
    yield f"  path: {' > '.join(translation.path)}{calibrated}{', rerouted' * translation.rerouted}"
    yield f"  {translation.path[0]}: {' '.join(line.split())}"
    for hop in translation.hops:
        width = max((len(phrase.source) for phrase in hop.phrases), default=0)
        for source, target, unknown in hop.phrases:
            yield f"    {source:<{width}} > {target}{'  (unknown)' * unknown}"
        yield f"  {hop.target}: {hop.text}  (score {hop.score:.2f})"


def _refuse_overwriting(source: str, output: str) -> None:
    paths = [Path(name) for name in (source, output) if name != "-"]
    if len(paths) == 2 and all(path.is_file() for path in paths) and paths[0].samefile(paths[1]):
        raise InputError(f"-o {output} would overwrite the text to translate; name another file")


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.decode.beam import Beam
    from pivotmt.settings import build, load_config
    from pivotmt.text import factors, files

    files.check_output(arguments.output)
    _refuse_overwriting(arguments.file, arguments.output)
    width = arguments.preset or arguments.settings.pop("preset", None)  # here a preset is the search's
    preset = {"decoder": width} if width else {}
    beam = build(Beam, load_config(arguments.settings | preset)["decoder"], "decoder")
    model, numbers = pivotmt.load(arguments.model, arguments.device), itertools.count()

    places, lines_done = {factors.INPUT: files.display_name(arguments.file)}, 0

    def translate(chunk: list[str]) -> Iterable[str]:
        nonlocal lines_done
        with factors.in_files(places, lines_done):
            lines_done += len(chunk)
            return results(chunk)

    def results(chunk: list[str]) -> Iterable[str]:
        if arguments.nbest:
            return _nbest_lines(model.nbest(chunk, arguments.nbest, beam, tokenized=arguments.tokenized), numbers)
        if arguments.explain:
            explained = model.explain(chunk, beam, tokenized=arguments.tokenized)
            return itertools.chain.from_iterable(map(_explanation, chunk, explained))
        return model.translate(chunk, beam, tokenized=arguments.tokenized)

    typed = arguments.file == "-" and sys.stdin.isatty()
    most_lines = 1 if typed else min(CHUNK_LINES, 10 * CHUNK_LINES // (arguments.nbest or 1))
    chunks = _chunks(files.iter_input(arguments.file, arguments.encoding), most_lines)
    translations = map(translate, chunks)
    if arguments.output == "-":
        for lines in translations:
            files.write_lines("-", lines)
    else:
        files.write_lines(arguments.output, itertools.chain.from_iterable(translations))
