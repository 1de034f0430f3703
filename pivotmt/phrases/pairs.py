"""Scored phrase pairs in any order, and the table made from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.phrases.table import PAIR_COLUMNS, STANDARD_SCORES, PhraseTable, PhraseTrie, ReorderingLayout
from pivotmt.tensors.memory import require_room
from pivotmt.tensors.records import Columns
from pivotmt.tensors.segments import best_in_group, offsets_of, take
from pivotmt.text.vocabulary import Vocabulary

_RANKING_WEIGHTS = (0.5, 0.25, 1.0, 0.25)  # of STANDARD_SCORES


@dataclass(frozen=True, eq=False)
class Pairs(Columns):
    """P pairs. The other fields are those of PhraseTable."""

    sources: Tensor  # [P] int32 ids in a PhraseTrie
    targets: Tensor
    scores: Tensor
    reordering: Tensor
    links: Tensor
    counts: Tensor

    @staticmethod
    def of_rows(table: PhraseTable, sources: Tensor, rows: Tensor) -> "Pairs":
        """Some of a table's pairs, under other ids for their source phrases."""
        return Pairs(sources, **{name: take(getattr(table, name), rows) for name in PAIR_COLUMNS})

    def best(self, keep: int | None, own_limits: Tensor | None = None) -> "Pairs":
        """Each source phrase's best pairs by a fixed mix of STANDARD_SCORES, sorted by source, then best first.

        `own_limits` is [S], for the source phrases that keep fewer.
        """
        if not len(self):
            return self
        merit = torch.zeros_like(self.counts)
        for column, weight in zip(self.scores.unbind(1), _RANKING_WEIGHTS, strict=False):
            merit += column * weight
        owner = self.sources - self.sources.min()
        rows, rank = best_in_group(merit, owner, int(owner.max()) + 1, keep or len(self))
        return self.select(rows if own_limits is None else rows[rank < take(own_limits, take(self.sources, rows))])


def assemble_table(
    parts: Sequence[Pairs],
    sources: PhraseTrie,
    source_vocabulary: Vocabulary,
    target_vocabulary: Vocabulary,
    layout: ReorderingLayout | None,
    score_names: tuple[str, ...] = STANDARD_SCORES,
) -> PhraseTable:
    """A table of distinct pairs, which may come in any order. The pairs of one source phrase keep theirs."""
    size = sum(column.nbytes for part in parts for column in part.columns) if len(parts) > 1 else 0
    what = f"a table of {sum(map(len, parts)):,} phrase pairs"
    require_room(
        size, parts[0].sources.device, what, "keep fewer, with phrases.keep, phrases.prune_from or strategy.keep"
    )
    pairs = Pairs.concatenate(parts)
    if bool((pairs.sources.diff() < 0).any()):
        pairs = pairs.select(torch.sort(pairs.sources, stable=True).indices)
    return PhraseTable(
        source_vocabulary=source_vocabulary,
        target_vocabulary=target_vocabulary,
        sources=sources,
        offsets=offsets_of(torch.bincount(pairs.sources, minlength=len(sources))),
        score_names=score_names,
        layout=layout,
        **{name: getattr(pairs, name) for name in PAIR_COLUMNS},
    )
