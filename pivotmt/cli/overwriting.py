"""The files that a command line names, so that no command writes over what it reads, or more openly."""

import argparse
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pivotmt import audience
from pivotmt.errors import InputError
from pivotmt.text.files import expanded, overwritten

# By their names in `arguments`. A model's folder has its own check, in `storage.check_destination`.
_INPUTS = """file text source target corpus mono dev domain ref gold glossary dictionary exclude learn_from ini
target_text reference hypotheses forget"""
_OUTPUTS = "output", "save", "lexicon", "picture", "arpa", "review"


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _names(item)


def names_in(arguments: argparse.Namespace, keys: Iterable[str]) -> list[str]:
    return list(_names([getattr(arguments, key, None) for key in keys]))


def inputs_of(arguments: argparse.Namespace) -> list[str]:
    return names_in(arguments, _INPUTS.split())


def check_files(arguments: argparse.Namespace) -> None:
    """Note who may read the inputs, and refuse an output that would replace an input or another output."""
    inputs = inputs_of(arguments)
    for name in inputs:
        audience.note_input(Path("/dev/stdin") if name == "-" else expanded(name))
    places: set[str] = set()
    for key in _OUTPUTS:
        for name in names_in(arguments, [key]):
            flag, place = "-o" if key == "output" else f"--{key}", os.path.realpath(expanded(name))
            if lost := overwritten(name, inputs):
                subject = "standard output" if name == "-" else f"{flag} {name}"
                raise InputError(f"{subject} would overwrite an input, {lost}; name another file")
            if name != "-" and place in places:
                raise InputError(f"{flag} {name} would overwrite another output; name another file")
            places.add(place)
