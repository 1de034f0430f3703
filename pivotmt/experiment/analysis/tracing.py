"""Following each source word through a translation's hops, along their links."""

import bisect
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch

from pivotmt.text.places import sizes_of, token_places
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.translator.contract import Translator
from pivotmt.translator.results import Hop, Translation

EXAMPLES = 8


class Trace(NamedTuple):
    images: tuple[tuple[str, ...], ...]  # the words that it has become after each hop
    stopped: int | None  # the first hop, from 0, that could only copy it


Traces = list[dict[str, Trace]]  # for each sentence, its distinct words


def is_word(token: str) -> bool:
    return token.isalpha() or any(map(str.isalpha, token))


class _Line(NamedTuple):
    tokens: list[str]
    starts: list[int]

    def token_at(self, place: int) -> str:
        return self.tokens[bisect.bisect_right(self.starts, place) - 1]


def _tokenized(lines: Sequence[str], tokenizer: Tokenizer, device: torch.device) -> list[_Line]:
    cased = tokenizer.split(lines, device)
    places = token_places(lines, sizes_of(cased.written_forms, cased.sentences), tokenizer.normalized)  # [tokens, 2]
    return list(map(_Line, tokenizer.lowercase(cased).tokens(), cased.sentences.with_values(places[:, 0]).tolist()))


def _images(hop: Hop, source: _Line, target: _Line) -> dict[str, list[str]]:
    """The output words that each input word is linked to."""
    images: dict[str, list[str]] = {token: [] for token in source.tokens if is_word(token)}
    for link in hop.links:
        if (word := source.token_at(link.source_start)) in images and is_word(image := target.token_at(link.start)):
            images[word].append(image)
    return images


def _follow(word: str, steps: Sequence[dict[str, list[str]]], copied: Sequence[set[str]]) -> Trace:
    images: list[tuple[str, ...]] = [(word,)]
    stopped = None
    for number, (step, copies) in enumerate(zip(steps, copied, strict=True)):
        images.append(tuple(dict.fromkeys(new for old in images[-1] for new in step.get(old, ()))))
        if stopped is None and images[-1] and copies.issuperset(images[-1]):
            stopped = number
    return Trace(tuple(images[1:]), stopped)


def trace(legs: Sequence[Translator], lines: Sequence[str], translations: Sequence[Translation]) -> Traces:
    """The words of the lines, followed through what `explain` gave for them along these legs."""
    sources, by_hop = _tokenized(lines, legs[0].reads.tokenizer, legs[0].device), []
    for number, leg in enumerate(legs):
        hops = [each.hops[number] for each in translations]
        targets = _tokenized([hop.text for hop in hops], leg.writes.tokenizer, leg.device)
        by_hop.append(list(map(_images, hops, sources, targets)))
        sources = targets
    traces = []
    for translation, *steps in zip(translations, *by_hop, strict=True):
        copied = [{phrase.target for phrase in hop.phrases if phrase.unknown} for hop in translation.hops]
        traces.append({word: _follow(word, steps, copied) for word in steps[0]})
    return traces


def steps_of(word: str, trace: Trace) -> list[str]:
    return [word, *map(" ".join, trace.images)]


def commonest(examples: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first example of each of the words that have most."""
    by_word: dict[str, list[dict[str, Any]]] = {}
    for example in examples:
        by_word.setdefault(example["steps"][0], []).append(example)
    return [own[0] | {"times": len(own)} for own in sorted(by_word.values(), key=lambda own: -len(own))[:EXAMPLES]]
