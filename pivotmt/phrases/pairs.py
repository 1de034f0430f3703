"""Scored phrase pairs in any order, and the table made from them."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.phrases.compact import BYTES_TO_PACK, packed_columns, with_packed_index
from pivotmt.phrases.table import PAIR_COLUMNS, STANDARD_SCORES, PhraseTable, PhraseTrie, ReorderingLayout
from pivotmt.tensors.memory import require_room
from pivotmt.tensors.records import Columns
from pivotmt.tensors.segments import best_in_group, offsets_of, take
from pivotmt.tensors.spill import Spill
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
    parts: Iterable[Pairs],
    sources: PhraseTrie,
    source_vocabulary: Vocabulary,
    target_vocabulary: Vocabulary,
    layout: ReorderingLayout | None,
    score_names: tuple[str, ...] = STANDARD_SCORES,
    *,
    plain: bool = False,
) -> PhraseTable:
    """A table of distinct pairs, which may come in any order. The pairs of one source phrase keep theirs.

    It is compact, unless it is `plain`, which is quicker for one that serves a single input.
    The parts wait in a spill, so those of an iterator are never all in memory.
    """
    with Spill(sources.keys.device) as spill:
        tickets = [spill.put(part.columns) for part in parts]

        def runs_of(name: str) -> list[Tensor]:
            return [spill.get([ticket[("sources", *PAIR_COLUMNS).index(name)]])[0] for ticket in tickets]

        owners = torch.cat(runs_of("sources"))
        what, remedy = f"a table of {len(owners):,} phrase pairs", "phrases.keep, phrases.prune_from or strategy.keep"
        require_room(len(owners) * BYTES_TO_PACK, owners.device, what, f"keep fewer, with {remedy}")
        order = torch.sort(owners, stable=True).indices if bool((owners.diff() < 0).any()) else None

        def sorted_runs(name: str) -> list[Tensor]:
            return runs_of(name) if order is None else [take(torch.cat(runs_of(name)), order)]

        columns = (
            {name: torch.cat(sorted_runs(name)) for name in PAIR_COLUMNS} if plain else packed_columns(sorted_runs)
        )
    offsets = offsets_of(torch.bincount(owners, minlength=len(sources)))
    table = PhraseTable(
        source_vocabulary, target_vocabulary, sources, offsets, score_names=score_names, layout=layout, **columns
    )
    return table if plain else with_packed_index(table)
