"""How well two codes of languages, such as FR-ca and fra, fit each other."""

import functools
import re

_ALIASES = {"no": "nb", "nor": "nb"}  # beside CLDR's
_BY_ALIAS = 2  # the most that two codes score if they spell the language differently


def _written(code: str) -> list[str]:
    return re.split(r"[-_@]", code.strip().lower())


@functools.lru_cache(maxsize=4096)  # a server passes on whatever codes its clients send
def subtags(code: str) -> tuple[str, ...]:
    """A code's parts in lower case, with CLDR's name for its language: prs gives fa and af."""
    from babel.core import get_global

    first, *rest = _written(code)
    language, *implied = _written(_ALIASES.get(first) or get_global("language_aliases").get(first, first))
    return (language, *(rest or implied))


def closeness(label: str, code: str) -> int:
    """4 for the same code, and 3 if one only adds a region or a script; 2 and 1 for these through an alias; else 0."""
    is_literal = _written(label)[0] == _written(code)[0]
    one, other = map(_written if is_literal else subtags, (label, code))
    if any(left != right for left, right in zip(one, other, strict=False)):
        return 0
    return 1 + (one == other) + _BY_ALIAS * is_literal


def is_alias(label: str, code: str) -> bool:
    return 0 < closeness(label, code) <= _BY_ALIAS
