"""A hash of models, settings and data that changes with their content, and not with the code that holds it."""

import dataclasses
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from torch import Tensor

from pivotmt.storage.registry import NAMES
from pivotmt.storage.tensor_files import AS_SAVED

_LINES_AT_ONCE = 4096  # so that a corpus is never copied whole


def fingerprint(*values: Any) -> str:
    """A hash of tensors, plain values, and sequences, dicts and dataclasses of those.

    A model or a part that has been saved or loaded counts as its entry in the manifest, whatever upgrades have made of
    it. Any other dataclass counts as its stored name, if it has one, and its `given_fields`.
    """
    found = hashlib.sha256()
    for chunk in _chunks(values):
        found.update(chunk)
    return found.hexdigest()[:24]


def given_fields(value: Any) -> dict[str, Any]:
    """A dataclass's fields, without those that hold their defaults."""

    def is_given(field: dataclasses.Field[Any]) -> bool:
        default = field.default_factory() if callable(field.default_factory) else field.default
        own = getattr(value, field.name)
        return type(own) is not type(default) or fingerprint(own) != fingerprint(default)

    return {field.name: getattr(value, field.name) for field in filter(is_given, dataclasses.fields(value))}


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
    elif value in AS_SAVED:  # a tensor file never changes, so its name stands for its content
        yield json.dumps(AS_SAVED[value].node).encode()
    else:
        yield from _chunks([NAMES.get(type(value)), given_fields(value)])
