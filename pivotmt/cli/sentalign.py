"""pivotmt sentalign: two documents of one sentence a line, to sentence pairs or beads."""

import argparse
import logging
from typing import TYPE_CHECKING

from pivotmt.cli import options
from pivotmt.cli.keeping import keeping
from pivotmt.errors import InputError

if TYPE_CHECKING:
    from pivotmt.corpus.sentalign import Bead
    from pivotmt.translator.contract import Translator

logger = logging.getLogger(__name__)

_LINES_TO_JUDGE_BY, _CHARACTERS_OF_EACH = 30, 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SRC", help="a sentence a line, as `pivotmt split` writes it")
    parser.add_argument("target", metavar="TGT", help="its translation, in the same form")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="where to write (default: standard output)")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--beads", action="store_true", help="write line numbers from 0, as in [0, 1]:[0]:0.97")
    form.add_argument("--scores", action="store_true", help="add a column: the pair's confidence")
    parser.add_argument("--dictionary", metavar="FILE", help="terms and their translations: TSV, CSV, Excel, TMX or PO")
    parser.add_argument("--model", metavar="DIR", help="a model that translates from SRC's language to TGT's")
    parser.add_argument("--src", metavar="CODE", help="SRC's language, to find the dictionary's columns")
    parser.add_argument("--tgt", metavar="CODE", help="TGT's language (default for both: the model's)")
    options.add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.corpus.sentalign import SentenceAlignerSettings, align_sentences
    from pivotmt.settings import build, load_config
    from pivotmt.text.files import check_output, write_lines

    settings = build(SentenceAlignerSettings, load_config(arguments.settings)["sentalign"], "sentalign")
    if [arguments.source, arguments.target, arguments.dictionary].count("-") > 1:
        raise InputError("standard input can stand for only one file; name the others")
    if bool(arguments.src) != bool(arguments.tgt):
        raise InputError("give both --src and --tgt, or neither")
    check_output(arguments.output)
    source, target = (_read(path, arguments.encoding) for path in (arguments.source, arguments.target))
    model = pivotmt.load(arguments.model, device=arguments.device) if arguments.model else None
    if model is not None:
        _check_languages(arguments, model, source, target)
        arguments.src, arguments.tgt = arguments.src or model.source, arguments.tgt or model.target
    dictionary = _read_dictionary(arguments) if arguments.dictionary else []
    beads = align_sentences(source, target, settings, arguments.device, dictionary=dictionary, model=model)
    pairs = [bead for bead in beads if bead.source and bead.target]
    alone = sum(not bead.target for bead in beads), sum(not bead.source for bead in beads)
    logger.info("%d pairs; %d source and %d target sentences have no translation", len(pairs), *alone)
    if arguments.beads:
        lines = (f"{list(bead.source)}:{list(bead.target)}:{bead.confidence:.2f}" for bead in beads)
    else:
        lines = (_as_row(bead, source, target, arguments.scores) for bead in pairs)
    with keeping(arguments.output):
        write_lines(arguments.output, lines)


def _read(path: str, encoding: str) -> list[str]:
    from pivotmt.text.files import display_name, read_lines

    lines = read_lines(path, encoding)
    if not any(map(str.strip, lines)):
        raise InputError(f"{display_name(path)} is empty; name a file with one sentence a line")
    return lines


def _check_languages(arguments: argparse.Namespace, model: "Translator", source: list[str], target: list[str]) -> None:
    from pivotmt.text.language_codes import closeness

    name = f"{arguments.model} translates {model.source} to {model.target}"
    if arguments.src and not (closeness(arguments.src, model.source) and closeness(arguments.tgt, model.target)):
        raise InputError(f"{name}, not {arguments.src} to {arguments.tgt}; name another model")

    def unknown_share(lines: list[str]) -> float:
        sample = [line[:_CHARACTERS_OF_EACH] for line in lines[:: 1 + len(lines) // _LINES_TO_JUDGE_BY]]
        unknown = sum(len(word) for each in model.translate_in_detail(sample, "fast") for word in each.unknown)
        return unknown / max(1, sum(map(len, sample)))

    if not arguments.src and unknown_share(source) > 2 * unknown_share(target) + 0.05:
        raise InputError(
            f"{name}, but knows far more words of TGT than of SRC; swap the two files, or if they are right, "
            f"add --src {model.source} --tgt {model.target}"
        )


def _read_dictionary(arguments: argparse.Namespace) -> list[tuple[str, str]]:
    from pivotmt.corpus.corpus_reader import read_terms
    from pivotmt.corpus.settings import CorpusSettings
    from pivotmt.settings import build, load_config

    settings = build(CorpusSettings, load_config(arguments.settings)["corpus"], "corpus")
    languages = arguments.src or "SRC", arguments.tgt or "TGT"
    try:
        return read_terms(arguments.dictionary, languages, settings, arguments.encoding)
    except InputError as error:
        if arguments.src:
            raise
        raise InputError(f"{error} (if the file names its languages, add --src and --tgt)") from None


def _as_row(bead: "Bead", source: list[str], target: list[str], scores: bool) -> str:
    from pivotmt.text.tables.spreadsheets import tsv_row

    cells = [
        " ".join(word for place in places for word in lines[place].split())
        for lines, places in ((source, bead.source), (target, bead.target))
    ]
    return tsv_row([*cells, f"{bead.confidence:.2f}"] if scores else cells)
