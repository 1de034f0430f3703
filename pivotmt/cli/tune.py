"""pivotmt tune: new weights for a model, from a dev set."""

import argparse
import logging

from pivotmt.cli import options

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder")
    options.add_dev(parser, "the sentences to tune on, and their reference", required=True)
    parser.add_argument("-o", "--output", metavar="MODEL", help="where to save it (default: in place)")
    options.add_shared(parser, seed=True)


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.storage import check_destination

    model = pivotmt.load(arguments.model, arguments.device, mapped=True)
    folder = check_destination(arguments.output or arguments.model, pivotmt.Translator)
    dev = options.dev_files(arguments) or ()
    pivotmt.tune_model(model, dev, encoding=arguments.encoding, settings=arguments.settings).save(folder)
    logger.info("saved the model in %s", folder)
