"""From the decoder's words and phrases to finished translations, with their spans and links."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.decode.derivations import PAIR, SOURCE_LENGTH, SOURCE_START, TARGET_LENGTH, word_links
from pivotmt.decode.terms import Terms
from pivotmt.phrases.table import PhraseTable
from pivotmt.systems.phrase.source_text import SourceText, Term
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, offsets_of, take, where_true
from pivotmt.text.patterns import capitalize, compiled, is_within_word
from pivotmt.text.places import size_of, sizes_of, token_places
from pivotmt.text.restorer import Restorer
from pivotmt.text.vocabulary import Text
from pivotmt.translator.contract import Query
from pivotmt.translator.links import as_links, placed
from pivotmt.translator.results import Hop, Phrase, Translation
from pivotmt.translator.segments import Fixed, Link

_SENTENCE_START = r"(?r)(?:^|\p{Sentence_Terminal})\W*"
_LONGEST_GAP = 20  # characters between two sentences


class _Written(NamedTuple):
    """A term in a translation."""

    first: int  # among the tokens of all translations
    stop: int
    row: int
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

    def __call__(self, lines: list[int], words: Text, phrases: Ragged, scores: list[float]) -> list[Translation]:
        """H translations, each of one of the source's `lines`."""
        texts, cased = self.restorer.written(words, [self.source.lines[line] for line in lines])
        written, is_copy = self._written_terms(phrases)
        unknown: list[list[str]] = [[]] * len(lines)
        if not self.query.bare:
            copies = phrases.filter(is_copy)
            copied = copies.with_values(take(self.source.pieces.sentences.values, copies.values[:, SOURCE_START]))
            unknown = Text(self.source.pieces.vocabulary, copied).tokens()
        fixed: dict[int, tuple[Fixed, ...]] = {}
        links: list[tuple[Link, ...]] = [()] * len(lines)
        if written or self.source.places is not None:
            sizes = sizes_of(cased.written_forms, cased.sentences)
            fixed = self._write_terms(texts, sizes, written) if written else {}
            if self.source.places is not None:
                links = self._links(texts, sizes, phrases, written, fixed)
        pairs = self._phrases(words, phrases, is_copy, written) if self.query.explain else None
        translations = []
        for row, (line, text, score) in enumerate(zip(lines, texts, scores, strict=True)):
            segment, own = self.source.segments[line], fixed.get(row, ())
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
                )
            )
        return translations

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
        written = [_Written(first, stop, row, self.source.terms[number]) for first, stop, row, number in rows]
        return written, (records[:, PAIR] < 0).index_fill_(0, record, False)

    def _write_terms(self, texts: list[str], sizes: Ragged, written: list[_Written]) -> dict[int, tuple[Fixed, ...]]:
        """Spell the terms as they must be, in `texts` and in their tokens' `sizes`. Gives their places, by row."""
        places, tokens = token_places(texts, sizes), sizes.values.new_tensor([each[:2] for each in written])  # [T, 2]
        bounds = zip(
            take(places[:, 0], tokens[:, 0]).tolist(), take(places[:, 1], tokens[:, 1] - 1).tolist(), strict=True
        )
        fixed, new_sizes = {}, []
        for row, own in itertools.groupby(zip(written, bounds, strict=True), key=lambda pair: pair[0].row):
            line, parts, spans, done, length = texts[row], [], {}, 0, 0
            for (*_, term), (start, end) in own:
                # A space keeps a subword from running into a term.
                before = line[done:start] + " " * (start > done and is_within_word(line, start))
                text = self._spelt(term, line, start, end)
                parts += [before, text, " " * is_within_word(line, end)]
                spans[term.number] = Fixed(length + len(before), length + len(before) + len(text), *term.span[2:])
                done, length = end, spans[term.number].end + len(parts[-1])
                new_sizes.append(size_of(text))
            texts[row], fixed[row] = "".join([*parts, line[done:]]), tuple(map(spans.__getitem__, sorted(spans)))
        sizes.values.index_fill_(0, expand_ranges(tokens[:, 0], tokens.diff().view(-1))[1], 0)
        sizes.values.index_copy_(0, tokens[:, 0], tokens.new_tensor(new_sizes))
        return fixed

    def _spelt(self, term: Term, line: str, start: int, end: int) -> str:
        """What to write for a term that the restorer has put at some characters of a line."""
        text, orthography = term.final or line[start:end], self.restorer.orthography
        is_lower = term.span.translation == text and text.split()[0].islower()
        opens = orthography and is_lower and _opens_sentence(line, start, end)
        return capitalize(text, orthography.dotless) if orthography and opens else text

    def _links(
        self,
        texts: list[str],
        sizes: Ragged,
        phrases: Ragged,
        written: list[_Written],
        fixed: dict[int, tuple[Fixed, ...]],
    ) -> list[tuple[Link, ...]]:
        """The links inside the phrases, by character. A term is linked as a whole."""
        assert self.source.places is not None
        points = word_links(phrases, self.table)
        if self.terms:
            points = points.filter(
                ~torch.isin(points.values[:, 0], expand_ranges(self.terms.starts, self.terms.lengths)[1])
            )
        source = take(self.source.places, points.values[:, 0])  # [links, 2]
        target = points.values[:, 1] + take(sizes.starts, points.owners())
        order = torch.sort(target << 32 | source[:, 0]).indices
        columns = take(torch.cat([take(token_places(texts, sizes), target), source], dim=1), order).T.tolist()
        flat = as_links(zip(*columns, strict=True))
        links = [flat[start:stop] for start, stop in itertools.pairwise(points.offsets.tolist())]
        for row, own in itertools.groupby(written, key=lambda each: each.row):
            of_terms = (Link(*fixed[row][term.number][:2], *term.span[:2]) for *_, term in own)
            links[row] = tuple(sorted([*links[row], *of_terms]))
        return links

    def _phrases(
        self, words: Text, phrases: Ragged, is_copy: Tensor, written: list[_Written]
    ) -> list[tuple[Phrase, ...]]:
        """The phrase pairs as a reader can follow them, with each term as it is written."""
        source, target = (list(itertools.chain(*text.tokens())) for text in (self.source.pieces, words))
        for first, stop, _, term in written:
            if term.final:
                target[first:stop] = [term.final] + [""] * (stop - first - 1)
        for first, term in zip(self.terms.starts.tolist() if self.terms else (), self.source.terms, strict=True):
            source[first] = source[first] if term.stand_in == term.text else term.text
        tokens = iter(target)
        pairs = (
            Phrase(
                " ".join(source[start : start + length]), " ".join(filter(None, itertools.islice(tokens, made))), copy
            )
            for (start, length, made, _), copy in zip(phrases.values.tolist(), is_copy.tolist(), strict=True)
        )
        return [tuple(itertools.islice(pairs, count)) for count in phrases.lengths.tolist()]


def _opens_sentence(line: str, start: int, end: int) -> bool:
    """Whether a word has a capital after a stop. Either alone may be the word's habit, or an abbreviation's."""
    capital = compiled(r"\W*+[\p{Lu}\p{Lt}]").match(line, start, end)
    return bool(capital and compiled(_SENTENCE_START).match(line, max(start - _LONGEST_GAP, 0), start))
