"""pivotmt sentalign: two documents of one sentence a line, to sentence pairs or beads."""

import argparse
import logging
from typing import TYPE_CHECKING

from pivotmt.cli import options
from pivotmt.errors import InputError

if TYPE_CHECKING:
    from pivotmt.corpus.sentalign import Bead

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SRC", help="a sentence a line, as `pivotmt split` writes it")
    parser.add_argument("target", metavar="TGT", help="its translation, in the same form")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="default: standard output")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--beads", action="store_true", help="write line numbers from 0, as in [0, 1]:[0]:0.97")
    form.add_argument("--scores", action="store_true", help="add a column: the pair's confidence")
    parser.add_argument("--dictionary", metavar="FILE", help="a source term, a tab and a target term on each line")
    parser.add_argument("--model", metavar="DIR", help="a model that translates from SRC's language to TGT's")
    options.add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.corpus.sentalign import SentenceAlignerSettings, align_sentences
    from pivotmt.settings import build, load_config
    from pivotmt.text.files import check_output, write_lines

    settings = build(SentenceAlignerSettings, load_config(arguments.settings)["sentalign"], "sentalign")
    if [arguments.source, arguments.target, arguments.dictionary].count("-") > 1:
        raise InputError("standard input can stand for only one file; name the others")
    check_output(arguments.output)
    source, target = (_read(path, arguments.encoding) for path in (arguments.source, arguments.target))
    dictionary = _read_dictionary(arguments.dictionary, arguments.encoding) if arguments.dictionary else []
    model = pivotmt.load(arguments.model, device=arguments.device) if arguments.model else None
    beads = align_sentences(source, target, settings, arguments.device, dictionary=dictionary, model=model)
    pairs = [bead for bead in beads if bead.source and bead.target]
    alone = sum(not bead.target for bead in beads), sum(not bead.source for bead in beads)
    logger.info("%d pairs; %d source and %d target sentences have no translation", len(pairs), *alone)
    if arguments.beads:
        lines = (f"{list(bead.source)}:{list(bead.target)}:{bead.confidence:.2f}" for bead in beads)
    else:
        lines = (_as_row(bead, source, target, arguments.scores) for bead in pairs)
    write_lines(arguments.output, lines)


def _read(path: str, encoding: str) -> list[str]:
    from pivotmt.text.files import display_name, read_lines

    lines = read_lines(path, encoding)
    if not any(map(str.strip, lines)):
        raise InputError(f"{display_name(path)} is empty; name a file with one sentence a line")
    return lines


def _read_dictionary(path: str, encoding: str) -> list[tuple[str, str]]:
    from pivotmt.text.files import display_name, read_lines

    entries = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        if "\t" in line:
            source, target, *_ = line.split("\t")
            entries.append((source, target))
        elif line.strip():
            raise InputError(f"{display_name(path)}, line {number}: put a tab between the term and its translation")
    if not entries:
        raise InputError(f"{display_name(path)} is empty; give --dictionary a file of terms and their translations")
    return entries


def _as_row(bead: "Bead", source: list[str], target: list[str], scores: bool) -> str:
    from pivotmt.text.cells import tsv_row

    cells = [
        " ".join(word for place in places for word in lines[place].split())
        for lines, places in ((source, bead.source), (target, bead.target))
    ]
    return tsv_row([*cells, f"{bead.confidence:.2f}"] if scores else cells)
