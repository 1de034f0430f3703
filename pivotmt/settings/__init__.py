"""Defaults from conf/, as plain values and as typed dataclasses.

Experiments compose the same files with Hydra. Tools and the Python interface read them here, which starts faster.
"""

import dataclasses
import functools
import math
import types
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import yaml

from pivotmt.errors import InputError

Settings = TypeVar("Settings")
Config = dict[str, Any]

_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ inside the package; a checkout holds it beside the package.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@functools.cache
def _read(path: Path) -> Config:
    return yaml.load(path.read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def group_config(group: str, choice: str) -> Config:
    """One file of a config group, on top of the files that its `defaults` list names."""
    if choice not in choices(group):
        raise InputError(f"there is no {group} '{choice}'; choose from {', '.join(choices(group))}")
    own = dict(_read(CONF / group / f"{choice}.yaml"))
    merged: Config = {}
    for parent in own.pop("defaults", []):
        if parent != "_self_":
            merged |= group_config(group, parent)
    return merged | own


def load_config(overrides: Mapping[str, Any] | None = None) -> Config:
    """The default config with overrides such as {"aligner": "ibm2", "lm.order": 3}, which beat a "preset"."""
    config = dict(_read(CONF / "config.yaml"))
    groups = {
        group: choice
        for entry in config.pop("defaults")
        if isinstance(entry, dict)
        for group, choice in entry.items()
        if choice is not None and group.isidentifier()
    }
    overrides = dict(overrides or {})
    preset = group_config("preset", str(overrides.pop("preset", "default")))
    overrides = {f"{group}.{name}": value for group, own in preset.items() for name, value in own.items()} | overrides
    config |= {group: group_config(group, str(overrides.get(group, choice))) for group, choice in groups.items()}
    for key, value in overrides.items():
        if key in groups:
            continue
        group, _, name = key.rpartition(".")
        section = config[group] if group in groups else config
        if name not in section or (group and group not in groups):
            top_level = [f"{name}.*" if name in groups else name for name in ("preset", *config)]
            known = [f"{group}.{name}" for name in section] if group in groups else top_level
            raise InputError(f"there is no setting '{key}'; choose from {', '.join(known)}")
        section[name] = value
    return config


def parse_overrides(assignments: Iterable[str]) -> Config:
    """KEY=VALUE strings as overrides. Values stay text until `build` knows their type."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"'{assignment}' is not a setting; write KEY=VALUE, as in lm.order=4")
        overrides[key] = value
    return overrides


def build(kind: type[Settings], values: Mapping[str, Any], group: str = "") -> Settings:
    """A settings dataclass from config values, each checked against its field's type. Other keys are ignored."""
    hints = typing.get_type_hints(kind)
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: _convert(hints[name], values[name], f"{group}.{name}".lstrip(".")) for name in names})


def group_settings(kind: type[Settings], group: str, choice: str | None = None, **changes: Any) -> Settings:
    """One group's settings, as in `group_settings(Beam, "decoder", "fast", table_limit=5)`."""
    overrides = {f"{group}.{name}": value for name, value in changes.items()} | ({group: choice} if choice else {})
    return build(kind, load_config(overrides)[group], group)


def require(condition: bool, key: str, value: Any, expected: str) -> None:
    if not condition:
        raise InputError(f"{key} must be {expected}, not {value!r}")


def _convert(hint: Any, value: Any, key: str) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return None if value in (None, "null") else _convert(arguments[0], value, key)
    if origin is Literal:
        require(value in arguments, key, value, "one of " + ", ".join(arguments))
        return value
    if origin is tuple:
        items = value.strip("[]").replace(",", " ").split() if isinstance(value, str) else value
        require(isinstance(items, list | tuple), key, value, "a list")
        return tuple(_convert(arguments[0], item, key) for item in items)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return build(hint, value, key)
    if hint is bool:
        require(str(value).lower() in ("true", "false"), key, value, "true or false")
        return str(value).lower() == "true"
    try:
        converted = hint(str(value))
    except ValueError:
        converted = math.nan
    valid = not isinstance(converted, float) or math.isfinite(converted)
    require(valid, key, value, "a whole number" if hint is int else "a number")
    return converted
