"""pivotmt lm: train a language model, or score text with one."""

import argparse
import itertools
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pivotmt.cli import options
from pivotmt.cli.keeping import keeping
from pivotmt.errors import InputError

if TYPE_CHECKING:
    from pivotmt.lm import TextLanguageModel

logger = logging.getLogger(__name__)

_LINES_A_BLOCK = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    summary = "estimate an interpolated modified Kneser-Ney model"
    train = actions.add_parser("train", help=summary, description=summary)
    train.add_argument("text", metavar="TEXT", nargs="?", default="-", help="one sentence a line")
    train.add_argument("-o", "--output", metavar="LM", required=True, help="the folder to save the model in")
    train.add_argument("--order", type=options.positive, metavar="N", help="the longest n-gram (default: lm.order)")
    train.add_argument("--arpa", metavar="FILE", help="also write the model as an ARPA file")
    summary = "print each line's log10 probability, from sentence start to sentence end"
    score = actions.add_parser("score", help=summary, description=summary)
    score.add_argument("model", metavar="LM", help="a language model folder or an ARPA file")
    # argparse would give up on an optional name that follows a flag; it waits for one that is expected.
    score.add_argument("text", metavar="[FILE]", default="-", help="one sentence a line").required = False
    for action in (train, score):
        action.add_argument("--tokenized", action="store_true", help="split at white space and change nothing else")
        options.add_shared(action)


def _train(arguments: argparse.Namespace) -> None:
    from pivotmt.lm import TextLanguageModel
    from pivotmt.storage import check_destination
    from pivotmt.text.files import check_output, display_name, read_parallel

    check_destination(arguments.output, TextLanguageModel)
    if arguments.arpa:
        check_output(arguments.arpa)
    (lines,) = read_parallel(arguments.text, encoding=arguments.encoding)
    if not any(map(str.strip, lines)):
        raise InputError(f"{display_name(arguments.text)} has only blank lines; name a file with one sentence a line")
    lm = TextLanguageModel.train(
        lines, order=arguments.order, tokenized=arguments.tokenized, settings=arguments.settings
    )
    lm.save(arguments.output)
    if arguments.arpa:
        with keeping(arguments.arpa):
            lm.save_arpa(arguments.arpa)
    counts = ", ".join(f"{count:,} {order}-grams" for order, count in enumerate(lm.model.counts, 1))
    logger.info("saved %s: %s", arguments.output, counts)


def _scores(lm: "TextLanguageModel", lines: Iterator[str]) -> Iterator[str]:
    from pivotmt.lm.text_model import perplexity_of
    from pivotmt.text.vocabulary import UNKNOWN

    total, tokens, unknown = 0.0, 0, 0
    while block := list(itertools.islice(lines, _LINES_A_BLOCK)):
        sentences = lm.encode(block)
        unknown += int((sentences.values == UNKNOWN).sum())
        for score, length in zip(lm.score_ids(sentences), sentences.lengths.tolist(), strict=True):
            if length:
                total, tokens = total + score, tokens + length + 1
            yield f"{score:.6f}" if length else ""
    if tokens:
        logger.info("perplexity %.2f over %d tokens, %d of them unknown", perplexity_of(total, tokens), tokens, unknown)


def _score(arguments: argparse.Namespace) -> None:
    from pivotmt.lm import TextLanguageModel
    from pivotmt.text.files import iter_input, write_lines

    if arguments.model == arguments.text == "-":
        raise InputError("standard input can stand for only one file; name the model or the text")
    lm = TextLanguageModel.load(arguments.model, tokenized=arguments.tokenized, device=arguments.device)
    write_lines("-", _scores(lm, iter_input(arguments.text, arguments.encoding)))


def run(arguments: argparse.Namespace) -> None:
    {"train": _train, "score": _score}[arguments.action](arguments)
