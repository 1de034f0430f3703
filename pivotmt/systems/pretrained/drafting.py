"""Translates sentences with a network, and tries again in other ways where a draft fails a check."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pivotmt.systems.pretrained import cutting
from pivotmt.systems.pretrained.checking import Draft, Fault, checked
from pivotmt.systems.pretrained.cutting import Parts
from pivotmt.systems.pretrained.network import Network, Output, Pieces
from pivotmt.systems.pretrained.showing import Shown, with_unreadable_fixed
from pivotmt.text.text_side import TextSide
from pivotmt.translator.contract import Query
from pivotmt.translator.facts import final_text
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment

WIDEST_BEAM = 16
BEAM = 4  # of the preset best, and of a last try
_LONGEST_SENTENCE = 128  # subwords; networks are trained on few longer ones
_MOST_CUTS = 2  # of a sentence, one within another


@dataclass(frozen=True, eq=False)
class Drafter:
    network: Network
    languages: tuple[str, str]

    def pieces(self, text: str) -> Pieces:
        return self.network.pieces([text], self.languages[0])[0]

    def lists(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        """Each segment's translations, with their fixed spans and their links."""
        guarded = [with_unreadable_fixed(segment, self.pieces) for segment in segments]
        parts = [cutting.sentences(segment, self._is_too_long) for segment in guarded]
        wants_links = query.links or query.confidence or query.explain or any(own.paired for own in segments)
        query = dataclasses.replace(
            query, links=wants_links, typed=query.typed * (query.typed_language == self.languages[1])
        )
        lists = self._joined(parts, functools.partial(self._sentences, n=n, query=query, cuts=_MOST_CUTS))
        return [
            [_with_unreadable_listed(each, segment, whole) for each in found]
            for found, segment, whole in zip(lists, segments, guarded, strict=True)
        ]

    def _is_too_long(self, text: str) -> bool:
        longest = min(_LONGEST_SENTENCE, self.network.longest // 2)  # codes may lengthen it
        return len(text) > 20 * longest or (len(text) > longest // 2 and len(self.pieces(text).tokens) > longest)

    def _joined(
        self, wholes: Sequence[Parts], translate: Callable[[list[Segment]], list[list[Translation]]]
    ) -> list[list[Translation]]:
        sentences = [own.segments for own in wholes]
        distinct = list(dict.fromkeys(itertools.chain(*sentences)))
        found = dict(zip(distinct, translate(distinct), strict=True))
        return [
            whole.joined([found[each] for each in own]) if own else [Translation("", 0.0, (), self.languages)]
            for whole, own in zip(wholes, sentences, strict=True)
        ]

    def _sentences(self, sentences: list[Segment], n: int, query: Query, cuts: int) -> list[list[Translation]]:
        beam = min(max(n, BEAM if query.beam.rerank else 1), WIDEST_BEAM)
        shown = [self._shown(sentence) for sentence in sentences]
        lists = self._drafts(shown, n=min(n, beam), beam=beam, attention=query.links)
        if query.beam.guards:
            self._retry(sentences, lists)
        found = [[each.translation for each in own if each.badness == own[0].badness][:n] for own in lists]
        clauses = {
            row: parts
            for row, own in enumerate(lists)
            if cuts and query.beam.guards and own[0].faults and (parts := cutting.clauses(sentences[row]))
        }
        if clauses:
            again = functools.partial(self._sentences, n=n, query=query, cuts=cuts - 1)
            for row, own in zip(clauses, self._joined(list(clauses.values()), again), strict=True):
                found[row] = found[row] if own[0].failed else own
        return found

    def _retry(self, sentences: list[Segment], lists: list[list[Draft]]) -> None:
        """Replace the lists whose best draft has a fault: first with codes for what was lost, and then with a beam."""
        hidden: dict[int, set[int]] = {row: set() for row in range(len(lists))}
        for beam in (1, BEAM):
            rows = [row for row, own in enumerate(lists) if own[0].faults and (beam > 1 or own[0].lost)]
            for row in rows:
                hidden[row].update(lists[row][0].lost)
            for is_loop in (False, True):
                own = [row for row in rows if (Fault.LOOP in lists[row][0].faults) == is_loop]
                shown = [self._shown(sentences[row], hidden[row]) for row in own]
                again = self._drafts(shown, n=beam, beam=beam, attention=True, no_repeat=4 * is_loop)
                for row, drafts in zip(own, again, strict=True):
                    if drafts[0].badness <= lists[row][0].badness:
                        lists[row] = drafts
                rows = [row for row in rows if row not in set(own)]

    def _shown(self, sentence: Segment, hidden: Collection[int] = ()) -> Shown:
        texts = [sentence.text[span.start : span.end] for span in sentence.fixed]
        written = [
            final_text(span, text, self.languages[1], TextSide.unknown()) or text
            for span, text in zip(sentence.fixed, texts, strict=True)
        ]
        return Shown(sentence, written, self.pieces, hidden)

    def _drafts(self, shown: list[Shown], **options: Any) -> list[list[Draft]]:
        """Each sentence's drafts, those with the mildest faults first. One without a word to translate is copied."""
        rows = [row for row, own in enumerate(shown) if any(map(str.isalpha, own.free_text))]
        pieces = [shown[row].pieces for row in rows]
        made = dict(
            zip(
                rows, self.network.generate(pieces, self.languages, scores=True, **options) if rows else (), strict=True
            )
        )
        return [
            sorted(
                (checked(own, output, self.languages) for output in made.get(row) or [_copy(own)]),
                key=lambda draft: (draft.badness, -draft.translation.score * (options["n"] > 1)),
            )
            for row, own in enumerate(shown)
        ]

    def scores(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        longest = self.network.longest
        pieces = [Pieces(*(own[:longest] for own in each)) for each in self.network.pieces(sources, self.languages[0])]
        return [sum(own) for _, own in self.network.log_probabilities(pieces, list(targets), self.languages)]


def _copy(shown: Shown) -> Output:
    return Output(shown.text, shown.pieces.places, 0.0, True, None)


def _with_unreadable_listed(found: Translation, segment: Segment, guarded: Segment) -> Translation:
    """A translation with only the segment's own fixed spans. The words of the others are unknown, and were copied."""
    own = len(segment.fixed)
    if len(found.fixed) == own:
        return found
    texts = (segment.text[span.start : span.end] for span in guarded.fixed[own:])
    words = tuple(dict.fromkeys(word for text in texts for word in text.split() if any(map(str.isalpha, word))))
    return dataclasses.replace(found, fixed=found.fixed[:own], unknown=words, copied=words)
