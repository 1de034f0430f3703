"""How well two codes of languages, such as FR-ca and fra, fit each other."""

import functools
import re
from collections.abc import Iterable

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
    """How well two codes fit: 4 if equal, 3 if one adds a region or a script, 2 and 1 through an alias, or else 0."""
    is_literal = _written(label)[0] == _written(code)[0]
    one, other = map(_written if is_literal else subtags, (label, code))
    if any(left != right for left, right in zip(one, other, strict=False)):
        return 0
    return 1 + (one == other) + _BY_ALIAS * is_literal


def is_alias(label: str, code: str) -> bool:
    return 0 < closeness(label, code) <= _BY_ALIAS


def nearest(labels: Iterable[str], code: str) -> str | None:
    """The label of the code's language that fits it best, in any region but no other script: zh-TW gives zho_Hant."""
    from babel.core import get_global

    def parts(name: str) -> tuple[str, set[str], set[str]]:
        first, *rest = _written(name)
        language, *implied = subtags(first)
        scripts = {part for part in rest or implied if len(part) == 4}
        return language, scripts, {part for part in rest + implied if len(part) != 4}

    language, scripts, regions = parts(code)
    likely = get_global("likely_subtags")
    keys = [*(f"{language}_{region.upper()}" for region in sorted(regions)), language]
    usual = scripts or next((parts(likely[key])[1] for key in keys if key in likely), set())
    fits = {}
    for label in labels:
        own_language, own_scripts, own_regions = parts(label)
        if own_language == language and not (scripts and own_scripts - scripts):
            is_spelled_alike = label.startswith(_written(code)[0])
            fits[label] = (
                closeness(label, code) == 4,
                own_scripts <= usual,
                -len(own_regions ^ regions),
                is_spelled_alike,
            )
    return max(fits, key=fits.__getitem__, default=None)
