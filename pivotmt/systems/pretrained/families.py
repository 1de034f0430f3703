"""The families of pretrained models: which languages a model has, and how it is told which to read and write."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pivotmt.errors import InputError
from pivotmt.storage import stored
from pivotmt.text.language_codes import nearest

_T5_LANGUAGES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}  # all that its vocabulary spells
# The usual codes for those that CLDR does not connect: M2M-100's Northern Sotho, and NLLB's Pashto and Fula.
_ALSO = {"ns": "nso", "pbt_Arab": "ps_Arab", "fuv_Latn": "ff_Latn"}
_MARKS = {
    "Marian": r">>([\w-]+)<<",
    "NLLB": r"([a-z]{3}_[A-Z][a-z]{3})",
    "M2M-100": r"__([a-z]{2,3})__",
    "MADLAD-400": r"<2([a-z]{2,3}(?:[_-]\w+)*)>",
}
_NOT_TEXT = re.compile("|".join([r"</?s>|<(unk|pad|mask|extra_id_\d+|2[\w-]+)>|madeupword\d+", *_MARKS.values()]))


@stored("pretrained-family")
@dataclass(frozen=True)
class Family:
    """A model's languages and prompts. In the patterns, {source} and {target} stand for its words for the languages."""

    name: str
    sources: dict[str, str]  # the model's word for each language's code
    targets: dict[str, str]
    prompt: str = ""  # text before the source, cut into subwords like any other
    source_mark: str = ""  # one token before the source
    target_mark: str = ""  # one token that the output must start with

    def words(self, source: str, target: str) -> dict[str, str]:
        """The model's words for two languages, or an error that lists those that it has."""
        return {"source": _word(self.sources, source, "from"), "target": _word(self.targets, target, "into")}


def _word(words: Mapping[str, str], code: str, direction: str) -> str:
    if (label := nearest(words, code)) is None:
        raise InputError(f"the model does not translate {direction} '{code}'", f"it has {', '.join(sorted(words))}")
    return words[label]


def is_text(token: str) -> bool:
    """Whether a token of a vocabulary is no mark, language code or filler."""
    return not _NOT_TEXT.fullmatch(token)


class Description(NamedTuple):
    """What a model says about itself."""

    name: str
    config: Mapping[str, Any]  # config.json
    tokenizer: Mapping[str, Any]  # tokenizer_config.json
    card: str  # README.md
    tokens: Sequence[str]

    def marks(self, family: str) -> dict[str, str]:
        """The tokens that name languages in a family's way, by code."""
        found = filter(None, map(re.compile(_MARKS[family]).fullmatch, self.tokens))
        return {code: match[0] for match in found for code in (match[1], _ALSO.get(match[1], match[1]))}


def _marian(model: Description, source: str, target: str) -> Family:
    """A model with several target languages reads >>code<< first. None is told its source language."""

    def languages(side: str, given: str) -> dict[str, str]:
        listed = re.search(rf"(?im)^[*-] {side} language\(?s\)?: *(\w.*)", model.card)
        named = model.tokenizer.get(f"{side}_lang") or ""
        # A longer name may be a group's, such as mul or ROMANCE. Then we have only the user's word.
        codes = listed[1] if listed else named if re.fullmatch(r"[a-z]{2}(\+[a-z]{2})*", named) else given
        return dict.fromkeys(re.findall(r"[\w-]+", codes), "")

    targets = model.marks("Marian") or languages("target", target)
    return Family("Marian", languages("source", source), targets, source_mark="{target}")


def _m2m(model: Description, source: str, target: str) -> Family:
    """Each side starts with its language's token. NLLB differs from M2M-100 only in how it spells them."""
    name = max("M2M-100", "NLLB", key=lambda family: len(model.marks(family)))
    if not (marks := model.marks(name)):
        raise InputError("its vocabulary has no language codes of M2M-100 or NLLB")
    return Family(name, marks, marks, source_mark="{source}", target_mark="{target}")


def _t5(model: Description, source: str, target: str) -> Family:
    """The task is given in words, or for MADLAD-400 as <2code>."""
    if marks := model.marks("MADLAD-400"):
        return Family("MADLAD-400", marks, marks, prompt="{target}")
    if re.search(r"(?i)flan-t5", f"{model.name} {model.config.get('_name_or_path')}"):
        return Family("Flan-T5", _T5_LANGUAGES, _T5_LANGUAGES, prompt="translate {source} to {target}:")
    prompts: dict[str, dict[str, str]] = {}
    for task, params in (model.config.get("task_specific_params") or {}).items():
        if codes := re.fullmatch(r"translation_(\w+)_to_(\w+)", task):
            prompts.setdefault(codes[1], {})[codes[2]] = params.get("prefix", "").strip()
    if not prompts:
        example = '"task_specific_params": {"translation_en_to_de": {"prefix": "translate English to German: "}}'
        raise InputError("this T5 model names no translation task", f"if it has one, add to its config.json {example}")
    own = _word({code: code for code in prompts}, source, "from")
    return Family("T5", {own: ""}, prompts[own], prompt="{target}")


# By config.json's model_type. Each takes the languages that the user asks for.
FAMILIES: dict[str, Callable[[Description, str, str], Family]] = {"marian": _marian, "m2m_100": _m2m, "t5": _t5}
