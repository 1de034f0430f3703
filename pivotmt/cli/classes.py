"""pivotmt classes: word classes, as a word and its class on each line."""

import argparse
import logging

from pivotmt.cli import options
from pivotmt.cli.keeping import keeping
from pivotmt.errors import InputError

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", nargs="?", default="-", help="one sentence a line")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="where to write (default: standard output)")
    parser.add_argument(
        "-c", "--count", type=options.positive, metavar="N", help="how many classes (default: aligner.classes)"
    )
    parser.add_argument("--tokenized", action="store_true", help="split at white space and change nothing else")
    parser.add_argument("--plain", action="store_true", help="do not escape words that look like formulas")
    options.add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    import torch

    from pivotmt.align import AlignerSettings, class_perplexity, word_classes
    from pivotmt.settings import build, load_config
    from pivotmt.text.files import check_output, display_name, read_parallel, write_lines
    from pivotmt.text.tables.spreadsheets import word_row
    from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings

    config = load_config(arguments.settings)
    count = arguments.count or build(AlignerSettings, config["aligner"], "aligner").classes
    check_output(arguments.output)
    (lines,) = read_parallel(arguments.text, encoding=arguments.encoding)
    settings = build(TokenizerSettings, config["tokenizer"], "tokenizer")
    tokenizer = Tokenizer.whitespace() if arguments.tokenized else Tokenizer.learn(lines, settings)
    text = tokenizer.encode(lines, arguments.device)
    if not len(text.sentences.values):
        raise InputError(f"{display_name(arguments.text)} has only blank lines; name a file with one sentence a line")
    classes = word_classes(text, count)
    counts = torch.bincount(text.sentences.values, minlength=len(classes))
    rows = sorted(zip(classes.tolist(), counts.neg().tolist(), text.vocabulary.words, strict=True))
    row = "\t".join if arguments.plain else word_row
    with keeping(arguments.output):
        write_lines(arguments.output, (row([word, str(number)]) for number, seen, word in rows if seen))
    logger.info("%d classes, class perplexity %.2f", int(classes.max()) + 1, class_perplexity(text, classes))
