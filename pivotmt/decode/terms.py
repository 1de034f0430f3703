"""Terms: spans of the input whose translation is fixed."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.phrases.links import source_bits, target_bits
from pivotmt.phrases.table import LONGEST_PHRASE, PhraseTable
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, offsets_of, take
from pivotmt.text.vocabulary import Text


@dataclass(frozen=True, eq=False)
class TextWithSpans(Text):
    """A text with T terms, neither side of which has more than LONGEST_PHRASE tokens, and with rules of order."""

    starts: Tensor  # [T] rising places among all tokens
    lengths: Tensor  # [T]
    translations: Ragged  # [T rows] in this text's vocabulary
    rules: Ragged  # each sentence's, among its own tokens; see zones.py


@dataclass(frozen=True, eq=False)
class Terms:
    """T terms among M tokens."""

    starts: Tensor  # [T] rising
    lengths: Tensor  # [T]
    wanted: Tensor  # [T, LONGEST_PHRASE] output ids, padded with 0
    tokens: int  # M

    @cached_property
    def wanted_lengths(self) -> Tensor:
        return self.wanted.count_nonzero(1)

    @cached_property
    def before(self) -> Tensor:
        """[M + 1] how many terms start before each place."""
        return offsets_of(torch.bincount(self.starts, minlength=self.tokens))

    @cached_property
    def tokens_inside(self) -> Tensor:
        return expand_ranges(self.starts, self.lengths)[1]

    def counts(self, starts: Tensor, lengths: Tensor) -> Tensor:
        """[N] how many terms start in each of N spans."""
        return take(self.before, starts + lengths) - take(self.before, starts)

    def within(self, starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Every term that starts in one of N spans, as (the span, the term)."""
        return expand_ranges(take(self.before, starts), self.counts(starts, lengths))

    def of_rows(self, sentences: Ragged, rows: Tensor) -> "Terms":
        """The terms of some sentences, placed as `sentences.select(rows)` has them."""
        starts, lengths = take(sentences.offsets, rows), take(sentences.lengths, rows)
        row, term = self.within(starts, lengths)
        places = take(self.starts, term) + take(offsets_of(lengths)[:-1] - starts, row)
        return Terms(places, take(self.lengths, term), take(self.wanted, term), int(lengths.sum()))

    def places(self, table: PhraseTable, pair: Tensor, start: Tensor, term: Tensor) -> Tensor:
        """[N] where each pair, used at `start`, has a term's translation linked to that term alone; or -1."""
        targets = pad(take(table.targets, pair), (0, 2 * LONGEST_PHRASE - table.targets.shape[1]))
        wanted, links = take(self.wanted, term), take(table.links, pair)
        own_links = source_bits(take(self.starts, term) - start, take(self.lengths, term))
        found, length = torch.full_like(pair, -1), take(self.wanted_lengths, term)
        for place in range(table.targets.shape[1]):
            same = ((targets[:, place : place + LONGEST_PHRASE] == wanted) | (wanted == 0)).all(1)
            # The term has links, and each link that has one end in the term or in those words has both there.
            alone = (links & own_links != 0) & (links & (own_links ^ target_bits(place, length)) == 0)
            found.masked_fill_(same & alone, place)
        return found
