"""The families of pretrained models: which languages a model has, and how it is told which to read and write."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pivotmt.errors import InputError
from pivotmt.storage import stored
from pivotmt.text.language_codes import closeness


@stored("pretrained-family")
@dataclass(frozen=True)
class Family:
    """A model's languages and prompts. In the patterns, {source} and {target} stand for its words for the languages."""

    name: str
    sources: dict[str, str]  # the model's word for each language's code; empty if it does not say
    targets: dict[str, str]
    prompt: str = ""  # text before the source, cut into subwords like any other
    source_mark: str = ""  # one token before the source
    target_mark: str = ""  # one token that the output must start with

    def words(self, source: str, target: str) -> dict[str, str]:
        """The model's words for two languages, or an error that lists those that it has."""
        return {"source": _word(self.sources, source, "from"), "target": _word(self.targets, target, "into")}


def _word(words: Mapping[str, str], code: str, direction: str) -> str:
    if not words:
        return ""
    best = max(words, key=lambda label: closeness(label, code))
    if not closeness(best, code):
        raise InputError(f"the model does not translate {direction} '{code}'", f"it has {', '.join(sorted(words))}")
    return words[best]


def family_of(config: Mapping[str, Any], tokenizer: Mapping[str, Any], tokens: Sequence[str], name: str) -> Family:
    """The family of a model, from its config.json, its tokenizer_config.json, its vocabulary and its name."""
    tasks = config.get("task_specific_params") or {}
    sources, targets = {}, {}
    for task, params in tasks.items():
        if codes := re.fullmatch(r"translation_(\w+)_to_(\w+)", task):
            names = re.fullmatch(r"translate (.+) to (.+): ?", params["prefix"])
            assert names
            sources[codes[1]], targets[codes[2]] = names.groups()
    return Family("T5", sources, targets, prompt="translate {source} to {target}:")
