"""A digest that changes whenever a model, or the way it is used, does."""

import dataclasses
import hashlib
from collections.abc import Iterator
from typing import Any

from torch import Tensor

from pivotmt import storage


def fingerprint(*values: Any) -> bytes:
    found = hashlib.sha256()
    for part in _parts(values, saved=False):
        found.update(part)
    return found.digest()


def _parts(value: Any, saved: bool) -> Iterator[Any]:
    """A tensor file never changes, so its name stands for the tensors that are `saved` in it."""
    if isinstance(value, Tensor):
        yield f"{value.dtype}{tuple(value.shape)}".encode()
        if not saved:
            yield value.detach().contiguous().view(-1).cpu().numpy().data
    elif dataclasses.is_dataclass(value):
        file = storage.file_of(value)
        yield f"{type(value).__name__}:{file.name if file else ''}".encode()
        yield from _parts([getattr(value, field.name) for field in dataclasses.fields(value)], saved or bool(file))
    elif isinstance(value, dict):
        yield from _parts(list(value.items()), saved)
    elif isinstance(value, list | tuple) and not all(isinstance(item, str) for item in value):
        yield f"[{len(value)}".encode()
        for item in value:
            yield from _parts(item, saved)
    else:
        yield f"{value!a},".encode()
