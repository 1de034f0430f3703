"""pivotmt prepare: documents, translation memories and tables to a filtered, line-aligned corpus."""

import argparse
import logging

from pivotmt.cli import options
from pivotmt.cli.keeping import keeping
from pivotmt.errors import InputError

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SRC", help="a file or a folder; alone, one that holds both languages, or opus:NAME"
    )
    parser.add_argument("target", metavar="TGT", nargs="?", help="its translation")
    parser.add_argument("--src", required=True, metavar="CODE", help="the source language, such as fr")
    parser.add_argument("--tgt", required=True, metavar="CODE", help="the target language")
    parser.add_argument(
        "-o", "--output", required=True, metavar="PREFIX", help="writes PREFIX.<src>, PREFIX.<tgt>, PREFIX.dropped.tsv"
    )
    parser.add_argument(
        "--format",
        choices=("auto", "documents", "sentences", "lines", "keyed"),
        help="what plain files hold: running text, a sentence a line, aligned lines, or lines with ids (default: auto)",
    )
    parser.add_argument("--filters", metavar="NAME", help="which pairs to drop: default, classic, noisy or none")
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="FILE", help="dev or test sentences to keep out; may repeat"
    )
    parser.add_argument("--dictionary", metavar="FILE", help="a table of terms, which helps to align documents")
    options.add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.corpus.preparing import output_paths
    from pivotmt.text.files import expanded, write_lines

    paths = [path for path in (arguments.source, arguments.target) if path is not None]
    outputs = output_paths(arguments.output, (arguments.src, arguments.tgt))
    inputs = {expanded(path).resolve() for path in [*paths, *arguments.exclude, arguments.dictionary] if path}
    for output in outputs:
        place = expanded(output).resolve()
        if not inputs.isdisjoint([place, *place.parents]):
            raise InputError(f"{output} is part of the input, or would become so; give -o another prefix")
    flags = {"corpus.format": arguments.format, "filters": arguments.filters}
    prepared = pivotmt.prepare(
        arguments.src,
        arguments.tgt,
        paths,
        exclude=arguments.exclude,
        dictionary=arguments.dictionary,
        encoding=arguments.encoding,
        device=arguments.device,
        settings=arguments.settings | {key: flag for key, flag in flags.items() if flag is not None},
    )
    source, target, dropped = outputs
    with keeping(source), keeping(target), keeping(dropped):
        prepared.save(arguments.output)
    logger.info("wrote %s, %s and %s", *outputs)
    write_lines("-", prepared.summary())
