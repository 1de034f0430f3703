"""pivotmt learn: teach a model corrected lines in place, list them, or take them back."""

import argparse
import itertools
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pivotmt.cli import options
from pivotmt.errors import InputError
from pivotmt.text.files import expanded

if TYPE_CHECKING:
    from pivotmt.translator.contract import Translator
    from pivotmt.translator.journal import Change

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


def _warn_of_strays(sources: Sequence[str], targets: Sequence[str]) -> None:
    from pivotmt.translator.memory import length_ratio, lengths_agree

    ratio, pairs = length_ratio(sources, targets), zip(sources, targets, strict=True)
    if strays := [pair[0] for pair in pairs if all(pair) and not lengths_agree(*pair, ratio)]:
        message = "%d pairs have lengths that are far off, the first being '%.60s'; --forget takes back misaligned ones"
        logger.warning(message, len(strays), strays[0])


def _learn(model: "Translator", folder: Path, change: "Change") -> "Translator":
    from pivotmt.translator.journal import Change, recorded
    from pivotmt.translator.lessons import lessons

    known, accepted, corrected = lessons(model, change.sources, change.targets or ())
    if not (known or accepted or corrected):
        raise InputError("there is nothing to learn: no line has text on both sides")
    for pairs in filter(None, [accepted, corrected]):
        model, _ = recorded(model, folder, Change([pair.source for pair in pairs], [pair.target for pair in pairs]))
    _warn_of_strays(change.sources, change.targets or ())
    others = {"accepted unchanged": len(accepted), "known already": len(known)}
    counts = "".join(f", {state}: {count}" for state, count in others.items() if count)
    logger.info("%s: pairs learned: %d%s", folder, len(corrected), counts)
    return model


def _forget(model: "Translator", folder: Path, change: "Change") -> "Translator":
    from pivotmt.translator.journal import recorded

    model, count = recorded(model, folder, change)
    if not count:
        raise InputError("the model has learned no such line", "--list shows those that it has")
    logger.info("%s: pairs taken back: %d", folder, count)
    return model


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.api import read_corpora
    from pivotmt.storage import check_destination
    from pivotmt.storage.manifest import read_manifest
    from pivotmt.translator.journal import Change, compact

    given = arguments.corpus or arguments.forget or []
    options.require_files(*itertools.chain(*given))
    opened = read_manifest(expanded(arguments.model))
    model = pivotmt.load(arguments.model, arguments.device, mapped=True)
    if arguments.list:
        rows = [(model.source, model.target), *(pair[:2] for pair in model.learned_pairs if pair.is_correction)]
        lines = ("\t".join(cell.replace("\t", " ") for cell in row) + "\n" for row in rows)
        sys.stdout.buffer.write("".join(lines).encode())
        return
    folder = check_destination(arguments.model, pivotmt.Translator)
    if given:
        shared = {"encoding": arguments.encoding, "device": arguments.device, "settings": arguments.settings}
        corpora = read_corpora(model.source, model.target, given, **shared)
        sources = [line for corpus in corpora for line in corpus.source_lines]
        change = Change(sources, [line for corpus in corpora for line in corpus.target_lines], not arguments.corpus)
    else:
        change = Change(arguments.forget_line, None, forget=True)
    model = (_forget if change.forget else _learn)(model, folder, change)
    compact(model, folder, opened)
