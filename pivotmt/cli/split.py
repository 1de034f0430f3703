"""pivotmt split: running text to one sentence a line."""

import argparse
from collections.abc import Iterator

from pivotmt.cli import options, process
from pivotmt.cli.keeping import keeping
from pivotmt.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help="running text (default: standard input)")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="where to write (default: standard output)")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--learn-from", action="append", default=[], metavar="FILE", help="more text of the language; may repeat"
    )
    source.add_argument("--load", metavar="DIR", help="use a saved splitter, and do not learn")
    parser.add_argument("--save", metavar="DIR", help="keep what was learned")
    parser.add_argument(
        "--layout",
        choices=("auto", "lines", "wrapped"),
        default="auto",
        help="lines: a line end always ends a sentence; wrapped: paragraphs run over lines (default: auto)",
    )
    parser.add_argument("--paragraphs", action="store_true", help="write a blank line between paragraphs")
    options.add_shared(parser, tensors=False)


def run(arguments: argparse.Namespace) -> None:
    with process.long_import():
        from pivotmt import storage
        from pivotmt.text.files import check_output, display_name, iter_input, read_lines, write_lines
        from pivotmt.text.paragraphs import paragraphs_of
        from pivotmt.text.punkt import SentenceSplitter

    if [arguments.file, *arguments.learn_from].count("-") > 1:
        raise InputError("standard input can stand for only one file; name the others")
    check_output(arguments.output)
    if arguments.save:
        storage.check_destination(arguments.save, SentenceSplitter)
    loaded = SentenceSplitter.load(arguments.load) if arguments.load else None
    paragraphs = paragraphs_of(list(iter_input(arguments.file, arguments.encoding)), arguments.layout)
    examples = list(paragraphs)
    for path in arguments.learn_from:
        if not (more := paragraphs_of(read_lines(path, arguments.encoding))):
            raise InputError(f"{display_name(path)} is empty; give --learn-from a file of running text")
        examples += more
    splitter = loaded or SentenceSplitter.learn(examples)
    if arguments.save:
        splitter.save(arguments.save)

    def lines() -> Iterator[str]:
        for number, paragraph in enumerate(paragraphs):
            if number and arguments.paragraphs:
                yield ""
            yield from splitter.split(paragraph)

    with keeping(arguments.output):
        write_lines(arguments.output, lines())
