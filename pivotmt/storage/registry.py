"""The classes that a model folder may hold, by their stored names."""

import functools
import importlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

Stored = TypeVar("Stored")
Upgrade = Callable[[dict[str, Any]], dict[str, Any]]  # from one version's fields to the next one's

CLASSES: dict[str, type] = {}  # those imported so far; `class_named` finds the others
NAMES: dict[type, str] = {}
PARTS: set[type] = set()
PRIVATE: dict[type, str] = {}  # what a model cannot do without each
UPGRADES: dict[type, Sequence[Upgrade]] = {}  # their number is the class's version
SELDOM_USED: dict[type, Sequence[str]] = {}  # the names of those fields

_PACKAGE = Path(__file__).parents[1]
_DECORATOR = re.compile(rb'\n@(?:storage\.)?stored\(\s*"([^"]+)"')


class Deferred(functools.partial[Any]):
    """In place of a field's value, the call that makes it."""


class _MadeOnFirstUse:
    """A field that may be given a `Deferred`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __set__(self, instance: Any, value: Any) -> None:
        vars(instance)[self.name] = value

    def __get__(self, instance: Any, _: type) -> Any:
        if instance is None:
            return self
        if isinstance(value := vars(instance)[self.name], Deferred):
            value = vars(instance)[self.name] = value()
        return value


def stored(
    name: str,
    *,
    part: bool = False,
    private: str = "",
    upgrades: Sequence[Upgrade] = (),
    seldom_used: Sequence[str] = (),
) -> Callable[[type[Stored]], type[Stored]]:
    """Mark a frozen dataclass as saveable. Its name, its field names and their meanings are part of the format.

    Fields may hold tensors, JSON values, other stored classes, and lists, tuples and dicts of those.
    A field that is added after a release needs a default, under which earlier models behave as they did.
    To drop, rename or re-encode one, append to `upgrades`: a saved instance goes through those that came after it.
    A `part` gets a tensor file of its own, which models that share the part share as a hard link.
    A `private` class holds the user's text. It is a part that lies, with all that it holds, in the private subfolder,
    and loads as None where that is gone. The value says what the model then cannot do, as in "learn from edits".
    The fields that are `seldom_used` are saved compressed, and unpacked when they are first used. They hold no part.
    """

    def register(kind: type[Stored]) -> type[Stored]:
        if repr(CLASSES.get(name, kind)) != repr(kind):  # a notebook may define the same class again
            raise TypeError(f"{CLASSES[name]} and {kind} are both stored as '{name}'")
        CLASSES[name], NAMES[kind], UPGRADES[kind] = kind, name, upgrades
        SELDOM_USED[kind] = seldom_used
        for field in seldom_used:
            setattr(kind, field, _MadeOnFirstUse(field))
        if private:
            PRIVATE[kind] = private
        if part or private:
            PARTS.add(kind)
        return kind

    return register


def class_named(name: str) -> type | None:
    """The class that is stored under a name. The name only picks among pivotmt's own modules, and is never imported."""
    if name not in CLASSES:
        for module in homes().get(name, ()):
            importlib.import_module(f"pivotmt.{module}")
    return CLASSES.get(name)


@functools.cache
def homes() -> dict[str, list[str]]:
    """The modules that declare each stored name, found in the package's sources without importing them."""
    found: dict[str, list[str]] = {}
    for path in _PACKAGE.rglob("*.py"):
        for name in _DECORATOR.findall(path.read_bytes()):
            module = ".".join(path.relative_to(_PACKAGE).with_suffix("").parts).removesuffix(".__init__")
            found.setdefault(name.decode(), []).append(module)
    return found
