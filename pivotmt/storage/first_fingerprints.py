"""The hash that release 0.1.0 gave a model and its settings, which the ledgers of its translated folders hold."""

import dataclasses
import hashlib
from collections.abc import Iterator
from typing import Any

from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.storage.fingerprints import given_fields
from pivotmt.storage.reading import SavedInstance, read_verbatim
from pivotmt.storage.registry import NAMES
from pivotmt.storage.tensor_files import AS_SAVED

# That release hashed class names. Each was its stored name in camel case, but for these.
_CLASS_NAMES = {
    "alignment-templates": "Templates",
    "bilingual-lm-feature": "BilingualLMFeature",
    "class-lm-feature": "ClassLMFeature",
    "factor-expansion": "Expansion",
    "factor-step": "Step",
    "factored-side": "Side",
    "nbest": "NBest",
    "spelling-variants": "Variants",
    "word-guesser": "Guesser",
}
_ALSO_HASHED = {"marked_words", "record", "reranker", "splitter", "templates", "unknown_words"}
_UNKNOWN_THEN = {"forms", "longest_part"}  # the case of a glossary's terms, and a limit that the preset best lifts


def first_fingerprint(*values: Any) -> bytes | None:
    """0.1.0's hash of the values, or None if a model's folder has changed since it was loaded."""
    found = hashlib.sha256()
    try:
        for chunk in _chunks(values, in_file=False):
            found.update(chunk)
    except InputError:
        return None
    return found.digest()


def _as_saved(value: Any) -> SavedInstance:
    if value in AS_SAVED:
        return read_verbatim(AS_SAVED[value])
    kept = (given_fields(value).keys() | _ALSO_HASHED) - _UNKNOWN_THEN
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.name in kept}
    return SavedInstance(NAMES.get(type(value), "beam"), "", fields)  # the one setting that is a dataclass


def _chunks(value: Any, in_file: bool) -> Iterator[Any]:
    if isinstance(value, Tensor):
        yield f"{value.dtype}{tuple(value.shape)}".encode()
        if not in_file:
            yield value.detach().contiguous().view(-1).cpu().numpy().data
    elif dataclasses.is_dataclass(value):
        own = value if isinstance(value, SavedInstance) else _as_saved(value)
        yield f"{_CLASS_NAMES.get(own.name) or own.name.title().replace('-', '')}:{own.file}".encode()
        yield from _chunks(list(own.fields.values()), in_file or bool(own.file))
    elif isinstance(value, dict):
        yield from _chunks(list(value.items()), in_file)
    elif isinstance(value, list | tuple) and not all(isinstance(item, str) for item in value):
        yield f"[{len(value)}".encode()
        for item in value:
            yield from _chunks(item, in_file)
    else:
        yield f"{value!a},".encode()
