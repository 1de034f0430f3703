"""pivotmt import: a Moses system as a model folder."""

import argparse
import logging

from pivotmt.cli import options

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ini", metavar="MOSES_INI", help="a moses.ini of text tables and ARPA files, or its folder")
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the folder to save the model in")
    parser.add_argument("--src", metavar="CODE", help="the source language, which `pivot` needs to know")
    parser.add_argument("--tgt", metavar="CODE", help="the target language")
    parser.add_argument("--target-text", metavar="FILE", help="raw target text to learn case and spacing from")
    options.add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.api import Translator
    from pivotmt.storage import check_destination

    folder = check_destination(arguments.output, Translator)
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
