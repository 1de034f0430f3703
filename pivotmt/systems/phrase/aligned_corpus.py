"""A pair's training text, with its word links."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.phrases import PhraseSettings, PhraseTable, build_table
from pivotmt.phrases.sure_words import SureWords
from pivotmt.storage import stored
from pivotmt.systems.phrase.corpus_memory import CorpusMemory
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take
from pivotmt.text.vocabulary import Text
from pivotmt.translator.dev import DevSet


@stored(
    "aligned-corpus",
    private="give `pivot` synthetic text or a dev set, or give a good lean copy",
    seldom_used=("source", "target", "links"),
)
@dataclass(frozen=True, eq=False)
class AlignedCorpus:
    """What a pair was trained on, kept for the strategies that need more than its table."""

    source: Text
    target: Text
    links: Ragged
    dev: DevSet | None = None  # what the pair was last tuned on
    memory: CorpusMemory | None = None

    @property
    def held_out(self) -> DevSet | None:
        """The dev set, if it was taken out of this corpus and not given by the user."""
        return self.dev if self.dev and not self.dev.sets_style else None

    def select(self, rows: Tensor) -> "AlignedCorpus":
        return AlignedCorpus(self.source.select(rows), self.target.select(rows), self.links.select(rows))

    def table(self, settings: PhraseSettings) -> PhraseTable:
        return build_table(self.source, self.target, self.links, settings)

    def sure_words(self) -> SureWords:
        return SureWords.learn(self.source, self.target, self.links)

    def reversed(self) -> "AlignedCorpus":
        flipped = self.links.values.reshape(-1, 2).flip(1)
        order = torch.sort(self.links.owners() << 32 | flipped[:, 0].long() << 16 | flipped[:, 1]).indices
        return AlignedCorpus(self.target, self.source, self.links.with_values(take(flipped, order)))
