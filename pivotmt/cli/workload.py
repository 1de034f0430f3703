"""How much work a command line asks for, so that `--device auto` starts a GPU only where that pays."""

import argparse
import contextlib
import math

from pivotmt.cli.overwriting import inputs_of, names_in
from pivotmt.text.files import expanded
from pivotmt.text.sizes import bytes_in

BACKWARDS = "backwards:"  # before the name of a model in a path
_MODELS = "model", "models", "path", "direct"  # by their names in `arguments`
_NETWORK_FILES = "pretrained-network.*"
_NETWORK_COST = 300  # a network is about so many times slower than a phrase-based leg


def workload(arguments: argparse.Namespace) -> float:
    """The work, as bytes of text for a phrase-based model."""
    models = [name.removeprefix(BACKWARDS) for name in names_in(arguments, _MODELS)]
    cost = _NETWORK_COST if any(map(_has_network, models)) else 1
    if arguments.command == "serve":  # a request is small, and the GPU would have been started before it
        return math.inf if cost > 1 else 0
    if arguments.command == "translate":  # a pipe may well hand over a line at a time
        return cost * bytes_in([arguments.file], of_a_pipe=math.inf if cost > 1 else 0)
    inputs = inputs_of(arguments)
    works_on_tables = arguments.command in ("tune", "pivot") and (
        inputs or getattr(arguments, "strategy", "") != "cascade"
    )
    return cost * bytes_in([*inputs, *(models if works_on_tables else ())])


def _has_network(folder: str) -> bool:
    with contextlib.suppress(OSError):  # loading it will say what is wrong
        return any(expanded(folder).glob(_NETWORK_FILES))
    return False
