"""BLEU's statistics on tensors, for the hundreds of thousands of translations that tuning looks at."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pivotmt.tensors.hashing import HashTable
from pivotmt.tensors.prefixes import prefix_levels
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, segment_sum, take, where_true

ORDER = 4
# Columns of the statistics. They add up over sentences.
MATCHES, TOTALS, REFERENCE_LENGTH = slice(0, ORDER), slice(ORDER, 2 * ORDER), 2 * ORDER


class ReferenceNgrams:
    """A trie of each sentence's reference n-grams. An n-gram's id counts from 1 in its order, sentence by sentence."""

    def __init__(self, references: Sequence[Ragged], longest: int = ORDER) -> None:
        sentences = len(references[0])
        self.lengths = torch.stack([reference.lengths for reference in references], dim=1)  # [sentences, references]
        self.tables: list[HashTable] = []
        self.allowed: list[Tensor] = []  # [n-grams] the highest count in any one reference; float64, to round true
        self.first: list[Tensor] = []  # [sentences + 1] where each sentence's n-grams begin
        text = Ragged.concatenate(references)
        row, sentence = text.owners(), torch.arange(sentences, device=text.device)
        for order, level in enumerate(prefix_levels(text.values, *text.suffixes(), row % sentences, longest)):
            keys, sentence = (level.parent + (order > 0)) << 32 | level.word, take(sentence, level.parent)
            cells = level.prefix * len(references) + take(row, level.spans) // sentences
            counts = torch.bincount(cells, minlength=len(keys) * len(references))
            ids = torch.arange(1, len(keys) + 1, device=keys.device)
            self.tables.append(HashTable.build(keys, ids))
            self.allowed.append(counts.view(-1, len(references)).amax(1).double())
            self.first.append(offsets_of(torch.bincount(sentence, minlength=sentences)))

    def matches(self, hypotheses: Ragged, sentence: Tensor) -> Tensor:
        """[H, orders] clipped counts for hypotheses of the given sentences, whose word ids are the references'."""
        row = hypotheses.owners()
        start = torch.arange(len(row), device=row.device).add_(row)  # in `words`, where a -1 ends each row's n-grams
        words = row.new_full((len(row) + len(hypotheses) + len(self.tables),), -1)
        words.scatter_(0, start, hypotheses.values.long())
        prefix, matches = take(sentence, row), []
        for order, (table, allowed, first) in enumerate(zip(self.tables, self.allowed, self.first, strict=True)):
            ngram = table.find(prefix.bitwise_left_shift_(32).bitwise_or_(take(words[order:], start)))
            found = where_true(ngram)
            start, row, prefix = take(start, found), take(row, found), take(ngram, found)
            # Each hypothesis has a counter for each of its sentence's n-grams.
            blocks = offsets_of(take(first.diff(), sentence))
            counter = take(blocks[:-1] - take(first, sentence) - 1, row).add_(prefix)
            counts = take(segment_sum(torch.ones_like(counter, dtype=torch.int32), counter, int(blocks[-1])), counter)
            share = (take(allowed, prefix - 1) / counts).clamp_(max=1)  # clipping, spread over the occurrences
            matches.append(segment_sum(share, row, len(hypotheses)).round_().long())
        return torch.stack(matches, dim=1)

    def statistics(self, hypotheses: Ragged, sentence: Tensor) -> Tensor:
        """[H, 9] int64: BLEU's."""
        matches, lengths = self.matches(hypotheses, sentence).unbind(1), hypotheses.lengths
        totals = [(lengths - order).clamp_(min=0) for order in range(ORDER)]
        candidates = take(self.lengths, sentence)
        closest = (2 * (candidates - lengths[:, None]).abs() + (candidates > lengths[:, None])).argmin(1, keepdim=True)
        return torch.stack([*matches, *totals, candidates.gather(1, closest)[:, 0]], dim=1)


def log_bleu(statistics: Tensor, softness: float = 0.0) -> Tensor:
    """[..., 9] summed statistics to log BLEU. `softness` rounds the brevity penalty's corner, for gradients."""
    statistics = statistics.double()
    precision = ((statistics[..., MATCHES] + 0.01).log() - (statistics[..., TOTALS] + 0.01).log()).mean(-1)
    shortfall = statistics[..., REFERENCE_LENGTH] / (statistics[..., TOTALS.start] + 0.01) - 1
    return precision - (torch.nn.functional.softplus(shortfall, 1 / softness) if softness else shortfall.clamp(min=0))
