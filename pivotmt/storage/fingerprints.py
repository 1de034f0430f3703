"""A hash of models, settings and data that changes with their content, and not with the code that holds it."""

import dataclasses
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from torch import Tensor

from pivotmt.storage.registry import NAMES
from pivotmt.storage.tensor_files import BEFORE_UPGRADES, FILES_OF_PARTS

_LINES_AT_ONCE = 4096  # so that a corpus is never copied whole


def fingerprint(*values: Any) -> str:
    """A hash of tensors, plain values, and sequences, dicts and dataclasses of those.

    A part that has been saved or loaded counts as its file's name. Any other dataclass counts as its stored name, if
    it has one, and its `given_fields`. So a model made of saved parts keeps its hash when it is saved itself.
    """
    found = hashlib.sha256()
    for chunk in _chunks(values):
        found.update(chunk)
    return found.hexdigest()[:24]


def given_fields(value: Any) -> dict[str, Any]:
    """A dataclass's fields as they were before any upgrade, without those at their defaults or with `compare=False`."""
    defaults = {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in dataclasses.fields(value)
    }

    def is_given(own: Any, default: Any) -> bool:
        return type(own) is not type(default) or fingerprint(own) != fingerprint(default)

    fields = BEFORE_UPGRADES[value] if value in BEFORE_UPGRADES else {name: getattr(value, name) for name in defaults}
    notes = {field.name for field in dataclasses.fields(value) if not field.compare}
    counted = ((name, own) for name, own in fields.items() if name not in notes)
    return {name: own for name, own in counted if is_given(own, defaults.get(name, dataclasses.MISSING))}


def _chunks(value: Any) -> Iterator[Any]:
    if isinstance(value, Tensor):
        yield f"{value.dtype}{list(value.shape)}".encode()
        yield value.detach().contiguous().view(-1).cpu().numpy().data
    elif isinstance(value, Sequence) and not isinstance(value, str | bytes):
        yield b"[%d]" % len(value)
        if isinstance(value, list | tuple) and set(map(type, value)) <= {str, int}:
            for start in range(0, len(value), _LINES_AT_ONCE):
                yield json.dumps(value[start : start + _LINES_AT_ONCE]).encode()
        else:
            for item in value:
                yield from _chunks(item)
    elif isinstance(value, Mapping):
        yield from _chunks([(key, value[key]) for key in sorted(value, key=str)])
    elif not dataclasses.is_dataclass(value):
        yield f"{value!a},".encode()
    elif value in FILES_OF_PARTS:  # a tensor file never changes, so its name stands for its content
        yield FILES_OF_PARTS[value].path.name.encode()
    else:
        yield from _chunks([NAMES.get(type(value)), given_fields(value)])
