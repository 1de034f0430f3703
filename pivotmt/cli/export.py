"""pivotmt export: a model as a Moses system, or as a lean copy."""

import argparse
import logging

from pivotmt.cli import options
from pivotmt.errors import InputError
from pivotmt.text.files import expanded

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder")
    form = parser.add_mutually_exclusive_group(required=True)
    form.add_argument("--moses", metavar="DIR", help="write moses.ini, text tables and ARPA files")
    form.add_argument("--lean", metavar="DIR", help="write a copy without the training text and its rare phrases")
    options.add_shared(parser, encoding=False)


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.storage import check_destination

    model = pivotmt.load(arguments.model, arguments.device, mapped=True)
    folder = expanded(arguments.lean if arguments.moses is None else arguments.moses)
    if folder.exists() and folder.samefile(expanded(arguments.model)):
        raise InputError(f"{folder} is the model itself; name another folder for the copy")
    if arguments.moses is None:
        pivotmt.lean(model).save(check_destination(folder, pivotmt.Translator))
    else:
        pivotmt.export_moses(model, folder)
    logger.info("exported the model to %s", folder)
