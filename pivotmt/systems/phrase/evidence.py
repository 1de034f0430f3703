"""What speaks for and against each word that a pair has written (after Ueffing and Ney 2007)."""

import functools
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.decode import Decoded, Decoder, LanguageModelFeature
from pivotmt.decode.derivations import PAIR, SOURCE_START, TARGET_LENGTH, word_links
from pivotmt.lm.model import with_boundaries
from pivotmt.phrases.table import STANDARD_SCORES
from pivotmt.systems.phrase.source_text import SourceText
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import (
    Rows,
    expand_ranges,
    find_sorted,
    repeatable_sum,
    segment_logsumexp,
    segment_max,
    take,
    take_flags,
    where_true,
)
from pivotmt.text.factors import SEPARATOR
from pivotmt.text.patterns import lower, unmarked

RIVALS = 40  # translations of each sentence that vote on its words
SHARPNESS = 0.5  # of their votes, for each nat
PAIRS_READ = 16  # of each source phrase
RAREST_COMMON = 3  # occurrences of a source word
ALIKE = 4  # letters at the start of two cognates
USUAL_COUNT = 8.0  # stands for the counts that a table does not know

Columns = dict[str, Tensor]


class Evidence(NamedTuple):
    """Named values for the M tokens of H translations."""

    row: Tensor  # [M] each token's translation
    sizes: Tensor  # [M] its characters
    words: Columns  # [M] each
    lines: Columns  # [H] each


@dataclass(frozen=True, eq=False)
class Witness:
    """Gives evidence on translations of one source text. The starts in their phrase records count all its tokens."""

    decoder: Decoder
    source: SourceText

    def __call__(self, found: Decoded) -> Evidence:
        phrases, table, pieces = found.phrases, self.decoder.model.table, self.source.pieces
        assert phrases is not None
        tokens, row, records = found.words.values.long(), found.words.owners(), phrases.values
        record = expand_ranges(records[:, 0], records[:, TARGET_LENGTH])[0]  # [M] each token's phrase
        links = word_links(phrases, table)
        linked = links.values[:, 1] + take(found.words.starts, links.owners())
        origin = segment_max(links.values[:, 0].long(), linked, len(tokens), -1)  # [M] a source token, or -1
        is_linked, origin = origin >= 0, torch.where(origin >= 0, origin, take(records[:, SOURCE_START], record))
        distinct, which = torch.unique(tokens, return_inverse=True)
        output_words = self.decoder.output_words
        forms = [output_words[word] for word in distinct.tolist()]
        sizes = take(tokens.new_tensor(list(map(len, forms))), which).float()
        terms = self.decoder.input.terms
        is_term = torch.isin(origin, terms.tokens_inside if terms else origin[:0]) & is_linked
        is_copy = (take(records[:, PAIR], record) < 0) & ~is_term
        read, written = self._source_words(found, origin), [forms[form] for form in which.tolist()]
        is_capital = origin.new_tensor([word[:1].isupper() for word in read], dtype=torch.bool)
        taken_for = (pieces.vocabulary.words[word] for word in take(pieces.sentences.values, origin).tolist())
        is_guess = is_capital.new_tensor(list(map(functools.cache(_is_respelt), read, taken_for)))
        words = {
            "linked": is_linked,
            "term": is_term,
            "copy": is_copy,
            "loan": is_copy & (tokens < len(table.target_vocabulary)) & ~is_capital,
            "respelt": is_guess & is_linked & ~is_term,
            "sign": take_flags((not any(map(str.isalnum, form)) for form in forms), which),
            "cognate": origin.new_tensor([_are_alike(*pair) for pair in zip(read, written, strict=True)]),
            "name": (is_copy | is_term) & is_capital,
            "size": sizes.log(),
            "in_source": torch.isin(
                take(pieces.sentences.owners(), origin) << 32 | tokens,
                pieces.sentences.owners() << 32 | take(self.decoder.input.copy_ids, pieces.sentences.values),
            ),
        }
        words |= {name: take(values, record) for name, values in self._phrase_scores(phrases).items()}
        words |= self._table_support(tokens, origin) | self._fluency(found.words) | self._votes(found.words, origin)
        words["rare"] = words["rare"] & is_linked & ~is_term
        given = take(found.scores.new_tensor([len(line) for line in self.source.lines]), found.sentence)
        ratio = ((repeatable_sum(sizes + 1, row, len(given)) + 1) / (given + 2)).log()
        lengths = found.words.lengths.float().clamp_(min=1)
        lines = {"length": lengths.log(), "shortness": lengths.rsqrt(), "ratio": ratio}
        return Evidence(row, sizes, {name: values.float() for name, values in words.items()}, lines)

    def _source_words(self, found: Decoded, origin: Tensor) -> list[str]:
        """The source's own characters for each token."""
        assert self.source.places is not None
        lines, places = take(found.sentence, found.words.owners()), take(self.source.places, origin)
        pairs = zip(lines.tolist(), places.tolist(), strict=True)
        return [self.source.segments[line].text[start:end] for line, (start, end) in pairs]

    def _phrase_scores(self, phrases: Ragged) -> Columns:
        """[phrases] each. A word that passed through has the scores of a sure pair, and a column of its own."""
        table, (start, read, written, pair) = self.decoder.model.table, phrases.values[:, : PAIR + 1].unbind(1)
        listed = where_true(pair >= 0)

        def of_pairs(column: Rows) -> Tensor:
            found = take(column, take(pair, listed))
            return found.new_zeros(len(pair), *found.shape[1:]).index_copy_(0, listed, found)

        scores = of_pairs(table.scores)
        columns = {name: _standard(scores, name).clamp(-15, 0) for name in STANDARD_SCORES}
        columns["inverse_lexical"] /= read
        columns["direct_lexical"] /= written.clamp(min=1)
        jumps = (start != (start + read).roll(1)) & (phrases.positions() > 0)
        return columns | {
            "probability": columns["direct_phrase"].exp(),
            "count": _known(of_pairs(table.counts)).log() * (pair >= 0),
            "read": read.float().log(),
            "written": written.clamp(min=1).float().log(),
            "jump": jumps,
        }

    def _table_support(self, tokens: Tensor, origin: Tensor) -> Columns:
        """How likely each token is in a translation of its source word, and of the longer phrases around that."""
        table, given, size = self.decoder.model.table, self.decoder.input, len(tokens)
        longest, sentences = table.sources.longest, given.sentences
        token, start = expand_ranges((origin - longest + 1).clamp_(min=0), (origin + 1).clamp_(max=longest))
        starts, which = torch.unique(start, return_inverse=True)
        room = (take(sentences.offsets, torch.searchsorted(sentences.offsets, starts, right=True)) - starts).clamp_(
            max=longest
        )
        words = take(given.source_ids, take(sentences.values, expand_ranges(starts, room)[1]))
        spans = take(table.sources.find_prefixes(words, room.cumsum(0) - room, room), which)  # [starts, longest]
        reaches = torch.arange(longest, device=tokens.device) >= (take(origin, token) - start)[:, None]
        cell = where_true((reaches & (spans > 0)).view(-1))
        phrase, token, is_single = take(spans.view(-1), cell), take(token, cell // longest), cell % longest == 0
        first = take(table.offsets, phrase)
        span, pair = expand_ranges(first, (take(table.offsets, phrase + 1) - first).clamp_(max=PAIRS_READ))
        has_token = (take(table.targets, pair) == take(take(tokens, token), span)[:, None]).any(1)
        chance = _standard(take(table.scores, pair), "direct_phrase").clamp(max=0).exp()
        support = repeatable_sum(chance * has_token, span, len(phrase)).clamp_(max=1)
        seen = repeatable_sum(_known(take(table.counts, pair)).clamp(max=1000), span, len(phrase))
        trust = seen / (seen + 1) * ~is_single

        def total(values: Tensor) -> Tensor:
            return repeatable_sum(values, token, size)

        alone, occurrences, contexts = total(support * is_single), total(seen * is_single), total(trust)
        return {
            "word_support": alone,
            "word_support_log": (alone + 0.01).log(),
            "phrase_support": (total(support * trust) + alone / 2) / (contexts + 0.5),
            "phrases_for": total(support * trust).log1p(),
            "phrases_against": total((1 - support) * trust).log1p(),
            "source_count": occurrences.log1p(),
            "rare": (occurrences > 0) & (occurrences < RAREST_COMMON),
        }

    def _fluency(self, words: Ragged) -> Columns:
        """The longest n-grams that the LM has for each token and the next, and how common the token is."""
        feature = next((own for own in self.decoder.model.features if isinstance(own, LanguageModelFeature)), None)
        if feature is None:
            return {}
        lm = feature.lm
        symbols = torch.cat(
            [feature.symbols, lm.vocabulary.ids(self.decoder.output_words[len(feature.symbols) :], lm.device)]
        )
        text = words.mapped(symbols)
        arcs = lm.longest_arcs(with_boundaries(text))
        place = torch.arange(len(text.values), device=lm.device) + 2 * text.owners() + 1
        own, following = take(arcs, place), take(arcs, place + 1)
        alone = lm.step_from_empty(text.values.long())[0].clamp(min=-14)
        expected = alone.exp() * take(text.lengths, text.owners())
        return {
            "order": lm.arc_orders(own),
            "next_order": lm.arc_orders(following),
            "context": lm.arc_weights(own).clamp(-14, 0),
            "next_context": lm.arc_weights(following).clamp(-14, 0),
            "frequency": alone,
            "by_chance": 1 - (-3 * expected).exp(),
        }

    def _votes(self, words: Ragged, origin: Tensor) -> Columns:
        """The share of the best translations of its sentence that have each token, and each token after its last."""
        piece = take(self.decoder.input.sentences.owners(), origin)
        if not len(piece):
            return {}
        rivals = self.decoder.again(piece.unique(), self.decoder.input.demands).decode(nbest=RIVALS)
        scores = rivals.scores * (SHARPNESS / self.decoder.model.scale)
        weight = scores - take(segment_logsumexp(scores, rivals.sentence, len(self.decoder.lengths)), rivals.sentence)
        voter, columns = rivals.words.owners(), {}
        for name, length in ("votes", 1), ("pair_votes", 2):
            ngrams = torch.cat([_ngrams(rivals.words, length), _ngrams(words, length)])
            numbers = torch.unique(ngrams, return_inverse=True)[1]
            ballots = torch.unique(voter << 32 | numbers[: len(voter)])
            keys = take(rivals.sentence, ballots >> 32) << 32 | ballots & 0xFFFFFFFF
            keys, which = torch.unique(torch.cat([keys, keys.new_full((1,), -1)]), return_inverse=True)
            shares = repeatable_sum(take(weight, ballots >> 32).exp(), which[:-1], len(keys))
            place, is_there = find_sorted(keys, piece << 32 | numbers[len(voter) :])
            columns[name] = take(shares, place) * is_there
        return columns | {"unanimous": columns["votes"] > 0.99}


def _are_alike(one: str, other: str) -> bool:
    return len(one) >= ALIKE and one[:ALIKE].lower() == other[:ALIKE].lower()


def _is_respelt(written: str, token: str) -> bool:
    """Whether a word was read as another, and not only in another case or form of the same letters."""
    one, other = (unicodedata.normalize("NFKC", lower(own)).casefold() for own in (written, unmarked(token)))
    return written.isalpha() and one != other.partition(SEPARATOR)[0]


def _known(counts: Tensor) -> Tensor:
    return torch.where(counts > 0, counts, USUAL_COUNT)


def _ngrams(words: Ragged, length: int) -> Tensor:
    """[M] a key for each token, or with a length of 2, for it and the one before it."""
    tokens = words.values.long()
    return tokens if length == 1 else (tokens.roll(1) * (words.positions() > 0)) << 32 | tokens


def _standard(scores: Tensor, name: str) -> Tensor:
    """[N] one of the standard scores, from a table's rows. An imported table may have fewer."""
    return scores[:, min(STANDARD_SCORES.index(name), scores.shape[1] - 1)]
