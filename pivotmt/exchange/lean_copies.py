"""Models without what their users would not want to pass on."""

import dataclasses
from typing import Any

from pivotmt.exchange.importing import ORIGIN
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.translator.contract import Translator


def lean(model: Translator) -> Translator:
    """A copy that translates alike, without its legs' corpora and links, or the paths of the files they came from."""
    return _stripped(model)


def _stripped(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_stripped, value))
    if isinstance(value, PhraseBased):
        return dataclasses.replace(value, corpus=None, record=_without_paths(value.record))
    if isinstance(value, Translator) and dataclasses.is_dataclass(value):
        fields = {field.name: _stripped(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return dataclasses.replace(value, **fields)
    return value


def _without_paths(facts: Any) -> Any:
    """A model that was made from others holds their records in its own."""
    if isinstance(facts, list | tuple):
        return type(facts)(map(_without_paths, facts))
    if not isinstance(facts, dict):
        return facts
    kept = {key: _without_paths(fact) for key, fact in facts.items() if key != ORIGIN}
    if "corpora" in kept:
        kept["corpora"] = [corpus | {"name": f"corpus {number}"} for number, corpus in enumerate(kept["corpora"], 1)]
    return kept
