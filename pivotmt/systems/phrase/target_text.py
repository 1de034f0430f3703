"""From the decoder's words and phrases to finished translations, with their spans and links."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.decode.derivations import PAIR, SOURCE_LENGTH, SOURCE_START, TARGET_LENGTH, word_links
from pivotmt.decode.terms import Terms
from pivotmt.phrases.table import PhraseTable
from pivotmt.systems.phrase.second_pass import DROPPED
from pivotmt.systems.phrase.source_text import SourceText, Term
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, overwrite, take, where_true
from pivotmt.text.patterns import capitalize, is_within_word
from pivotmt.text.restorer import Restorer
from pivotmt.text.tokenizer import CasedText
from pivotmt.text.vocabulary import Text
from pivotmt.translator.contract import Query
from pivotmt.translator.links import as_links, placed
from pivotmt.translator.results import Doubt, Hop, Phrase, Translation
from pivotmt.translator.segments import Fixed, Link, SpanKind

_GUILLEMETS = "«»‹›"  # some languages put a space inside them


class _Written(NamedTuple):
    """A term in a translation."""

    first: int  # among the tokens of all translations
    stop: int
    row: int
    number: int  # among the source's terms
    term: Term


@dataclass(frozen=True, eq=False)
class Finisher:
    """Finishes translations of one source text. The starts in their phrase records count all its tokens."""

    languages: tuple[str, str]
    source: SourceText
    terms: Terms | None
    table: PhraseTable
    restorer: Restorer
    query: Query

    def __call__(
        self,
        lines: list[int],
        words: Text,
        phrases: Ragged,
        scores: list[float],
        rated: Callable[[list[Translation], Tensor], list[Translation]] | None = None,
    ) -> list[Translation]:
        """H translations, each of one of the source's `lines`. `rated` also gets their tokens' [M, 2] places."""
        cased, starts = self.restorer.spell(words, [self.source.lines[line] for line in lines])
        written, is_copy = self._written_terms(phrases)
        spelt = self._put_terms(cased, starts, written) if written else []
        texts = self.restorer.lines(cased)
        places = cased.places() if written or self.source.places is not None else starts
        ranges = take(places, places.new_tensor([each.first for each in written])).tolist() if written else []
        fixed: dict[int, list[tuple[int, Fixed]]] = defaultdict(list)
        names: dict[int, list[str]] = defaultdict(list)
        for (_, _, row, _, term), text, (start, end) in zip(written, spelt, ranges, strict=True):
            if not texts[row].startswith(text, start):  # its apostrophes have been curled
                texts[row] = texts[row][:start] + text + texts[row][end:]
            if term.number >= 0:
                fixed[row].append((term.number, Fixed(start, end, *term.span[2:])))
            elif text.lower() == term.text:
                names[row].append(text)
        links = self._links(places, cased, phrases, written) if self.source.places is not None else [()] * len(lines)
        unknown: list[list[str]] = [[]] * len(lines)
        if not self.query.bare:
            copies = phrases.filter(is_copy)
            copied = copies.with_values(take(self.source.pieces.sentences.values, copies.values[:, SOURCE_START]))
            unknown = Text(self.source.pieces.vocabulary, copied).tokens()
        doubts = self._doubts(phrases) if self.query.warnings or not self.query.bare else {}
        pairs = self._phrases(words, phrases, is_copy, written) if self.query.explain else None
        translations = []
        for row, (line, text, score) in enumerate(zip(lines, texts, scores, strict=True)):
            segment = self.source.segments[line]
            own = tuple(span for _, span in sorted(fixed[row])) if segment.fixed else ()
            translations.append(
                Translation(
                    text,
                    score,
                    tuple(unknown[row]),
                    self.languages,
                    hops=(Hop(*self.languages, text, score, pairs[row], links[row]),) if pairs else (),
                    links=links[row] if self.query.links else (),
                    fixed=own,
                    paired=placed(segment, text, links[row], own) if segment.paired else (),
                    doubts=tuple(doubts.get(row, ())),
                    copied=(*filter(self._is_copied_word, unknown[row]), *names.get(row, ())),
                )
            )
        return rated(translations, places) if rated else translations

    def _is_copied_word(self, token: str) -> bool:
        return token[0].isalpha() and token not in self.source.respelt

    def _doubts(self, phrases: Ragged) -> dict[int, list[Doubt]]:
        """The faults that a second pass has left, by row."""
        doubts, source = defaultdict(list), self.source.pieces
        faulty = phrases.filter((phrases.values[:, DROPPED:] >= 0).any(1))
        for row, (*_, dropped, invented) in zip(faulty.owners().tolist(), faulty.values.tolist(), strict=True):
            if dropped >= 0:
                doubts[row].append(
                    Doubt(source.vocabulary.words[int(source.sentences.values[dropped])], self.languages[0], True)
                )
            if invented >= 0:
                doubts[row].append(Doubt(self.table.target_vocabulary.words[invented], self.languages[1], False))
        return {row: list(dict.fromkeys(own)) for row, own in doubts.items()}

    def _written_terms(self, phrases: Ragged) -> tuple[list[_Written], Tensor]:
        """The terms in the order of the output, and [phrases] whether each is an unknown word that passed through."""
        records = phrases.values
        if self.terms is None:
            return [], records[:, PAIR] < 0
        record, term = self.terms.within(records[:, SOURCE_START], records[:, SOURCE_LENGTH])
        pair, start = take(records[:, PAIR], record), take(records[:, SOURCE_START], record)
        first, listed = take(offsets_of(records[:, TARGET_LENGTH]), record), where_true(pair >= 0)
        first.scatter_add_(
            0, listed, self.terms.places(self.table, *(take(own, listed) for own in (pair, start, term)))
        )
        columns = first, first + take(self.terms.wanted_lengths, term), take(phrases.owners(), record), term
        rows = sorted(torch.stack(columns, dim=1).tolist())
        written = [_Written(first, stop, row, number, self.source.terms[number]) for first, stop, row, number in rows]
        return written, (records[:, PAIR] < 0).index_fill_(0, record, False)

    def _put_terms(self, cased: CasedText, starts: Tensor, written: list[_Written]) -> list[str]:
        """Make each term one token of `cased`, spelt and spaced as it must be, with empty ones after it."""
        forms, tokens, glued = cased.written_forms, cased.sentences.values.tolist(), cased.glued.tolist()
        offsets, orthography = cased.sentences.offsets.tolist(), self.restorer.orthography
        opens = take(starts, cased.sentences.offsets.new_tensor([each.first for each in written])).tolist()
        texts: list[str] = []
        changes: dict[int, int] = {}
        gaps: dict[int, bool] = {}
        inner: dict[int, bool] = {}  # within a term or a pair of marks, which has the last word
        for (first, stop, row, _, term), is_start in zip(written, opens, strict=True):
            text = term.final or "".join(
                " " * (at > first and not glued[at]) + forms[tokens[at]] for at in range(first, stop)
            )
            if orthography and is_start and term.span.translation == text and text.split()[0].islower():
                text = capitalize(text, orthography.dotless)
            changes[first] = len(cased.forms) + 1 + len(texts)
            texts.append(text)
            for place in range(first + 1, stop):
                changes[place], inner[place] = len(cased.forms), True
            line, (start, end, *_, kind) = self.source.segments[term.line].text, term.span
            if first > offsets[row]:
                gap = _touches(term, line[start - 1 : start], forms[tokens[first - 1]][-1:], is_left=True)
                (inner if kind.closes else gaps)[first] = glued[first] if gap is None else gap
            if (
                stop < offsets[row + 1]
                and (gap := _touches(term, line[end : end + 1], forms[tokens[stop]][:1], is_left=False)) is not None
            ):
                (inner if kind.opens else gaps)[stop] = gap
        cased.forms.extend(["", *texts])
        overwrite(cased.sentences.values, changes)
        if orthography:
            overwrite(cased.glued, gaps | inner)
        else:  # tokens stay apart
            overwrite(cased.glued, {place: True for place, form in changes.items() if not cased.forms[form]})
        return texts

    def _links(
        self, places: Tensor, cased: CasedText, phrases: Ragged, written: list[_Written]
    ) -> list[tuple[Link, ...]]:
        """The links inside the phrases, by character. A term is linked as a whole."""
        assert self.source.places is not None
        points = word_links(phrases, self.table)
        source, target = points.values[:, 0], points.values[:, 1] + take(cased.sentences.starts, points.owners())
        if self.terms and written:
            free = ~torch.isin(source, self.terms.tokens_inside)
            first, number = source.new_tensor([(each.first, each.number) for each in written]).unbind(1)
            source, target = (
                torch.cat([source[free], take(self.terms.starts, number)]),
                torch.cat([target[free], first]),
            )
        source = take(self.source.places, source)  # [links, 2]
        order = torch.sort(target << 32 | source[:, 0]).indices
        flat = as_links(zip(*take(torch.cat([take(places, target), source], dim=1), order).T.tolist(), strict=True))
        bounds = torch.searchsorted(take(target, order), cased.sentences.offsets).tolist()
        return [flat[start:stop] for start, stop in itertools.pairwise(bounds)]

    def _phrases(
        self, words: Text, phrases: Ragged, is_copy: Tensor, written: list[_Written]
    ) -> list[tuple[Phrase, ...]]:
        """The phrase pairs as a reader can follow them, with each term as it is written."""
        source, target = (list(itertools.chain(*text.tokens())) for text in (self.source.pieces, words))
        for first, stop, *_, term in written:
            if term.final:
                target[first:stop] = [term.final] + [""] * (stop - first - 1)
        for first, term in zip(self.terms.starts.tolist() if self.terms else (), self.source.terms, strict=True):
            source[first] = source[first] if term.reads_as == term.text else term.text
        tokens = iter(target)
        pairs = (
            Phrase(
                " ".join(source[start : start + length]), " ".join(filter(None, itertools.islice(tokens, made))), copy
            )
            for (start, length, made, *_), copy in zip(phrases.values.tolist(), is_copy.tolist(), strict=True)
        )
        return [tuple(itertools.islice(pairs, count)) for count in phrases.lengths.tolist()]


def _touches(term: Term, in_source: str, in_output: str, is_left: bool) -> bool | None:
    """Whether a term touches its neighbour, from the characters beside it on one side. None leaves that open."""
    kind = term.span.kind
    if kind.closes if is_left else kind.opens:
        return None if term.final and term.final in _GUILLEMETS else True
    if is_within_word("a" + in_output, 1):
        is_copy = term.number >= 0 and not term.span.language and kind < SpanKind.OPENING_QUOTE
        # 5km keeps its unit, but the translation of the m in 5m is a word of its own.
        return is_copy and (in_source == in_output if kind.is_number else is_within_word("a" + in_source, 1))
    if kind.closes and in_output in ".,":
        return True
    return False if kind == SpanKind.OPENING_QUOTE and in_output in ".,:;" else None
