"""The classes that a model folder may hold."""

from collections.abc import Callable
from typing import TypeVar

Stored = TypeVar("Stored")

CLASSES: dict[str, type] = {}
NAMES: dict[type, str] = {}
PARTS: set[type] = set()


def stored(name: str, *, part: bool = False) -> Callable[[type[Stored]], type[Stored]]:
    """Mark a frozen dataclass as saveable. Its name, its field names and their meanings are part of the format.

    Fields may hold tensors, JSON values, other stored classes, and lists, tuples and dicts of those.
    A field that is added after a release needs a default, under which earlier models behave as they did.
    A `part` gets a tensor file of its own, which models that share the part share as a hard link.
    """

    def register(kind: type[Stored]) -> type[Stored]:
        CLASSES[name], NAMES[kind] = kind, name
        if part:
            PARTS.add(kind)
        return kind

    return register
