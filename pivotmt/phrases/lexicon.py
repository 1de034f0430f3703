"""Word translation probabilities from links, and the lexical weights of Koehn, Och and Marcu (2003)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import find_sorted, merged_counts, offsets_of, segment_sum, take, where_true
from pivotmt.tensors.shuffle import map_batches
from pivotmt.text.vocabulary import UNKNOWN

NULL = UNKNOWN  # what an unlinked word is paired with; no training word has this id
UNSEEN = 1e-7  # the probability of two words that were never linked

# Sums are taken in fixed point, so that they do not depend on their order.
_PROBABILITY_UNIT = 2.0**-46
_LOG_UNIT = 2.0**-24
_TOKEN_BYTES = 60  # the peak of counting links
_KEYS_BEFORE_MERGING = 1 << 20


@dataclass(frozen=True, eq=False)
class TokenWeights:
    """Running sums of each token's log probability given the words that it is linked to.

    No link leaves a phrase pair, so its lexical weight is the sum over its span.
    """

    running: Tensor  # [tokens + 1] int64

    def of_spans(self, starts: Tensor, lengths: Tensor) -> Tensor:
        return (take(self.running, starts + lengths) - take(self.running, starts)).float().mul_(_LOG_UNIT)


@dataclass(frozen=True, eq=False)
class Lexicon:
    """K pairs of words, either of which may be NULL."""

    keys: Tensor  # [K] int64, sorted: source word << 32 | target word
    probabilities: Tensor  # [K, 2] float32: w(source | target), w(target | source)

    @staticmethod
    def from_counts(keys: Tensor, counts: Tensor) -> "Lexicon":
        columns = []
        for given in (keys & 0xFFFFFFFF, keys >> 32):
            totals = segment_sum(counts, given, int(given.max()) + 1 if len(given) else 0)
            columns.append((counts.double() / take(totals, given)).float())
        return Lexicon(keys, torch.stack(columns, dim=1))

    @staticmethod
    def estimate(source: Ragged, target: Ragged, links: Ragged) -> "Lexicon":
        """Relative frequencies of the links of a corpus."""
        return Lexicon.from_counts(*Lexicon.count_links(source, target, links))

    @staticmethod
    def count_links(source: Ragged, target: Ragged, links: Ragged) -> tuple[Tensor, Tensor]:
        """A corpus's sorted keys and their counts, taken in batches."""

        def count(start: int, stop: int) -> tuple[Tensor, Tensor]:
            keys = _word_pairs(*(side.slice(start, stop) for side in (source, target, links)))[0]
            return torch.unique(keys, return_counts=True)

        costs = (source.offsets + target.offsets) * _TOKEN_BYTES
        parts: list[tuple[Tensor, Tensor]] = []
        for part in map_batches(count, costs, "counting words"):
            parts.append(part)
            if sum(len(keys) for keys, _ in parts) > 3 * len(parts[0][0]) + _KEYS_BEFORE_MERGING:
                parts = [merged_counts(parts)]
        return merged_counts(parts)

    @staticmethod
    def count_weighted_links(source: Ragged, target: Ragged, links: Ragged, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Keys and counts for `from_counts`, where each linked row counts as often as its integer weight."""
        keys, source_token, target_token = _word_pairs(source, target, links)
        null = weights.new_zeros(1)
        source_weight, target_weight = (torch.cat([take(weights, side.owners()), null]) for side in (source, target))
        weight = torch.maximum(take(source_weight, source_token), take(target_weight, target_token))
        return merged_counts([(keys, weight)])

    def lookup(self, keys: Tensor) -> Tensor:
        """[N, 2] the probabilities of any word pairs."""
        wanted, inverse = torch.unique(keys, return_inverse=True)
        if not len(self.keys):
            return self.probabilities.new_full((len(keys), 2), UNSEEN)
        place, seen = find_sorted(self.keys, wanted)
        return take(take(self.probabilities, place).masked_fill_(~seen[:, None], UNSEEN), inverse)

    def token_weights(self, source: Ragged, target: Ragged, links: Ragged) -> tuple[TokenWeights, TokenWeights]:
        """For the source tokens, then the target tokens, of any linked sentences or phrases."""
        keys, source_token, target_token = _word_pairs(source, target, links)
        inverse, direct = self.lookup(keys).unbind(1)
        return _average(inverse, source_token, len(source.values)), _average(direct, target_token, len(target.values))

    def weights(self, source: Ragged, target: Ragged, links: Ragged) -> Tensor:
        """[P, 2] the inverse and direct log lexical weights of any P phrase pairs; see `unpack_links`."""
        sides = zip(self.token_weights(source, target, links), (source, target), strict=True)
        return torch.stack([weights.of_spans(side.starts, side.lengths) for weights, side in sides], dim=1)


def _word_pairs(source: Ragged, target: Ragged, links: Ragged) -> tuple[Tensor, Tensor, Tensor]:
    """The key and the two tokens of each link, and of each unlinked token. NULL stands one past the last token."""
    source_token, target_token = linked_tokens(source, target, links)
    source_null, target_null = len(source.values), len(target.values)
    lone_source = where_true(torch.bincount(source_token, minlength=source_null) == 0)
    lone_target = where_true(torch.bincount(target_token, minlength=target_null) == 0)
    source_token = torch.cat([source_token, lone_source, torch.full_like(lone_target, source_null)])
    target_token = torch.cat([target_token, torch.full_like(lone_source, target_null), lone_target])
    null = source.values.new_full((1,), NULL)
    keys = take(torch.cat([source.values, null]), source_token).long() << 32
    return keys.bitwise_or_(take(torch.cat([target.values, null]), target_token)), source_token, target_token


def _average(probabilities: Tensor, token: Tensor, tokens: int) -> TokenWeights:
    sums = segment_sum((probabilities / _PROBABILITY_UNIT).long().clamp_(min=1), token, tokens + 1)[:-1]
    means = sums.double().div_(torch.bincount(token, minlength=tokens + 1)[:-1]).mul_(_PROBABILITY_UNIT)
    return TokenWeights(offsets_of(means.log_().div_(_LOG_UNIT).round_().long()))
