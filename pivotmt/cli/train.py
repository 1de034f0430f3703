"""pivotmt train: one tuned language pair from raw text."""

import argparse
import itertools
import logging
from typing import TYPE_CHECKING

from pivotmt.cli import options
from pivotmt.errors import InputError

if TYPE_CHECKING:
    from pivotmt.corpus.holding_out import Corpus

logger = logging.getLogger(__name__)

_LINES_TO_JUDGE_BY = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--src", required=True, metavar="CODE", help="the source language, such as fr")
    parser.add_argument("--tgt", required=True, metavar="CODE", help="the target language")
    parser.add_argument(
        "--corpus",
        nargs="+",
        action="append",
        required=True,
        metavar=("SRC", "TGT"),
        help="two files or folders, or one that holds both languages, or opus:NAME; may repeat",
    )
    options.add_dev(parser, "the sentences to tune on (default: pairs held out of the corpus)")
    options.add_domain(parser)
    options.add_mono(parser)
    parser.add_argument("--tokenized", action="store_true", help="split at white space and change nothing else")
    parser.add_argument("--factors", metavar="NAMES", help="tokens are a|b|c, with names as in surface,lemma,tag")
    parser.add_argument("--source-factors", metavar="NAMES", help="--factors for the source alone")
    parser.add_argument("--target-factors", metavar="NAMES", help="--factors for the target alone")
    parser.add_argument("--gloss", action="store_true", help="the corpus is a term list: build a word-for-word gloss")
    parser.add_argument("--no-tune", action="store_true", help="keep the default weights, and hold no pairs out")
    parser.add_argument(
        "--preset",
        metavar="default|stems|best",
        help="stems suits a small corpus with rich inflection; best builds a costlier model",
    )
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the folder to save the model in")
    options.add_shared(parser, seed=True)


def _warn_of_swaps(arguments: argparse.Namespace, corpora: list["Corpus"]) -> None:
    from pivotmt.experiment.data.checks import swap_warnings
    from pivotmt.experiment.data.texts import Bitext, NamedText
    from pivotmt.text.files import expanded, iter_lines

    def opening(path: str, language: str) -> NamedText:
        lines = iter_lines(path, arguments.encoding) if expanded(path).is_file() else []  # a pipe is read only once
        return NamedText(path, language, list(itertools.islice(lines, _LINES_TO_JUDGE_BY)))

    languages, bitexts = (arguments.src, arguments.tgt), []
    for paths, corpus in zip(arguments.corpus, corpora, strict=True):
        places = paths if len(paths) == 2 else [f"the {code} side of {paths[0]}" for code in languages]
        sides = (list(lines[:_LINES_TO_JUDGE_BY]) for lines in (corpus.source_lines, corpus.target_lines))
        bitexts.append(Bitext(corpus.name, *map(NamedText, places, languages, sides)))
    for warning in swap_warnings(bitexts, [opening(path, arguments.tgt) for path in arguments.mono]):
        logger.warning("%s", warning)


def _warn_of_tokens(corpora: list["Corpus"]) -> None:
    """Warn of tokenised target text, from which spacing is learned. No language puts a space before most stops."""
    for corpus in corpora:
        text = "\n".join(corpus.target_lines[:_LINES_TO_JUDGE_BY])
        if 2 * (text.count(" ,") + text.count(" .")) > text.count(",") + text.count("."):
            logger.warning(
                "%s: the target side looks tokenised, so translations will have spaces before punctuation too; "
                "give ordinary text as --dev or --mono, or --tokenized if that is what you want",
                corpus.name,
            )


def _text_settings(arguments: argparse.Namespace) -> dict[str, str]:
    from pivotmt.settings.uses import with_flags

    if arguments.factors and arguments.source_factors and arguments.target_factors:
        raise InputError("--source-factors and --target-factors leave --factors no side; leave it out")
    flags = {
        "tokenizer": "whitespace" if arguments.tokenized else None,
        "factors.source": arguments.source_factors or arguments.factors,
        "factors.target": arguments.target_factors or arguments.factors,
    }
    return with_flags(arguments.settings, flags)


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.api import read_corpora, training_config
    from pivotmt.storage import check_destination
    from pivotmt.tensors import checkpoints

    folder, dev = check_destination(arguments.output, pivotmt.Translator), options.dev_files(arguments)
    options.require_files(*itertools.chain(*arguments.corpus), *arguments.mono, *arguments.domain or ())
    settings = _text_settings(arguments)
    shared = {"encoding": arguments.encoding, "device": arguments.device, "settings": settings}
    if arguments.gloss and (
        dev or arguments.domain or arguments.mono or any(key.startswith("factors.") for key in settings)
    ):
        raise InputError("a gloss is made from a term list alone; leave out --dev, --domain, --mono and factors")
    training_config(settings, dev, tune=not arguments.no_tune, gloss=arguments.gloss)  # before the corpora are read
    corpora = read_corpora(arguments.src, arguments.tgt, arguments.corpus, **shared)
    _warn_of_swaps(arguments, corpora)
    if not (arguments.dev or arguments.domain or arguments.mono) and not any(
        key.startswith(("tokenizer", "factors.")) for key in settings
    ):
        _warn_of_tokens(corpora)
    given = arguments.src, arguments.tgt, corpora
    if arguments.gloss:
        pivotmt.gloss(*given, **shared).save(folder)
    else:
        with checkpoints.beside(folder):
            pivotmt.train(
                *given, dev, arguments.mono, domain=arguments.domain, tune=not arguments.no_tune, **shared
            ).save(folder)
    logger.info("saved the model in %s", folder)
