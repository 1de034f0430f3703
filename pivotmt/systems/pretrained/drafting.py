"""Translates sentences with a network, and tries again in other ways where a draft fails a check."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from pivotmt.systems.pretrained import cutting
from pivotmt.systems.pretrained.attention import word_links
from pivotmt.systems.pretrained.checking import Draft, Fault, checked
from pivotmt.systems.pretrained.confidence import rated
from pivotmt.systems.pretrained.cutting import Parts
from pivotmt.systems.pretrained.letters import MissingCapitals
from pivotmt.systems.pretrained.names import NameGuard, copied_names, follows_title
from pivotmt.systems.pretrained.network import Network, Output
from pivotmt.systems.pretrained.omissions import Omissions
from pivotmt.systems.pretrained.recasting import Recast
from pivotmt.systems.pretrained.showing import Shown, with_tokens_fixed, with_unreadable_fixed, words_with_lost_digits
from pivotmt.systems.pretrained.subwords import Pieces
from pivotmt.text.text_side import TextSide
from pivotmt.translator.contract import Query
from pivotmt.translator.facts import final_text, with_spans_added
from pivotmt.translator.quote_styles import with_quotes_of
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Fixed, Segment

WIDEST_BEAM = 16
BEAM = 4  # of the preset best, and of a last try
_LONGEST_SENTENCE = 128  # subwords; networks are trained on few longer ones
_LONGEST_REPEAT = 4  # subwords, in a sentence that has looped
_MOST_CUTS = 2  # of a sentence, one within another


@dataclass(frozen=True, eq=False)
class Drafter:
    network: Network
    languages: tuple[str, str]
    sure_words: dict[str, str]
    _cut: dict[str, Pieces] = field(default_factory=dict)  # a batch's subwords, which three steps ask for

    def lists(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        """Each segment's translations, with their fixed spans and their links."""
        is_unmarked = query.tokenized and query.beam.guards
        marked = [with_tokens_fixed(segment, self.languages[0]) for segment in segments] if is_unmarked else segments
        guarded = [with_unreadable_fixed(segment, self._pieces) for segment in marked]
        parts = [cutting.sentences(segment, self._is_too_long) for segment in guarded]
        wants_links = query.links or query.confidence or query.explain or any(own.paired for own in segments)
        is_steered = query.typed_language == self.languages[1] and all(len(own.places) == 1 for own in parts)
        query = dataclasses.replace(query, links=wants_links, typed=query.typed if is_steered else "")
        lists = self._joined(parts, functools.partial(self._recast, n=n, query=query))
        self._cut.clear()
        if not query.tokenized:
            lists = [[with_quotes_of(self.languages[1], each) for each in found] for found in lists]
        return [
            [_with_unreadable_listed(each, segment, whole.fixed[len(own.fixed) :]) for each in found]
            for found, segment, own, whole in zip(lists, segments, marked, guarded, strict=True)
        ]

    def _is_too_long(self, text: str) -> bool:
        longest = min(_LONGEST_SENTENCE, self.network.longest // 2)  # codes may lengthen it
        return len(text) > 20 * longest or (len(text) > longest // 2 and len(self._pieces(text).tokens) > longest)

    def _pieces(self, text: str) -> Pieces:
        return self._cut.get(text) or self._cut.setdefault(text, self.network.pieces(text))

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

    def _recast(self, sentences: list[Segment], n: int, query: Query) -> list[list[Translation]]:
        if query.tokenized or not query.beam.guards:
            return self._sentences(sentences, n, query, _MOST_CUTS)
        forms = list(map(Recast, sentences))
        if all(form.is_in_capitals for form in forms):
            query = dataclasses.replace(query, typed=query.typed.capitalize())
        lists = self._sentences([form.segment for form in forms], n, query, _MOST_CUTS)
        return [list(map(form.restored, found)) for form, found in zip(forms, lists, strict=True)]

    def _sentences(self, sentences: list[Segment], n: int, query: Query, cuts: int) -> list[list[Translation]]:
        beam = min(max(n, BEAM if query.beam.rerank else 1), WIDEST_BEAM)
        lists = self.drafts(list(map(self.shown, sentences)), query, beam)
        lists = _Retries(self, sentences, lists, query).mended() if query.beam.guards else lists
        faulty = [row for row, own in enumerate(lists) if own[0].faults and query.beam.guards]
        clauses = {row: parts for row in faulty if cuts and (parts := cutting.clauses(sentences[row]))}
        found = [
            [_finished(each.translation, sentence) for each in own[:n] if each.badness == own[0].badness]
            for sentence, own in zip(sentences, lists, strict=True)
        ]
        if clauses:
            again = functools.partial(self._sentences, n=n, query=dataclasses.replace(query, typed=""), cuts=cuts - 1)
            for row, own in zip(clauses, self._joined(list(clauses.values()), again), strict=True):
                found[row] = found[row] if own[0].failed else own
        return found

    @functools.cached_property
    def names(self) -> NameGuard:
        return NameGuard(self.network, self.languages)

    @functools.cached_property
    def _capitals(self) -> MissingCapitals:
        return MissingCapitals(self.network, self.languages)

    def shown(self, sentence: Segment, hidden: Collection[int] = ()) -> Shown:
        texts = ((span, sentence.text[span.start : span.end]) for span in sentence.fixed)
        written = [final_text(span, text, self.languages[1], TextSide.unknown()) or text for span, text in texts]
        return Shown(sentence, written, self._pieces, hidden)

    def drafts(
        self, shown: list[Shown], query: Query, beam: int, wary: bool = False, **limits: Any
    ) -> list[list[Draft]]:
        """Each sentence's drafts, those with the mildest faults first. One without a word to translate is copied."""
        rows = [row for row, own in enumerate(shown) if own.has_words]
        pieces = [shown[row].pieces for row in rows]
        typed = query.typed.rpartition(" ")[0]  # its last word may be half typed
        prefixes = [shown[row].as_shown(typed) for row in rows] if typed else None
        options = {"n": beam, "beam": beam, "prefixes": prefixes, **limits}
        made = self.network.generate(pieces, self.languages, scores=True, attention=True, **options) if rows else []
        by_row = dict(zip(rows, made, strict=True))
        pairs = [(row, output) for row, own in enumerate(shown) for output in by_row.get(row) or [_copy(own)]]
        given = [shown[row].pieces for row, _ in pairs]
        outputs = self._capitals.restored(given, [output for _, output in pairs])
        omissions = Omissions(self.network, self.languages, self.sure_words if query.beam.guards else {})
        omitted = omissions.found(list(zip(given, outputs, strict=True)), wary)
        texts = [output.text for output in outputs if query.confidence]
        scored = iter(self.network.log_probabilities(given, texts, self.languages) if texts else ())
        lists: list[list[Draft]] = [[] for _ in shown]
        for (row, _), output, (may_omit, doubts) in zip(pairs, outputs, omitted, strict=True):
            links = word_links(shown[row], output) if query.links else ()
            draft = Translation(output.text, output.score, (), self.languages, links=links, doubts=doubts)
            draft = rated(draft, *next(scored)) if texts else draft
            lists[row].append(checked(shown[row], output, draft)._replace(may_omit=may_omit))
        return [sorted(own, key=lambda draft: draft.badness) for own in lists]

    def scores(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        """Log-probabilities. A text that is too long is scored in parts, each against the same share of the other."""
        counts = [len(own.tokens) // (self.network.longest // 2) + 1 for own in map(self.network.pieces, sources)]
        given, made = (list(itertools.chain(*map(_shares, texts, counts))) for texts in (sources, targets))
        longest = self.network.longest
        pieces = [own._replace(tokens=own.tokens[:longest]) for own in map(self.network.pieces, given)]
        scored = iter(self.network.log_probabilities(pieces, made, self.languages) if made else ())
        return [sum(sum(own) for _, own in itertools.islice(scored, count)) for count in counts]


class _Retries:
    """Some sentences' lists of drafts, and the spans that have been added to each sentence or hidden in it."""

    def __init__(self, drafter: Drafter, sentences: list[Segment], lists: list[list[Draft]], query: Query) -> None:
        self.drafter, self.sentences, self.first, self.query = drafter, sentences, lists, query
        self.lists, self.guarded, self.hidden = list(lists), list(sentences), [set(own[0].lost) for own in lists]

    def mended(self) -> list[list[Draft]]:
        """The best lists. First, what was lost gets a code. Last, a sentence with no clauses to cut at gets a beam."""
        lists, rows = self.lists, range(len(self.lists))
        self._add_codes(rows)
        self._again([row for row in rows if self.hidden[row]])
        self._again([row for row in rows if Fault.LOOP in lists[row][0].faults], no_repeat=_LONGEST_REPEAT)
        # As in "twenty-first", which must stay in words. A batch shares its digits, so a row that has any goes alone.
        inventing = [row for row in rows if Fault.INVENTED in lists[row][0].faults]
        alone = [row for row in inventing if any(map(str.isdigit, self._shown(row).text))]
        for batch in [[row for row in inventing if row not in alone], *([row] for row in alone)]:
            self._again(batch, new_digits=False)
        self._again([row for row in rows if lists[row][0].faults and not cutting.clauses(self.sentences[row])], BEAM)
        self._again([row for row in rows if lists[row][0].may_omit], BEAM, wary=True)
        # A new draft may lose what the first one kept.
        self._again(self._add_codes([row for row in rows if lists[row] is not self.first[row]]))
        return lists

    def _shown(self, row: int) -> Shown:
        return self.drafter.shown(self.guarded[row], self.hidden[row])

    def _again(self, rows: list[int], beam: int = 1, **options: Any) -> None:
        """Draft these rows again, and keep what is better."""
        made = self.drafter.drafts(list(map(self._shown, rows)), self.query, beam, **options)
        for row, drafts in zip(rows, made, strict=True):
            old, new, sentence, spans = self.lists[row][0], drafts[0], self.sentences[row], self.guarded[row].fixed
            added = range(len(old.translation.fixed), len(spans))
            lost = [spans[number] for number in new.lost if number in added]
            if lost and not old.faults and not any(follows_title(sentence.text, span) for span in lost):
                self.guarded[row] = sentence._replace(fixed=spans[: added.start])  # no name after all
            elif added or new.badness < old.badness:
                self.lists[row] = drafts
                self.hidden[row].update(new.lost)

    def _add_codes(self, rows: Sequence[int]) -> list[int]:
        """Hide the names and the words with digits that these rows' drafts lack, and give the rows that had any."""
        olds, drafts = [self.guarded[row] for row in rows], [self.lists[row][0] for row in rows]
        names = self.drafter.names.lost(olds, [draft.translation.text for draft in drafts])
        for row, old, draft, spans in zip(rows, olds, drafts, names, strict=True):
            digits = words_with_lost_digits(old, draft.translation.text) if Fault.CHANGED in draft.faults else []
            self.guarded[row] = with_spans_added(old, spans + digits)
            self.hidden[row].update(range(len(old.fixed), len(self.guarded[row].fixed)))
        return [row for row, old in zip(rows, olds, strict=True) if self.guarded[row] != old]


def _shares(text: str, count: int) -> list[str]:
    return [text[len(text) * part // count : len(text) * (part + 1) // count] for part in range(count)]


def _finished(found: Translation, sentence: Segment) -> Translation:
    """A translation with only the sentence's own fixed spans, and its names listed."""
    added = [found.text[span.start : span.end] for span in found.fixed[len(sentence.fixed) :]]
    copied = (*copied_names(sentence.text, found.text), *added)
    return dataclasses.replace(found, fixed=found.fixed[: len(sentence.fixed)], copied=copied) if copied else found


def _copy(shown: Shown) -> Output:
    return Output(shown.text, shown.pieces.places, 0.0, True, None)


def _with_unreadable_listed(found: Translation, segment: Segment, unreadable: Sequence[Fixed]) -> Translation:
    """A translation with only the segment's own fixed spans. Its unreadable words are unknown, and were copied."""
    own = len(segment.fixed)
    if len(found.fixed) == own:
        return found
    texts = (segment.text[span.start : span.end] for span in unreadable)
    words = tuple(dict.fromkeys(word for text in texts for word in text.split() if any(map(str.isalpha, word))))
    return dataclasses.replace(found, fixed=found.fixed[:own], unknown=words, copied=found.copied + words)
