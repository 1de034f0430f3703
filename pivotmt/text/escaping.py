"""Words as Moses spells them in its files, where `|`, brackets and XML's characters are reserved."""

import re

_ENTITIES = {"&": "amp", "|": "#124", "<": "lt", ">": "gt", "'": "apos", '"': "quot", "[": "#91", "]": "#93"}
_ESCAPES = str.maketrans({character: f"&{name};" for character, name in _ENTITIES.items()})
# Older versions of Moses wrote the last three.
_CHARACTERS = {name: character for character, name in _ENTITIES.items()} | {"bar": "|", "bra": "[", "ket": "]"}
_ENTITY = re.compile(f"&({'|'.join(_CHARACTERS)});")


def escape(word: str) -> str:
    return word.translate(_ESCAPES)


def unescape(word: str) -> str:
    return _ENTITY.sub(lambda entity: _CHARACTERS[entity[1]], word) if "&" in word else word
