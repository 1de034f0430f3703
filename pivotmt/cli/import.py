"""pivotmt import: a Moses system or a pretrained neural model as a model folder."""

import argparse
import logging
from pathlib import Path

from pivotmt.cli import options
from pivotmt.errors import InputError

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ini", metavar="SYSTEM", help="a moses.ini or its folder; with --neural, a pretrained model")
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the folder to save the model in")
    parser.add_argument("--src", metavar="CODE", help="the source language, which `pivot` needs to know")
    parser.add_argument("--tgt", metavar="CODE", help="the target language")
    parser.add_argument("--target-text", metavar="FILE", help="raw target text to learn case and spacing from")
    parser.add_argument(
        "--neural",
        action="store_true",
        help="SYSTEM is a Marian, NLLB, M2M-100 or T5 model: its name on the Hugging Face Hub, or a folder",
    )
    parser.add_argument("--revision", metavar="NAME", help="its branch, tag or commit on the Hub (default: main)")
    options.add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    from pivotmt import Translator
    from pivotmt.storage import check_destination

    folder = check_destination(arguments.output, Translator)
    (_import_neural if arguments.neural else _import_moses)(arguments, folder)


def _import_neural(arguments: argparse.Namespace, folder: Path) -> None:
    import pivotmt
    from pivotmt.settings.uses import config_for

    config_for("import --neural", arguments.settings)
    if not (arguments.src and arguments.tgt):
        raise InputError("--neural needs both languages", "give them as in --src en --tgt de")
    if arguments.target_text:
        raise InputError("--target-text would have no effect with --neural", "leave it out")
    model = pivotmt.import_neural(
        arguments.ini, arguments.src, arguments.tgt, revision=arguments.revision, device=arguments.device
    )
    model.save(folder)
    logger.info("saved the model in %s; its licence: %s", folder, model.network.origin["licence"])


def _import_moses(arguments: argparse.Namespace, folder: Path) -> None:
    import pivotmt

    if arguments.revision:
        raise InputError("--revision would have no effect without --neural", "add that, or leave it out")
    model = pivotmt.import_moses(
        arguments.ini,
        arguments.src,
        arguments.tgt,
        target_text=arguments.target_text,
        encoding=arguments.encoding,
        device=arguments.device,
        settings=arguments.settings,
    )
    model.save(folder)
    logger.info("saved the model in %s: %s phrase pairs", folder, f"{len(model.model.table):,}")
