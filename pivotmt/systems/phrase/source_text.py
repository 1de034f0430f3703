"""From segments to the decoder's input: tokens, a term for each fixed span, and a zone for each paired one."""

import itertools
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.decode import Decoder, LogLinearModel
from pivotmt.decode.terms import TextWithSpans
from pivotmt.phrases.table import LONGEST_PHRASE
from pivotmt.settings.beam import Beam
from pivotmt.spelling.guesser import Words
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, offsets_of, take, where_true
from pivotmt.text.long_sentences import split_long
from pivotmt.text.patterns import Kind, compiled, kind_of, unmarked
from pivotmt.text.places import size_of, sizes_of, token_places
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text
from pivotmt.translator.contract import Query
from pivotmt.translator.segments import Fixed, Segment

# While a line is split and cut, this stands for each fixed span: one token that is never guessed at, and no text holds.
_MASK = f"{{term{uuid.uuid4().hex}}}"
_WORDS = r"\w++(?:[ .,:'’\-]\w++)*+"


class Term(NamedTuple):
    """A fixed span on its way through a pair."""

    line: int
    number: int  # among its segment's fixed spans
    span: Fixed
    text: str  # as it stands in its line
    final: str | None  # what this pair must write for it, unless that is left to the pair
    stand_in: str  # the text, or a placeholder for a copy such as code, whose signs must not count as punctuation


@dataclass(frozen=True, eq=False)
class SourceText:
    """N segments as M tokens."""

    segments: Sequence[Segment]
    lines: list[str]  # their texts, with the terms' stand-ins
    pieces: Text  # what the decoder takes: sentences, and parts of long ones
    bounds: Tensor  # [N + 1] each segment's first piece
    places: Tensor | None  # [M, 2] each token's characters, if links are needed
    terms: list[Term]  # in the order of the text

    @staticmethod
    def of(
        segments: Sequence[Segment], processing: TextProcessing, model: LogLinearModel, target: str, query: Query
    ) -> "SourceText":
        device, lines, terms = model.table.device, [segment.text for segment in segments], _terms(segments, target)
        masked = _with_terms(lines, terms, [_masked(term) for term in terms])
        tokenizer = Tokenizer.whitespace() if query.tokenized else processing.source
        splitter = None if query.tokenized else processing.splitter
        sentences = [(splitter and splitter.split(line)) or [line] for line in masked]
        firsts = torch.tensor(list(itertools.accumulate(map(len, sentences), initial=0)), device=device)
        stand_ins: dict[int, Words] = {}
        if query.tokenized:
            text = tokenizer.encode(masked, device)
        else:
            text, stand_ins = processing.tokens(list(itertools.chain(*sentences)), model.table, query.written_before)
        places, has_pairs = None, any(segment.paired for segment in segments)
        if query.links or has_pairs:
            places = _places(lines, Text(text.vocabulary, text.sentences.join(firsts)), terms, tokenizer)
        if stand_ins:
            text, origins = text.replaced(stand_ins)
            places = None if places is None else take(places, origins)
        pieces, bounds = split_long(text, query.beam.longest_piece)
        bounds = take(bounds, firsts)
        if terms or has_pairs:
            sources, targets = _term_tokens(terms, tokenizer, processing.target, model, query.beam)
            pieces, origins, starts, lengths, wanted = _unmasked(pieces, sources, targets)
            places = None if places is None else take(places, origins)
            zones = _zones(segments, pieces.sentences, bounds, places)
            pieces = TextWithSpans(pieces.vocabulary, pieces.sentences, starts, lengths, wanted, zones)
        lines = _with_terms(lines, terms, [term.stand_in for term in terms])
        return SourceText(segments, lines, pieces, bounds, places, terms)


def _terms(segments: Sequence[Segment], target: str) -> list[Term]:
    terms = []
    for line, segment in enumerate(segments):
        for number, span in enumerate(segment.fixed):
            text = segment.text[span.start : span.end]
            stand_in = text if span.translation or compiled(_WORDS).fullmatch(text) else f"{{{number}}}"
            terms.append(Term(line, number, span, text, span.written(segment.text, target), stand_in))
    return sorted(terms, key=lambda term: (term.line, term.span.start))


def _with_terms(lines: list[str], terms: Sequence[Term], texts: Sequence[str]) -> list[str]:
    """The lines with a text in the place of each term."""
    lines = list(lines)
    for line, own in itertools.groupby(zip(terms, texts, strict=True), key=lambda pair: pair[0].line):
        parts, done = [], 0
        for term, text in own:
            parts += [lines[line][done : term.span.start], text]
            done = term.span.end
        lines[line] = "".join([*parts, lines[line][done:]])
    return lines


def _masked(term: Term) -> str:
    """A term's mask. It keeps the term's capital, which the sentence splitter reads."""
    return f" {_MASK if term.text[0].islower() else _MASK.replace('term', 'Term')} "


def _masks(text: Text) -> Tensor:
    """[T] the masks' places among the tokens."""
    is_mask = torch.tensor([word.lower() == _MASK for word in text.vocabulary.words], device=text.device)
    return where_true(take(is_mask, text.sentences.values))


def _places(lines: list[str], text: Text, terms: Sequence[Term], tokenizer: Tokenizer) -> Tensor:
    """[M, 2] where the tokens of the masked lines stand in the lines themselves."""
    words = text.vocabulary.words
    sizes = sizes_of(words if tokenizer.pretokenized else map(unmarked, words), text.sentences)
    if terms:
        own = sizes.values.new_tensor([size_of(tokenizer.normalized(term.text)) for term in terms])
        sizes.values.index_copy_(0, _masks(text), own)
    return token_places(lines, sizes, tokenizer.normalized)


def _term_tokens(
    terms: Sequence[Term], source: Tokenizer, target: Tokenizer, model: LogLinearModel, beam: Beam
) -> tuple[list[list[str]], list[list[str]]]:
    """Each term's tokens, and what they become: themselves, its translation or, on the way there, this pair's."""

    def tokens_of(texts: list[str], tokenizer: Tokenizer, translate: bool = False) -> dict[str, list[str]]:
        text = tokenizer.encode(distinct := list(dict.fromkeys(texts)), model.table.device)
        if translate and distinct:
            decoder = Decoder(model, text, beam)
            text = decoder.as_text(decoder.decode().words)
        return {each: _shortened(tokens) or ["{}"] for each, tokens in zip(distinct, text.tokens(), strict=True)}

    wanted = [term.span.translation or term.stand_in if term.final else term.text for term in terms]
    sources = tokens_of([term.stand_in for term in terms], source)
    finals = tokens_of([text for term, text in zip(terms, wanted, strict=True) if term.final], target)
    passing = tokens_of([term.text for term in terms if not term.final], source, translate=True)
    own = (
        _stop_joined(finals[text]) if term.final else passing[text] for term, text in zip(terms, wanted, strict=True)
    )
    return [sources[term.stand_in] for term in terms], list(own)


def _unmasked(
    text: Text, sources: list[list[str]], targets: list[list[str]]
) -> tuple[Text, Tensor, Tensor, Tensor, Ragged]:
    """The text with the terms' tokens for its masks, each token's old place, and the terms as the decoder has them."""
    masks = _masks(text)
    text, origins = text.replaced(dict(zip(masks.tolist(), sources, strict=True)))
    both = Text.concatenate([text, Text.from_tokens(targets, text.device)])
    lengths = masks.new_tensor(list(map(len, sources)))
    starts, translations = masks + offsets_of(lengths - 1)[:-1], both.sentences.slice(len(text), len(both))
    return Text(both.vocabulary, text.sentences), origins, starts, lengths, translations


def _stop_joined(tokens: list[str]) -> list[str]:
    """The tokens with a final stop in the last word. Apart, that of "Acme Inc." would end the sentence."""
    ends = len(tokens) > 1 and kind_of(tokens[-1]) == Kind.TERMINAL
    return [*tokens[:-2], tokens[-2] + tokens[-1]] if ends else tokens


def _shortened(tokens: list[str]) -> list[str]:
    """The tokens of a term as they fit in a phrase: a long one's middle is one token, and the LM sees both ends."""
    end = (LONGEST_PHRASE - 1) // 2
    return tokens if len(tokens) <= LONGEST_PHRASE else [*tokens[:end], " ".join(tokens[end:-end]), *tokens[-end:]]


def _zones(segments: Sequence[Segment], pieces: Ragged, bounds: Tensor, places: Tensor | None) -> Ragged:
    """For each piece, the [start, end] of its tokens that lie wholly inside a paired span."""
    spans = [(line, *span[:2]) for line, segment in enumerate(segments) for span in segment.paired]
    if not spans or places is None:
        return Ragged(bounds.new_zeros(0, 2), torch.zeros_like(pieces.offsets))
    offsets = pieces.offsets
    line, start, end = bounds.new_tensor(spans).unbind(1)
    # With its line in the high bits, a place can be searched for among those of all tokens.
    token_starts, token_ends = (places.T + (pieces.join(bounds).owners() << 32)).contiguous()
    first = torch.searchsorted(token_starts, start + (line << 32))
    stop = torch.searchsorted(token_ends, end + (line << 32), right=True)
    # A span over several pieces gives a zone in each.
    first_piece, last_piece = (torch.searchsorted(offsets, at, right=True) - 1 for at in (first, stop - 1))
    span, piece = expand_ranges(first_piece, (last_piece - first_piece + 1) * (stop > first))
    origin, length = take(offsets, piece), take(pieces.lengths, piece)
    zones = torch.stack([(take(first, span) - origin).clamp_(min=0), (take(stop, span) - origin).minimum(length)], 1)
    sizes = zones.diff().view(-1)
    binding = where_true((sizes > 1) & (sizes < length))
    piece, order = take(piece, binding).sort(stable=True)
    return Ragged.from_owners(take(zones, take(binding, order)), piece, len(pieces))
