"""Reading the rows of finished tables, for the steps that make new tables from them."""

import torch
from torch import Tensor

from pivotmt.phrases.table import STANDARD_SCORES, PhraseTable, ReorderingLayout
from pivotmt.tensors.hashing import hash_columns
from pivotmt.tensors.segments import take

INVERSE, INVERSE_LEXICAL, DIRECT, DIRECT_LEXICAL = range(len(STANDARD_SCORES))
LAYOUT = ReorderingLayout("msd", "bidirectional")  # of every table that is made from others
TYPICAL_ORIENTATIONS = (0.6, 0.15, 0.25)  # where a table does not say


def pair_groups(sources: Tensor, targets: Tensor) -> tuple[Tensor, int]:
    """[N] a number for each distinct (source phrase, padded target words), by a 64-bit hash, and how many there are."""
    distinct, group = torch.unique(hash_columns(sources, targets.T), return_inverse=True)
    return group, len(distinct)


def orientation_probabilities(table: PhraseTable, rows: Tensor) -> Tensor:
    """[N, 2, 3] backward and forward, monotone, swap and discontinuous, whatever the table's layout."""
    result = torch.tensor(TYPICAL_ORIENTATIONS, device=table.device).repeat(len(rows), 2, 1)
    if table.layout:
        own = take(table.reordering, rows).exp_()
        for number, side in enumerate(("backward", "forward")):
            columns = [table.layout.column(side, orientation) for orientation in range(3)]
            if None not in columns:
                for orientation, column in enumerate(columns):
                    result[:, number, orientation] = own[:, column] / columns.count(column)
    return result.div_(result.sum(2, keepdim=True))  # an imported pair may have no scores, which reads as ones
