"""The demo's data: translated interface messages, read from the installed gramps package."""

import gettext
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from pivotmt.errors import InputError, missing_extra
from pivotmt.experiment.data.arranging import fresh_rows
from pivotmt.experiment.data.texts import Data, NamedText, language_of
from pivotmt.experiment.plan import Plan, pair_name
from pivotmt.settings import build, require

NOTE = (
    "The demo's sentences are short interface messages, so BLEU on them flatters. "
    "It shows that everything works, not how well running text is translated."
)

Message = dict[str, str]  # its text in each language


@dataclass(frozen=True)
class DemoSettings:
    dev_size: int
    test_size: int
    min_words: int

    def __post_init__(self) -> None:
        for name in ("dev_size", "test_size"):
            require(1 <= getattr(self, name) <= 1000, f"data.{name}", getattr(self, name), "from 1 to 1000")


def _catalogue_files() -> dict[str, Path]:
    try:
        files = metadata.files("gramps") or []
    except metadata.PackageNotFoundError:
        raise missing_extra("the demo needs its data", "demo") from None
    return {file.parts[-3]: Path(str(file.locate())) for file in files if file.name == "gramps.mo"}


def _catalogue(language: str, files: Mapping[str, Path]) -> dict[Any, str]:
    if language not in files:
        raise InputError(f"the demo's data has no {language}; choose from en, {', '.join(sorted(files))}")
    with files[language].open("rb") as file:
        return gettext.GNUTranslations(file)._catalog  # type: ignore[attr-defined]  # gettext cannot list messages


def _messages(languages: Sequence[str]) -> list[Message]:
    """The messages that every language has, in an order that looks random, with no text repeated."""
    files = _catalogue_files()
    catalogues = {language: _catalogue(language, files) for language in languages if language != "en"}
    keys = set.intersection(*({key for key in catalogue if isinstance(key, str)} for catalogue in catalogues.values()))
    order = sorted(keys - {""}, key=lambda key: hashlib.sha256(key.encode()).digest())
    sides = {language: [catalogue[key] for key in order] for language, catalogue in catalogues.items()}
    sides["en"] = [key.rpartition("\x04")[2] for key in order]  # a key may begin with its context
    texts = [NamedText(code, code, [" ".join(line.split()) for line in lines]) for code, lines in sides.items()]
    return [{text.language: text.lines[row] for text in texts} for row in fresh_rows(texts, None, form=str.lower)]


def open_demo(config: Mapping[str, Any], plan: Plan) -> Data:
    """Dev and test sets, and a corpus for each leg. No two of them share a message."""
    settings, legs = build(DemoSettings, config, "data"), plan.legs or [plan.ends]
    languages = sorted({language for pair in legs for language in pair})
    messages = _messages(languages)
    long = [message for message in messages if len(message["en"].split()) >= settings.min_words]
    held = long[: settings.dev_size + settings.test_size]
    if len(held) < settings.dev_size + settings.test_size:
        raise InputError(f"only {len(held)} messages suit dev and test; lower data.dev_size or data.test_size")
    taken = {message["en"] for message in held}
    rest = [message for message in messages if message["en"] not in taken]
    sets = {"dev": held[: settings.dev_size], "test": held[settings.dev_size :]}
    texts = {f"{role}.{code}": [message[code] for message in part] for role, part in sets.items() for code in languages}
    for number, pair in enumerate(legs):
        part = rest[number :: len(legs)]
        texts |= {f"train.{pair_name(pair)}.{code}": [message[code] for message in part] for code in pair}
    return Data("the demo's data", texts, lambda name: NamedText(name, language_of(name), texts[name]))
