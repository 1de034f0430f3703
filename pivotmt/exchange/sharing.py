"""Models without what their users would not want to pass on."""

import dataclasses
from typing import Any

from pivotmt.exchange.importing import ORIGIN
from pivotmt.systems.phrase_based import PhraseBased
from pivotmt.systems.translator import Translator


def lean(model: Translator) -> Translator:
    """A copy that translates alike, without its legs' corpora and links, or the paths of the files they came from."""
    return _stripped(model)


def _stripped(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_stripped, value))
    if isinstance(value, PhraseBased):
        record = {key: fact for key, fact in value.record.items() if key != ORIGIN}
        if "corpora" in record:
            record["corpora"] = [corpus | {"name": f"corpus {n}"} for n, corpus in enumerate(record["corpora"], 1)]
        return dataclasses.replace(value, corpus=None, record=record)
    if isinstance(value, Translator) and dataclasses.is_dataclass(value):
        fields = {field.name: _stripped(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return dataclasses.replace(value, **fields)
    return value
