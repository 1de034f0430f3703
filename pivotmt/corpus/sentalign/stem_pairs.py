"""Which stems translate each other: by spelling, by outside knowledge, and by the links within sure beads."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align import Aligner, AlignerSettings
from pivotmt.corpus.sentalign.beads import Beads
from pivotmt.corpus.sentalign.sides import Documents
from pivotmt.settings import group_settings
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import expand_ranges, offsets_of, repeatable_sum, take, where_true
from pivotmt.text.vocabulary import SPECIAL_WORDS, Text

_DISCOUNT = 0.8  # a link is hardly evidence for the bead that it came from
_PRIOR_COUNT = 2.0  # occurrences that spelling and outside knowledge are worth
_PRIOR_SHARE = 0.9  # how often a word has the translation that they suggest
_LEAST_SHARE = 0.03
_MOST_EXPLAINED = 0.75
_ALIGNER = {"schedule": ["ibm2", "ibm2"], "prefix": 0, "threshold": 0.15}  # stems are cut already


@dataclass(frozen=True, eq=False)
class Links:
    stems: Tensor  # [2, L] distinct pairs of a source and a target stem
    counts: Tensor  # [L]
    seen: Tensor  # [2, V] occurrences of each stem in the text that was linked

    @staticmethod
    def learn(source: Ragged, target: Ragged, documents: Documents) -> "Links":
        """Count the links between the stems of sentence pairs, by the word aligner's EM."""
        settings, size = group_settings(AlignerSettings, "aligner", None, **_ALIGNER), len(documents.vocabulary)
        short = where_true(torch.maximum(source.lengths, target.lengths) <= settings.max_length)
        source, target = source.select(short), target.select(short)
        seen = torch.stack([side.values.bincount(minlength=size) for side in (source, target)]).float()
        if not len(source):
            return Links(source.offsets.new_zeros(2, 0), seen.new_zeros(0), seen)
        texts = Text(documents.vocabulary, source), Text(documents.vocabulary, target)
        alignment = Aligner.train_and_align(*texts, settings)[1]
        places = linked_tokens(source, target, alignment.links)
        stems = [take(source.values, places[0]), take(target.values, places[1])]
        return Links(*_totals(torch.stack(stems).long(), alignment.posteriors), seen)

    @staticmethod
    def within(beads: Beads, documents: Documents) -> "Links":
        sides = []
        for side, starts, sizes in zip(documents.sides, beads.starts.T, beads.sizes.T, strict=True):
            sides.append(side.stems.select(expand_ranges(starts, sizes)[1]).join(offsets_of(sizes)))
        return Links.learn(sides[0], sides[1], documents)


@dataclass(frozen=True, eq=False)
class StemOdds:
    """One direction. A word w of the emitted side is `unexplained[w] + mean(odds)` times likelier than by chance.

    The mean is over the words g of the given side, and odds = P(g | w) / P(g). This is IBM 1 by Bayes' rule.
    """

    words: Ragged  # for each given stem, the emitted stems that it explains
    odds: Tensor  # in the order of `words.values`
    unexplained: Tensor  # [V]
    emitted: Ragged  # the emitted sentences, less the words that nothing explains

    @staticmethod
    def estimate(documents: Documents, given: int, known: Links | None, learned: Links | None) -> "StemOdds":
        size, emitted = len(documents.vocabulary), 1 - given
        frequency = torch.stack([side.stems.values.bincount(minlength=size) for side in documents.sides]).float()
        frequency[:, : len(SPECIAL_WORDS)] = 0
        pairs, shares = _prior(frequency, emitted, known)
        if learned is not None:
            counts = torch.cat([shares * _PRIOR_COUNT, (learned.counts - _DISCOUNT).clamp_(min=0)])
            pairs, counts = _totals(torch.cat([pairs, learned.stems], 1), counts)
            shares = counts / take((learned.seen[emitted] - 1).clamp_(min=0) + _PRIOR_COUNT, pairs[emitted])
        kept = where_true(shares > _LEAST_SHARE)
        kept = take(kept, take(pairs[given], kept).sort(stable=True).indices)
        givens, words, shares = (take(values, kept) for values in (pairs[given], pairs[emitted], shares))
        explained = repeatable_sum(shares, words, size)
        odds = shares * frequency[given].sum() / take(frequency[given], givens)
        sentences = documents.sides[emitted].stems
        return StemOdds(
            Ragged.from_owners(words, givens, size),
            odds.mul_(16).round_().div_(16),  # so that sums are exact in any order
            1 - explained.clamp(max=_MOST_EXPLAINED),
            sentences.filter(take(explained > 0, sentences.values)),
        )


def _prior(frequency: Tensor, emitted: int, known: Links | None) -> tuple[Tensor, Tensor]:
    """[2, L] pairs of stems, and P(given | emitted). A given stem cannot explain more words than it has occurrences."""
    pairs = where_true(frequency.amin(0) > 0).expand(2, -1)
    weights = frequency.new_ones(pairs.shape[1])
    if known is not None:
        present = where_true(frequency.gather(1, known.stems).amin(0) > 0)
        pairs = torch.cat([pairs, known.stems.index_select(1, present)], 1)
        pairs, weights = _totals(pairs, torch.cat([weights, take(known.counts, present)]))
    counts = frequency.gather(1, pairs)
    shares = weights / take(repeatable_sum(weights, pairs[emitted], frequency.shape[1]), pairs[emitted])
    return pairs, _PRIOR_SHARE * torch.minimum(shares, counts[1 - emitted] / counts[emitted])


def _totals(pairs: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    keys, owner = (pairs[0] << 32 | pairs[1]).unique(return_inverse=True)
    return torch.stack([keys >> 32, keys & 0xFFFFFFFF]), repeatable_sum(counts, owner, len(keys))
