"""The trained aligner, on encoded text."""

import dataclasses
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.align.cells import CellIndex
from pivotmt.align.clustering import word_classes
from pivotmt.align.em import Training
from pivotmt.align.fertility import DISTORTIONS, FertilityCounts
from pivotmt.align.linking import Alignment, link
from pivotmt.align.parameters import Counts, Estimates, estimate
from pivotmt.align.settings import AlignerSettings
from pivotmt.align.spelling import similar_pairs
from pivotmt.align.stems import stem_text
from pivotmt.errors import InputError
from pivotmt.storage import stored
from pivotmt.tensors.checkpoints import checkpoint
from pivotmt.tensors.memory import release_freed_memory
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import find_sorted, take, where_true
from pivotmt.tensors.spill import Spill
from pivotmt.text.vocabulary import UNKNOWN, Text, Vocabulary

# These give the saved counts their meaning or their shape.
_FIXED_SETTINGS = ("agreement", "prefix", "classes", "max_length")


@stored("aligner", part=True)
@dataclass(frozen=True, eq=False)
class Aligner:
    settings: AlignerSettings
    stems: tuple[Vocabulary, Vocabulary]
    keys: Tensor  # [K] sorted: source stem << 32 | target stem, for the pairs that have a count
    counts: tuple[Counts, Counts]  # forward and reverse, with `pairs` in the order of `keys`

    @staticmethod
    def train(source: Text, target: Text, settings: AlignerSettings) -> "Aligner":
        with Spill(source.device) as spill:
            training = _prepare(source, target, settings, spill)
            return Aligner._keep(training.index, training.run(), settings)

    @staticmethod
    def train_and_align(source: Text, target: Text, settings: AlignerSettings) -> tuple["Aligner", Alignment]:
        """The same as `train` and then `align`, with one index of the corpus for both."""
        return _train_and_link(source, target, settings)

    def resume(self, source: Text, target: Text, settings: AlignerSettings) -> tuple["Aligner", Alignment]:
        """Run the schedule on more text, on top of this aligner's counts. Gives a new aligner and the text's links."""
        for name in _FIXED_SETTINGS:
            if getattr(settings, name) != (saved := getattr(self.settings, name)):
                raise InputError(f"this aligner was trained with aligner.{name}={saved}; keep that, or train a new one")
        newer, alignment = _train_and_link(source, target, settings, self)
        return self._updated(newer), alignment

    @staticmethod
    def _keep(index: CellIndex, counts: tuple[Counts, Counts], settings: AlignerSettings) -> "Aligner":
        used = counts[0].pairs.logical_or(counts[1].pairs)
        used[0] = True  # a pair of padding, so that there is always a key to compare with
        slots = where_true(used)
        sources, targets = index.stems_of(slots)
        keys, order = (sources << 32 | targets).sort()
        forward, reverse = (dataclasses.replace(own, pairs=take(own.pairs, take(slots, order))) for own in counts)
        return Aligner(settings, index.vocabularies, keys, (forward, reverse))

    def _updated(self, newer: "Aligner") -> "Aligner":
        """`newer`, with our counts for the stems and the pairs that it lacks."""
        stems = _joined(self.stems, newer.stems)
        ids = _ids(stems, newer.stems, self.keys.device)
        renamed = take(ids[0], newer.keys >> 32) << 32 | take(ids[1], newer.keys & 0xFFFFFFFF)
        keys, places = torch.cat([self.keys, renamed]).unique(return_inverse=True)
        our_places, new_places = places.split([len(self.keys), len(renamed)])

        def direction(side: int) -> Counts:
            old, new = self.counts[side], newer.counts[side]
            pairs = torch.zeros_like(keys).index_copy_(0, our_places, old.pairs).index_copy_(0, new_places, new.pairs)
            given = _overlay(old.given, new.given, ids[side], len(stems[side]))
            null = _overlay(old.null, new.null, ids[1 - side], len(stems[1 - side]))
            fertility = new.fertility and _updated_fertility(old, new.fertility, ids[side], len(stems[side]))
            return dataclasses.replace(new, pairs=pairs, given=given, null=null, fertility=fertility)

        return Aligner(newer.settings, stems, keys, (direction(0), direction(1)))

    def align(self, source: Text, target: Text) -> Alignment:
        """Link a text without training on it. Unseen words are linked by their spelling and their neighbours."""
        _check_lengths(source, target)
        sides = zip((source, target), self.stems, strict=True)
        first, second = (stem_text(text, self.settings, known, training=False) for text, known in sides)
        with Spill(source.device) as spill:
            index = CellIndex.build(first, second, self.settings.max_length, spill)
            parameters = estimate(self._counts_in(index), similar_pairs(index), self.stems, self.settings)
            return link(index, parameters, len(source), self.settings)

    def _counts_in(self, index: CellIndex) -> tuple[Counts, Counts]:
        """The counts in the ids and slots of another corpus."""
        ids = _ids(self.stems, index.vocabularies, index.device)

        def find(sources: Tensor, targets: Tensor) -> Tensor:
            return torch.mul(*find_sorted(self.keys, sources | targets)).int()

        places = index.combine(find, ids[0] << 32, ids[1])

        def direction(own: Counts, given: Tensor, emitted: Tensor) -> Counts:
            fertility = own.fertility and dataclasses.replace(
                own.fertility,
                classes=take(own.fertility.classes, given),
                fertilities=take(own.fertility.fertilities, given),
            )
            return dataclasses.replace(
                own,
                pairs=take(own.pairs, places),
                given=take(own.given, given),
                null=take(own.null, emitted),
                fertility=fertility,
            )

        return direction(self.counts[0], *ids), direction(self.counts[1], *reversed(ids))


def align(source: Text, target: Text, settings: AlignerSettings) -> Ragged:
    """Train on a corpus and return its links, as in `Alignment.links`."""
    with Spill(source.device) as spill:
        index, counts, parameters = _train(source, target, settings, spill)
        del counts  # the links can have their room
        return link(index, parameters, len(source), settings).links


def _train_and_link(
    source: Text, target: Text, settings: AlignerSettings, earlier: Aligner | None = None
) -> tuple[Aligner, Alignment]:
    with Spill(source.device) as spill:
        index, counts, parameters = _train(source, target, settings, spill, earlier)
        aligner = Aligner._keep(index, counts, settings)
        del counts
        return aligner, link(index, parameters, len(source), settings)


def _train(
    source: Text, target: Text, settings: AlignerSettings, spill: Spill, earlier: Aligner | None = None
) -> tuple[CellIndex, tuple[Counts, Counts], tuple[Estimates, Estimates]]:
    training = _prepare(source, target, settings, spill, earlier)
    release_freed_memory()
    counts = checkpoint("alignment counts", (source, target, settings, earlier), training.run, source.device)
    return training.index, counts, estimate(counts, training.similar, training.stems, settings)


def _prepare(
    source: Text, target: Text, settings: AlignerSettings, spill: Spill, earlier: Aligner | None = None
) -> Training:
    _check_lengths(source, target)
    known = earlier.stems if earlier else (None, None)
    sides = stem_text(source, settings, known[0]), stem_text(target, settings, known[1])
    index = CellIndex.build(*sides, settings.max_length, spill)
    counts = earlier._counts_in(index) if earlier else None

    def classes(side: int) -> Tensor:
        if counts and (fertility := counts[side].fertility):
            return fertility.classes
        return word_classes(sides[side].whole(), settings.classes)

    fertile = any(model in DISTORTIONS for model in settings.schedule)
    stems = _joined(earlier.stems, index.vocabularies) if earlier else index.vocabularies
    return Training(index, similar_pairs(index), stems, (classes(0), classes(1)) if fertile else None, counts, settings)


def _overlay(old: Tensor, new: Tensor, ids: Tensor, size: int) -> Tensor:
    """[size, ...] the old rows and then zeros, with the new rows at `ids`."""
    return torch.cat([old, old.new_zeros(size - len(old), *old.shape[1:])]).index_copy_(0, ids, new)


def _updated_fertility(old: Counts, new: FertilityCounts, ids: Tensor, size: int) -> FertilityCounts:
    classes = old.fertility.classes if old.fertility else new.classes[UNKNOWN].expand(len(old.given))
    fertilities = old.fertility.fertilities if old.fertility else new.fertilities[:0]
    return dataclasses.replace(
        new,
        classes=_overlay(classes, new.classes, ids, size),
        fertilities=_overlay(fertilities, new.fertilities, ids, size),
    )


def _joined(old: tuple[Vocabulary, Vocabulary], new: tuple[Vocabulary, Vocabulary]) -> tuple[Vocabulary, Vocabulary]:
    """The old stems keep their ids."""
    return Vocabulary.of(old[0].words + new[0].words), Vocabulary.of(old[1].words + new[1].words)


def _ids(
    own: tuple[Vocabulary, Vocabulary], other: tuple[Vocabulary, Vocabulary], device: torch.device
) -> list[Tensor]:
    """For each side, our id of each of the other stems."""
    return [ours.ids(theirs.words, device).long() for ours, theirs in zip(own, other, strict=True)]


def _check_lengths(source: Text, target: Text) -> None:
    if len(source) != len(target):
        raise InputError(f"cannot align {len(source)} source lines with {len(target)} target lines; they must pair up")
