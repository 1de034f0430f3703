"""pivotmt learn: teach a model corrected lines in place, list them, or take them back."""

import argparse
import itertools
import logging
import sys

from pivotmt.cli import options
from pivotmt.errors import InputError

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder")
    task = parser.add_mutually_exclusive_group(required=True)
    corpus = {"nargs": "+", "action": "append", "metavar": ("SRC", "TGT")}
    task.add_argument("--corpus", **corpus, help="the pairs to learn, in any form that train takes; may repeat")  # type: ignore[arg-type]
    task.add_argument("--forget", **corpus, help="the pairs to take back, in the same forms; may repeat")  # type: ignore[arg-type]
    task.add_argument("--forget-line", action="append", metavar="TEXT", help="take back a source line's corrections")
    task.add_argument("--list", action="store_true", help="print the corrections, oldest first, as a .tsv corpus")
    options.add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.api import read_corpora
    from pivotmt.storage import MANIFEST, check_destination
    from pivotmt.translator.journal import Change, recorded

    given = arguments.corpus or arguments.forget or []
    options.require_files(*itertools.chain(*given))
    model = pivotmt.load(arguments.model, arguments.device, mapped=True)
    if arguments.list:
        rows = [(model.source, model.target), *(pair[:2] for pair in model.learned_pairs if pair.is_correction)]
        lines = ("\t".join(cell.replace("\t", " ") for cell in row) + "\n" for row in rows)
        sys.stdout.buffer.write("".join(lines).encode())
        return
    folder = check_destination(arguments.model, pivotmt.Translator)
    manifest = (folder / MANIFEST).read_bytes()
    if given:
        shared = {"encoding": arguments.encoding, "device": arguments.device, "settings": arguments.settings}
        corpora = read_corpora(model.source, model.target, given, **shared)
        sources = [line for corpus in corpora for line in corpus.source_lines]
        change = Change(sources, [line for corpus in corpora for line in corpus.target_lines], not arguments.corpus)
    else:
        change = Change(arguments.forget_line, None, forget=True)
    model, count = recorded(model, folder, change)
    if not count and change.forget:
        raise InputError("the model has learned no such line", "--list shows those that it has")
    if not count:
        raise InputError("there is nothing to learn: no line has text on both sides")
    # The journal has it all. This only spares later commands the replay, so it yields to another writer.
    if (folder / MANIFEST).read_bytes() == manifest:
        model.save(folder)
    logger.info("%s %s %d pairs", folder, "took back" if change.forget else "learned", count)
