"""Follows each source word through a system's hops, along the links inside the phrases that the decoder used."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from torch import Tensor

from pivotmt.phrases import PhraseTable
from pivotmt.phrases.table import link_points
from pivotmt.tensors.segments import expand_ranges, take, where_true
from pivotmt.text.vocabulary import Text
from pivotmt.translator.results import Hop, Phrase, Translation

PHRASES_AT_ONCE = 2000
EXAMPLES = 8


class Trace(NamedTuple):
    images: tuple[tuple[str, ...], ...]  # the words that it has become after each hop
    stopped: int | None  # the first hop, from 0, that could only copy it


Traces = list[dict[str, Trace]]  # for each sentence, its distinct words


def is_word(token: str) -> bool:
    return any(map(str.isalpha, token))


def options_of(table: PhraseTable, phrases: Sequence[str]) -> tuple[Tensor, Tensor]:
    """The table's pairs for some source phrases, as [options] the phrase's number and [options] the pair's row."""
    sources = Text.from_tokens([phrase.split() for phrase in phrases], table.device)
    return expand_ranges(*table.row_ranges(sources.in_vocabulary(table.source_vocabulary)))


def _links(table: PhraseTable, phrases: Sequence[Phrase]) -> dict[Phrase, int]:
    """The link bits of those phrases that the table has."""
    owner, rows = options_of(table, [phrase.source for phrase in phrases])
    targets = Text.from_tokens([phrase.target.split() for phrase in phrases], table.device)
    wanted = targets.in_vocabulary(table.target_vocabulary).padded(0, table.targets.shape[1])  # [N, W]
    same = where_true((take(table.targets, rows) == take(wanted, owner)).all(1))
    bits = take(table.links, take(rows, same)).tolist()
    return dict(zip(map(phrases.__getitem__, take(owner, same).tolist()), bits, strict=True))


def _linked_words(table: PhraseTable, hops: Sequence[Hop]) -> list[dict[str, list[str]]]:
    """For each sentence, the output words that each input word is linked to."""
    used = list(dict.fromkeys(phrase for hop in hops for phrase in hop.phrases))
    known = [phrase for phrase in used if not phrase.unknown]
    bits: dict[Phrase, int] = {}
    for start in range(0, len(known), PHRASES_AT_ONCE):
        bits |= _links(table, known[start : start + PHRASES_AT_ONCE])

    def linked(phrase: Phrase) -> list[tuple[str, list[str]]]:
        source, target = phrase.source.split(), phrase.target.split()
        points = [(0, 0)] if phrase.unknown else link_points(bits.get(phrase, 0))
        return [
            (word, [target[j] for i, j in points if i == place and is_word(target[j])])
            for place, word in enumerate(source)
            if is_word(word)
        ]

    of_phrase = {phrase: linked(phrase) for phrase in used}
    sentences: list[dict[str, list[str]]] = [defaultdict(list) for _ in hops]
    for images, hop in zip(sentences, hops, strict=True):
        for phrase in hop.phrases:
            for word, image in of_phrase[phrase]:
                images[word] += image
    return sentences


def _follow(word: str, steps: Sequence[dict[str, list[str]]], copied: Sequence[set[str]]) -> Trace:
    images: list[tuple[str, ...]] = [(word,)]
    stopped = None
    for number, (step, unknown) in enumerate(zip(steps, copied, strict=True)):
        if stopped is None and images[-1] and unknown.issuperset(images[-1]):
            stopped = number
        images.append(tuple(dict.fromkeys(new for old in images[-1] for new in step.get(old, ()))))
    return Trace(tuple(images[1:]), stopped)


def trace(tables: Sequence[PhraseTable], translations: Sequence[Translation]) -> Traces:
    """`tables` are those of the translations' hops."""
    by_hop = [_linked_words(table, [each.hops[hop] for each in translations]) for hop, table in enumerate(tables)]
    traces = []
    for translation, *steps in zip(translations, *by_hop, strict=True):
        copied = [{phrase.source for phrase in hop.phrases if phrase.unknown} for hop in translation.hops]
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
