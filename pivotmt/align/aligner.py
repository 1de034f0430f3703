"""The trained aligner, on encoded text."""

import dataclasses
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align.cells import CellIndex
from pivotmt.align.em import train_counts
from pivotmt.align.linking import Alignment, link
from pivotmt.align.parameters import Counts, estimate
from pivotmt.align.settings import AlignerSettings
from pivotmt.align.spelling import similar_pairs
from pivotmt.align.stems import stem_text
from pivotmt.errors import InputError
from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.vocabulary import Text, Vocabulary


@stored("aligner", part=True)
@dataclass(frozen=True, eq=False)
class Aligner:
    settings: AlignerSettings
    stems: tuple[Vocabulary, Vocabulary]
    keys: Tensor  # [K] sorted: source stem << 32 | target stem, for the pairs that have a count
    counts: tuple[Counts, Counts]  # forward and reverse, with `pairs` in the order of `keys`

    @staticmethod
    def train(source: Text, target: Text, settings: AlignerSettings) -> "Aligner":
        index = _index(source, target, settings)
        return Aligner._keep(index, train_counts(index, similar_pairs(index), settings), settings)

    @staticmethod
    def train_and_align(source: Text, target: Text, settings: AlignerSettings) -> tuple["Aligner", Alignment]:
        """The same as `train` and then `align`, with one index of the corpus for both."""
        index, counts, alignment = _train_and_link(source, target, settings)
        return Aligner._keep(index, counts, settings), alignment

    @staticmethod
    def _keep(index: CellIndex, counts: tuple[Counts, Counts], settings: AlignerSettings) -> "Aligner":
        used = counts[0].pairs.logical_or(counts[1].pairs)
        used[0] = True  # a pair of padding, so that there is always a key to compare with
        slots = where_true(used)
        sources, targets = index.stems_of(slots)
        keys, order = (sources << 32 | targets).sort()
        forward, reverse = (dataclasses.replace(own, pairs=take(own.pairs, take(slots, order))) for own in counts)
        return Aligner(settings, index.vocabularies, keys, (forward, reverse))

    def align(self, source: Text, target: Text) -> Alignment:
        """Unseen words are linked by their spelling and their neighbours."""
        index = _index(source, target, self.settings, self.stems)
        parameters = estimate(self._counts_in(index), similar_pairs(index), self.stems, self.settings)
        return link(index, parameters, len(source), self.settings)

    def _counts_in(self, index: CellIndex) -> tuple[Counts, Counts]:
        """The counts in the ids and slots of another corpus."""
        ids = [own.ids(new.words, index.device).long() for own, new in zip(self.stems, index.vocabularies, strict=True)]
        wanted = index.combine(torch.bitwise_or, ids[0] << 32, ids[1])
        places = torch.searchsorted(self.keys, wanted).clamp_(max=len(self.keys) - 1)
        places.masked_fill_(take(self.keys, places) != wanted, 0)
        forward, reverse = (
            dataclasses.replace(
                own, pairs=take(own.pairs, places), given=take(own.given, given), null=take(own.null, emitted)
            )
            for own, given, emitted in zip(self.counts, ids, reversed(ids), strict=True)
        )
        return forward, reverse


def align(source: Text, target: Text, settings: AlignerSettings) -> Ragged:
    """Train on a corpus and return its links, as in `Alignment.links`."""
    return _train_and_link(source, target, settings)[2].links


def _train_and_link(
    source: Text, target: Text, settings: AlignerSettings
) -> tuple[CellIndex, tuple[Counts, Counts], Alignment]:
    index = _index(source, target, settings)
    similar = similar_pairs(index)
    counts = train_counts(index, similar, settings)
    parameters = estimate(counts, similar, index.vocabularies, settings)
    return index, counts, link(index, parameters, len(source), settings)


def _index(
    source: Text,
    target: Text,
    settings: AlignerSettings,
    known: tuple[Vocabulary | None, Vocabulary | None] = (None, None),
) -> CellIndex:
    if len(source) != len(target):
        raise InputError(f"cannot align {len(source)} source lines with {len(target)} target lines; they must pair up")
    stems = stem_text(source, settings, known[0]), stem_text(target, settings, known[1])
    return CellIndex.build(*stems, settings.max_length)
