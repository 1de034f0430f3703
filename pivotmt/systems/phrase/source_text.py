"""From segments to the decoder's input: tokens, a term for each fixed span and name, and rules of order."""

import functools
import itertools
import re
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.decode import Decoder, LogLinearModel
from pivotmt.decode.terms import TextWithSpans
from pivotmt.overlay.overlay import Overlay
from pivotmt.phrases.table import LONGEST_PHRASE
from pivotmt.settings.beam import Beam
from pivotmt.spelling.guesser import Words
from pivotmt.spelling.proper_names import Name, NameFinder
from pivotmt.systems.phrase.ordering import rules_of
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.systems.phrase.stand_ins import StandIns
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, take_flags, where_true
from pivotmt.text.long_sentences import split_long
from pivotmt.text.patterns import Kind, kind_of, unmarked
from pivotmt.text.places import size_of, sizes_of, token_places
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text
from pivotmt.translator.contract import Query
from pivotmt.translator.facts import final_text
from pivotmt.translator.quantities import companions
from pivotmt.translator.segments import Fixed, Segment, SpanKind

# While a line is split and cut, this stands for each fixed span: one token that is never guessed at, and no text holds.
_MASK = f"{{term{uuid.uuid4().hex}}}"


class Term(NamedTuple):
    """A fixed span or a name on its way through a pair."""

    line: int
    number: int  # among its segment's fixed spans; -1 for a name
    span: Fixed
    text: str  # as it stands in its line
    final: str | None  # what this pair must write for it, unless that is left to the pair
    reads_as: str
    writes_as: str
    bound: int = 0  # tokens before it that belong with it, as a title does with a name
    bound_after: int = 0  # and those after it, as a number's unit

    @property
    def order_kind(self) -> SpanKind:
        """Its kind in the rules of order. Numbers keep theirs, but a year may pass its day, as in 1999年5月4日."""
        if not self.span.kind.is_number:
            return self.span.kind
        return SpanKind.NUMBER if re.fullmatch(r"(?:19|20)\d\d", self.text) else SpanKind.QUANTITY

    @property
    def is_copy(self) -> bool:
        """Whether it is text that stays as it is, as a placeholder does."""
        return self.span.kind <= SpanKind.ORDERED and not self.span.translation


@dataclass(frozen=True, eq=False)
class SourceText:
    """N segments as M tokens."""

    segments: Sequence[Segment]
    lines: list[str]  # their texts, with what the terms are written as, for the restorer
    pieces: Text  # what the decoder takes: sentences, and parts of long ones
    bounds: Tensor  # [N + 1] each segment's first piece
    places: Tensor | None  # [M, 2] each token's characters, if links are needed
    respelt: set[str]  # the words that stand in for unknown ones
    terms: list[Term]  # in the order of the text


@dataclass(frozen=True, eq=False)
class SourceReader:
    """Reads segments for one pair."""

    processing: TextProcessing
    model: LogLinearModel
    languages: tuple[str, str]
    stand_ins: StandIns
    names: NameFinder | None
    overlay: Overlay | None = None

    def __call__(self, segments: Sequence[Segment], query: Query) -> SourceText:
        lines, spans = [segment.text for segment in segments], self._terms(segments)
        by_line = {line: list(own) for line, own in itertools.groupby(spans, key=lambda term: term.line)}
        tokenizer = Tokenizer.whitespace() if query.tokenized else self.processing.source
        text, firsts, guesses, names = self._tokens(lines, by_line, query)
        pieces, bounds = split_long(text, query.beam.longest_piece)
        bounds, masks = take(bounds, firsts), _masks(text) if spans else firsts[:0]
        whole = Text(text.vocabulary, pieces.sentences.join(bounds))
        has_pairs = any(segment.paired for segment in segments)
        places = _places(lines, whole, masks, spans, tokenizer) if query.links or has_pairs else None

        terms = dict(sorted((dict(zip(masks.tolist(), spans, strict=True)) | _name_terms(whole, names)).items()))
        sources, targets = self._term_tokens(list(terms.values()), tokenizer, query.beam)
        if guesses or terms or has_pairs:
            pieces, origins = pieces.replaced(guesses | dict(zip(terms, sources, strict=True)))
            places = None if places is None else take(places, origins)
        if terms or has_pairs:
            starts = torch.searchsorted(origins, firsts.new_tensor(list(terms)))
            paired = _paired_tokens(segments, pieces.sentences.join(bounds), places)
            rules = _rules(pieces.sentences, paired, list(zip(starts.tolist(), sources, terms.values(), strict=True)))
            both = Text.concatenate([pieces, Text.from_tokens(targets, text.device)])
            lengths, wanted = starts.new_tensor(list(map(len, sources))), both.sentences.slice(len(pieces), len(both))
            pieces = TextWithSpans(both.vocabulary, pieces.sentences, starts, lengths, wanted, rules)

        for line, own in by_line.items():
            lines[line] = _edited(lines[line], [(*term.span[:2], term.writes_as) for term in own if term.is_copy])
        respelt = {word for words in guesses.values() for word in words if word.lower() not in text.vocabulary.index}
        return SourceText(segments, lines, pieces, bounds, places, respelt, list(terms.values()))

    def _tokens(
        self, lines: list[str], terms: dict[int, list[Term]], query: Query
    ) -> tuple[Text, Tensor, dict[int, Words], dict[int, Name]]:
        """The lines' masked sentences; [N + 1] each line's first; and by their tokens, the guesses and the names."""
        table, splitter = self.model.table, None if query.tokenized else self.processing.splitter
        sentences = [(splitter and splitter.split(line)) or [line] for line in lines]
        for line, own in terms.items():
            sentences[line] = _masked(lines[line], sentences[line], own)
        firsts = torch.tensor(list(itertools.accumulate(map(len, sentences), initial=0)), device=table.device)
        flat = list(itertools.chain(*sentences))
        if query.tokenized:
            return Tokenizer.whitespace().encode(flat, table.device), firsts, {}, {}
        text, guesses, names = self.processing.tokens(
            flat, table, self.names if query.beam.guards else None, self.overlay
        )
        return text, firsts, guesses, names

    def _terms(self, segments: Sequence[Segment]) -> list[Term]:
        @functools.cache
        def spellings(span: Fixed, text: str) -> tuple[str | None, str, str]:
            final = final_text(span, text, self.languages[1], self.stand_ins.writes)
            return final, *self.stand_ins.of(span, text, final or text)

        terms = []
        for line, (whole, spans, _) in enumerate(segments):
            for number, span in sorted(enumerate(spans), key=lambda pair: pair[1].start) if spans else ():
                text = whole[span.start : span.end]
                terms.append(Term(line, number, span, text, *spellings(Fixed(0, 0, *span[2:]), text)))
        return self._with_numbers_bound(segments, terms)

    def _with_numbers_bound(self, segments: Sequence[Segment], terms: list[Term]) -> list[Term]:
        """The terms, with each number bound to its unit, and with the ending that the word before it calls for."""
        numbers = {at: (segments[own.line].text, own.span) for at, own in enumerate(terms) if own.span.kind.is_number}
        decades, ranks = self.stand_ins.decades(numbers, self.model.table), self.stand_ins.reads.vocabulary.index
        size = functools.cache(lambda words: len(self.processing.source.tokenize(words)))
        for at, (line, span) in numbers.items():
            if decade := decades.get(at):
                terms[at] = terms[at]._replace(final=decade, reads_as=terms[at].text, writes_as=decade, bound=1)
            else:
                before, after = map(size, companions(line, span, self.languages[0], ranks))
                terms[at] = terms[at]._replace(bound=before, bound_after=after)
        return terms

    def _term_tokens(
        self, terms: Sequence[Term], source: Tokenizer, beam: Beam
    ) -> tuple[list[list[str]], list[list[str]]]:
        """Each term's tokens, and what they become: its final text's or, on the way there, this pair's translation."""
        read, write = (
            functools.cache(lambda text, own=own: _shortened(own.tokenize(text)) or ["{}"])
            for own in (source, self.processing.target)
        )
        passing: dict[str, list[str]] = {}
        if texts := list(dict.fromkeys(term.text for term in terms if not term.final)):
            decoder = Decoder(self.model, source.encode(texts, self.model.table.device), beam, guarded=beam.guards)
            passing = dict(zip(texts, map(_shortened, decoder.as_text(decoder.decode().words).tokens()), strict=True))
        targets = [
            _stop_joined(write(term.writes_as)) if term.final else passing[term.text] or ["{}"] for term in terms
        ]
        return [[term.reads_as] if term.number < 0 else read(term.reads_as) for term in terms], targets


def _edited(line: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """The line with a text in the place of each of some rising ranges."""
    parts, done = [], 0
    for start, end, text in edits:
        parts += [line[done:start], text]
        done = end
    return "".join([*parts, line[done:]])


def _masked(line: str, sentences: list[str], terms: list[Term]) -> list[str]:
    """A line's sentences with a mask for each term. None ends inside a term, or with a stop that is the term's own."""
    edits, end = [(*term.span[:2], f" {_MASK} ") for term in terms], 0
    if len(sentences) == 1:
        return [_edited(line, edits)]
    own = {place for term in terms for place in range(term.span.start + 1, term.span.end + (not term.span.kind.closes))}
    for sentence in sentences[:-1]:
        end = line.index(sentence, end) + len(sentence)
        edits += [(end, end, "\n")] * (end not in own)
    return _edited(line.replace("\n", " "), sorted(edits)).split("\n")


def _name_terms(text: Text, names: dict[int, Name]) -> dict[int, Term]:
    """A term for each name, by its place among the tokens of whole lines."""
    places = text.sentences.offsets.new_tensor(list(names))
    lines = (torch.searchsorted(text.sentences.offsets, places, right=True) - 1).tolist()
    words = map(text.vocabulary.words.__getitem__, take(text.sentences.values, places).tolist())
    return {
        place: Term(line, -1, Fixed(0, 0), word, name, word, name, bound)
        for (place, (name, bound)), line, word in zip(names.items(), lines, words, strict=True)
    }


def _masks(text: Text) -> Tensor:
    """[T] the masks' places among the tokens."""
    return where_true(take_flags(map(_MASK.__eq__, text.vocabulary.words), text.sentences.values))


def _places(lines: list[str], text: Text, masks: Tensor, terms: Sequence[Term], tokenizer: Tokenizer) -> Tensor:
    """[M, 2] where the tokens of the masked lines stand in the lines themselves."""
    words = text.vocabulary.words
    sizes = sizes_of(words if tokenizer.pretokenized else map(unmarked, words), text.sentences)
    if terms:
        own = sizes.values.new_tensor([size_of(tokenizer.normalized(term.text)) for term in terms])
        sizes.values.index_copy_(0, masks, own)
    return token_places(lines, sizes, tokenizer.normalized)


def _stop_joined(tokens: list[str]) -> list[str]:
    """The tokens with a final stop in the last word. Apart, that of "Acme Inc." would end the sentence."""
    ends = len(tokens) > 1 and kind_of(tokens[-1]) == Kind.TERMINAL
    return [*tokens[:-2], tokens[-2] + tokens[-1]] if ends else tokens


def _shortened(tokens: list[str]) -> list[str]:
    """The tokens of a term as they fit in a phrase: a long one's middle is one token, and the LM sees both ends."""
    end = (LONGEST_PHRASE - 1) // 2
    return tokens if len(tokens) <= LONGEST_PHRASE else [*tokens[:end], " ".join(tokens[end:-end]), *tokens[-end:]]


def _rules(pieces: Ragged, paired: list[tuple[int, int]], terms: list[tuple[int, list[str], Term]]) -> Ragged:
    """The rules of order for some paired ranges of tokens, and for terms, each after its first place and its tokens."""
    marks = [(start, term.order_kind) for start, _, term in terms if term.span.kind]
    groups = [
        (max(start - term.bound, 0), start + len(tokens) + term.bound_after)
        for start, tokens, term in terms
        if term.bound or term.bound_after
    ]
    return rules_of(pieces, paired, marks, groups)


def _paired_tokens(segments: Sequence[Segment], lines: Ragged, places: Tensor | None) -> list[tuple[int, int]]:
    """The first and the stop of the tokens that lie wholly inside each paired span, where there are several."""
    spans = [(line, *span[:2]) for line, segment in enumerate(segments) for span in segment.paired]
    if not spans or places is None:
        return []
    line, start, end = places.new_tensor(spans).unbind(1)
    # With its line in the high bits, a place can be searched for among those of all tokens.
    token_starts, token_ends = (places.T + (lines.owners() << 32)).contiguous()
    first = torch.searchsorted(token_starts, start + (line << 32))
    stop = torch.searchsorted(token_ends, end + (line << 32), right=True)
    return [(start, end) for start, end in zip(first.tolist(), stop.tolist(), strict=True) if end - start > 1]
