"""pivotmt align: word links, one line for each pair of sentences."""

import argparse
import math
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pivotmt.cli import options
from pivotmt.errors import InputError

if TYPE_CHECKING:
    from pivotmt.align import AlignedText, Gold, WordAligner

_LINKING_KEYS = ("aligner.symmetrize", "aligner.threshold")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SRC", nargs="?", default="-", help="a sentence a line; alone, 'a ||| b' lines"
    )
    parser.add_argument("target", metavar="TGT", nargs="?", help="the translations, line for line")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="default: standard output")
    parser.add_argument("--tokenized", action="store_true", help="split at white space and change nothing else")
    parser.add_argument("--model", metavar="NAME", help="ibm1, ibm2 or hmm (default: hmm)")
    parser.add_argument(
        "--symmetrize",
        metavar="NAME",
        help="posterior (default), forward, reverse, intersection, union, grow or grow-diag[-final[-and]]",
    )
    folder = parser.add_mutually_exclusive_group()
    folder.add_argument("--save", metavar="DIR", help="keep the trained aligner")
    folder.add_argument("--load", metavar="DIR", help="use a saved aligner, and do not train")
    parser.add_argument("--scores", action="store_true", help="add a column: the pair's log-probability for each word")
    parser.add_argument("--posteriors", action="store_true", help="add a column: the probability of each link")
    parser.add_argument("--tokens", action="store_true", help="add two columns: the tokens that the links refer to")
    parser.add_argument("--gold", metavar="FILE", help="report the AER against these links of the first pairs")
    options.add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    from pivotmt.align import alignment_error_rate
    from pivotmt.align.formats import read_joined
    from pivotmt.storage import check_destination
    from pivotmt.text.files import check_output, read_parallel, write_lines

    flags = {"aligner": arguments.model, "aligner.symmetrize": arguments.symmetrize}
    overrides = arguments.settings | {key: flag for key, flag in flags.items() if flag is not None}
    check_output(arguments.output)
    if arguments.save:
        check_destination(arguments.save)
    loaded = _load(arguments, overrides) if arguments.load else None
    if arguments.target is None:
        sides = read_joined(arguments.source, arguments.encoding)
    else:
        sides = read_parallel(arguments.source, arguments.target, encoding=arguments.encoding)
    gold = _read_gold(arguments, sides) if arguments.gold else None
    aligned = loaded.align(*sides, tokenized=arguments.tokenized) if loaded else _train(arguments, overrides, sides)
    write_lines(arguments.output, _lines(aligned, arguments))
    if gold:
        print(f"AER {100 * alignment_error_rate(aligned.links, gold):.2f} on {len(gold)} pairs", file=sys.stderr)


def _load(arguments: argparse.Namespace, overrides: dict[str, Any]) -> "WordAligner":
    from pivotmt.align import AlignerSettings, WordAligner
    from pivotmt.settings import build, load_config

    for key in overrides:
        if key.partition(".")[0] in ("aligner", "tokenizer") and key not in _LINKING_KEYS:
            name = "--model" if key == "aligner" else key
            raise InputError(f"{name} applies to training, and --load does not train; leave one of them out")
    aligner = WordAligner.load(arguments.load, arguments.device)
    saved = {key: getattr(aligner.aligner.settings, key.removeprefix("aligner.")) for key in _LINKING_KEYS}
    wanted = build(AlignerSettings, load_config(saved | overrides)["aligner"], "aligner")
    return aligner.with_linking(wanted.symmetrize, wanted.threshold)


def _train(arguments: argparse.Namespace, overrides: dict[str, Any], sides: list[list[str]]) -> "AlignedText":
    from pivotmt.align import AlignerSettings, WordAligner
    from pivotmt.settings import build, load_config
    from pivotmt.text.tokenizer import TokenizerSettings

    config = load_config(overrides)
    aligner, aligned = WordAligner.train(
        sides[0],
        sides[1],
        build(AlignerSettings, config["aligner"], "aligner"),
        tokenized=arguments.tokenized,
        tokenizer=build(TokenizerSettings, config["tokenizer"], "tokenizer"),
        device=arguments.device,
    )
    if arguments.save:
        aligner.save(arguments.save)
    return aligned


def _read_gold(arguments: argparse.Namespace, sides: list[list[str]]) -> "Gold":
    from pivotmt.align.formats import check_gold, read_gold

    if not arguments.tokenized:
        raise InputError("gold links count the tokens between white space; add --tokenized")
    gold = read_gold(arguments.gold, arguments.encoding)
    check_gold(gold, arguments.gold, *sides)
    return gold


def _lines(aligned: "AlignedText", arguments: argparse.Namespace) -> Iterable[str]:
    """Columns between tabs. A pair that could not be aligned gives a blank line."""
    from pivotmt.align import format_links

    scores = aligned.scores.tolist()
    columns: list[Iterable[str]] = [format_links(aligned.links)]
    if arguments.scores:
        columns.append(map("{:.4f}".format, scores))
    if arguments.posteriors:
        rows = aligned.links.with_values(aligned.posteriors).tolist()
        columns.append(" ".join(map("{:.3f}".format, row)) for row in rows)
    if arguments.tokens:
        columns += [map(" ".join, side.tokens()) for side in (aligned.source, aligned.target)]
    return ("\t".join(cells) if math.isfinite(score) else "" for score, *cells in zip(scores, *columns, strict=True))
