"""How an imported system's text was tokenised and cased, as far as its phrase table shows."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from pivotmt.phrases import PhraseTable
from pivotmt.systems.phrase.moses_text import MosesTokenizer
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.tensors.segments import segment_sum
from pivotmt.text.apostrophes import Apostrophes
from pivotmt.text.patterns import CONTINUATION, INNER_HYPHEN, capitalize, lower
from pivotmt.text.restorer import Restorer
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings
from pivotmt.text.vocabulary import SPECIAL_WORDS, Vocabulary

logger = logging.getLogger(__name__)

_RARE_SHARE = 0.01  # of a vocabulary's words; fewer than this are strays, not a convention
_COMMON_WORDS = 200


def infer_processing(table: PhraseTable, target_lines: Sequence[str], settings: TokenizerSettings) -> TextProcessing:
    """The text processing that a table shows. `target_lines` are raw text for case and spacing, and may be none."""
    if settings.method == "whitespace":
        return TextProcessing(Tokenizer.whitespace(), Tokenizer.whitespace(), Restorer(None))
    last_words = table.sources.keys[1:] & 0xFFFFFFFF
    source_counts = segment_sum(table.offsets[1:].diff(), last_words, len(table.source_vocabulary))
    target_counts = torch.bincount(table.targets[:].reshape(-1), minlength=len(table.target_vocabulary))
    source = _tokenizer(_counted(table.source_vocabulary, source_counts), settings)
    target = _tokenizer(_counted(table.target_vocabulary, target_counts), settings)
    return TextProcessing(source, target, Restorer.learn(target_lines or _plain_text(target), target, table.device))


def _counted(vocabulary: Vocabulary, counts: Tensor) -> Counter[str]:
    return Counter(dict(list(zip(vocabulary.words, counts.tolist(), strict=True))[len(SPECIAL_WORDS) :]))


def _tokenizer(counts: Counter[str], settings: TokenizerSettings) -> MosesTokenizer:
    words = [word for word, _ in counts.most_common()]
    rare = _RARE_SHARE * len(words)
    if sum(word.endswith("@@") or word.startswith(("▁", CONTINUATION)) for word in words) > rare:
        logger.warning("the system works on subword pieces, so cut its input yourself and give --tokenized")
    learned = Tokenizer.learn(words, dataclasses.replace(settings, method="words"))
    habits: dict[str, Any] = {
        "apostrophes": _apostrophes(counts),
        "split_hyphens": INNER_HYPHEN in counts,
        "hanging_hyphens": any(word[-1] == "-" and word[:-1].isalpha() for word in words),
    }
    fields = {field.name: getattr(learned, field.name) for field in dataclasses.fields(learned)} | habits
    return MosesTokenizer(**fields, words=words, cased=sum(word != word.lower() for word in words) > rare)


def _apostrophes(counts: Counter[str]) -> Apostrophes:
    """The apostrophe's habit in these words. Moses writes l' homme in French, and commission 's in English."""
    clitics = {
        "inner": [word for word in counts if "'" in word.strip("'")],
        "elision": [word for word in counts if word[-1] == "'" and word[:-1].isalpha()],
        "suffix": [word for word in counts if word[0] == "'" and word[1:].isalpha()],
    }
    habit = max(clitics, key=lambda habit: sum(counts[word] for word in clitics[habit]))
    bound = {word.strip("'").lower() for word in clitics[habit] if counts[word] > counts[word.strip("'")]}
    return Apostrophes(habit, [] if habit == "inner" else sorted(bound))


def _plain_text(tokenizer: MosesTokenizer) -> list[str]:
    """A text that teaches only that lines start with a capital, and that common words keep their own case."""
    words = [lower(word, tokenizer.dotless) for word in tokenizer.words if word.isalpha()][:_COMMON_WORDS] or ["a"]
    gap = " " * tokenizer.spaced
    return [gap.join([capitalize(words[0], tokenizer.dotless), *words])]
