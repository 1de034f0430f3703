"""Word links for new pairs, from what every model has: its table's words, and the links that it has learned since.

An HMM in each direction reads one lexicon, in which those counts are added to the new pairs' own. A cell's own count
is left out, so a word that is seen once cannot collect its whole sentence.
"""

from dataclasses import dataclass

import torch
from anyascii import anyascii
from torch import Tensor

from pivotmt.overlay.counts import GrowingCounts
from pivotmt.phrases.lexicon import NULL, Lexicon
from pivotmt.phrases.rows import DIRECT, DIRECT_LEXICAL, INVERSE, INVERSE_LEXICAL
from pivotmt.phrases.table import PhraseTable
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import expand_ranges, repeatable_sum, segment_max, take, where_true
from pivotmt.text.vocabulary import Text

LONGEST_LINKED = 250  # tokens
_PAIRS_A_GRID, _ROUNDS, _FEWEST_TO_ITERATE = 100, 4, 20
_MOST_TRUST, _TYPICAL_TRUST = 20, 3  # occurrences that the table's knowledge of a word counts as
_ANY_WORD, _ALIKE = 2e-3, 0.5  # counts that any two words get, and two that begin alike
_LETTERS_ALIKE = 4
_UNLINKED = 5e-5  # the probability that a word comes from no other
_JUMP_DECAY, _ANY_JUMP, _DIAGONAL = 0.45, 0.01, 2.0
_LINKED_FROM = 0.4  # the two directions' mean posterior
_COMMON_WORDS, _MOST_REPLACED = 30, 2
_NULL_PROBABILITY = 0.02


@dataclass(frozen=True, eq=False)
class Linker:
    """Links texts whose vocabularies begin with the table's."""

    table: PhraseTable
    learned: GrowingCounts  # links by `source << 32 | target`; a word's own count has NULL for the other
    source: Text
    target: Text

    def links(self) -> Ragged:
        source, target = self.source.sentences, self.target.sentences
        sizes = source.lengths * target.lengths * (torch.maximum(source.lengths, target.lengths) <= LONGEST_LINKED)
        row, cell = expand_ranges(torch.zeros_like(sizes), sizes)  # [C]
        width = take(target.lengths, row)
        points = torch.stack([cell // width, cell % width], dim=1)
        left, right = linked_tokens(source, target, Ragged.from_lengths(points, sizes))
        keys, pair = torch.unique(
            take(source.values, left).long() << 32 | take(target.values, right), return_inverse=True
        )
        counts, totals = (take(values, pair) for values in self._known(keys))
        posteriors = torch.zeros_like(counts)  # [C, 2]
        for number in range(_ROUNDS if len(source) >= _FEWEST_TO_ITERATE else 1):
            agreed = posteriors.prod(1).sqrt_()
            others = (take(repeatable_sum(agreed, pair, len(keys)), pair) - agreed).clamp_(min=0)
            seen = [
                take(take(torch.bincount(side.values), side.values), own)
                for side, own in ((target, right), (source, left))
            ]
            emissions = (counts + others[:, None]) / (totals + (torch.stack(seen, dim=1) - 1) * (number > 0))
            posteriors = self._posteriors(emissions, points, sizes)
        is_linked = posteriors.mean(1) > _LINKED_FROM
        if len(source) < _FEWEST_TO_ITERATE:
            is_linked[self._replacements(is_linked, row, left, right)] = True
        kept = where_true(is_linked)
        return Ragged.from_owners(take(points, kept).int(), take(row, kept), len(source))

    def _replacements(self, is_linked: Tensor, row: Tensor, left: Tensor, right: Tensor) -> Tensor:
        """The cells of words that a person put in another's place, which the table has never seen as translations.

        In a line that is otherwise well linked, such a word goes to an unlinked one near its neighbours' links: the one
        that lies between them, or else the rarest.
        """
        source, target, tokens = self.source.sentences, self.target.sentences, left << 32 | right
        free_source, free_target = (
            (side.values >= _COMMON_WORDS).index_fill_(0, own[is_linked], False)  # ids rise as counts fall
            for side, own in ((source, left), (target, right))
        )
        unlinked = torch.bincount(target.owners()[free_target], minlength=len(target))
        cells = where_true(take(free_source, left) & take(free_target, right) & (take(unlinked, row) <= _MOST_REPLACED))

        def are_linked(steps: list[tuple[int, int]]) -> Tensor:
            offsets = tokens.new_tensor([(i << 32) + j for i, j in steps])
            return torch.isin(tokens[cells, None] + offsets, tokens[is_linked])

        merit = are_linked([(-1, -1), (1, 1)]).all(1).long() << 32 | take(source.values, left[cells])
        merit *= are_linked([(i, j) for i in (-2, -1, 1, 2) for j in (-1, 1)]).any(1)
        return cells[merit == take(segment_max(merit, right[cells], len(target.values), 1), right[cells])]

    def counted(self, links: Ragged) -> GrowingCounts:
        """The learned counts, with these links."""
        sides = self.source.sentences, self.target.sentences
        source, target = sides[0].values.long() << 32, sides[1].values.long()
        left, right = linked_tokens(*sides, links)
        return self.learned.adding(torch.cat([take(source, left) | take(target, right), source, target]))

    def lexicon(self, keys: Tensor) -> Lexicon:
        """The probabilities of some rising pairs of words."""
        is_null = (keys >> 32 == NULL) | (keys & 0xFFFFFFFF == NULL)
        return Lexicon(
            keys, torch.div(*self._known(keys)).clamp_(max=1).masked_fill_(is_null[:, None], _NULL_PROBABILITY)
        )

    def _known(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """[K, 2] the counts of K pairs of words, and [K, 2] those of the given word: the target, then the source."""
        table, (sources, source), (targets, target) = (
            self.table,
            *(torch.unique(words, return_inverse=True) for words in (keys >> 32, keys & 0xFFFFFFFF)),
        )
        word, row = expand_ranges(*table.row_ranges(Ragged.from_lengths(sources, torch.ones_like(sources))))
        written, scores, seen = take(table.targets, row), take(table.scores, row).exp(), take(table.counts, row)
        lengths = written.count_nonzero(1)
        # A longer translation lends each of its words a share, since a word may have no shorter one.
        shared = scores[:, [INVERSE, DIRECT]] / (2 * lengths[:, None])
        scores = torch.where(lengths[:, None] == 1, scores[:, [INVERSE_LEXICAL, DIRECT_LEXICAL]], shared)
        entry, place = written.nonzero().unbind(1)
        listed, group = torch.unique(
            take(take(sources, word), entry) << 32 | written[entry, place], return_inverse=True
        )
        best = [segment_max(take(column, entry), group, len(listed), 0) for column in scores.unbind(1)]
        prior = Lexicon(listed, torch.stack(best, dim=1)).lookup(keys)

        source_trust = repeatable_sum(seen.clamp(0.5, _MOST_TRUST), word, len(sources))
        estimates = segment_max(
            seen / scores[:, 0].clamp(min=1e-6) * (lengths == 1), written[:, 0].long(), len(self.target.vocabulary), 0
        )
        target_trust = take(estimates, targets).clamp_(min=_TYPICAL_TRUST) * (targets < len(table.target_vocabulary))
        trust = torch.stack([take(target_trust, target), take(source_trust, source)], dim=1).clamp_(max=_MOST_TRUST)
        learned = torch.stack(
            [take(self.learned.of(targets), target), take(self.learned.of(sources << 32), source)], dim=1
        )

        beginnings: dict[str, int] = {}
        left, right = (
            keys.new_tensor(
                [beginnings.setdefault(_beginning(text.vocabulary.words[own]), len(beginnings)) for own in ids.tolist()]
            )
            for text, ids in ((self.source, sources), (self.target, targets))
        )
        own = self.learned.of(keys) + _ANY_WORD + _ALIKE * (take(left, source) == take(right, target))
        return prior * trust + own[:, None], trust + learned + 1

    def _posteriors(self, emissions: Tensor, points: Tensor, sizes: Tensor) -> Tensor:
        """[C, 2] for each cell, from its [C, 2] probabilities. Pairs of like size share a grid."""
        found, starts, rows = torch.zeros_like(emissions), sizes.cumsum(0) - sizes, sizes.argsort(stable=True)
        rows = rows[take(sizes, rows) > 0]
        for some in rows.split(_PAIRS_A_GRID) if len(rows) else ():
            row, cell = expand_ranges(take(starts, some), take(sizes, some))
            i, j = take(points, cell).unbind(1)
            height, width = (take(side.sentences.lengths, some) for side in (self.source, self.target))
            distance = ((i + 0.5) / take(height, row) - (j + 0.5) / take(width, row)).abs()
            grid = emissions.new_zeros(len(some), int(height.max()), int(width.max()), 2)
            grid[row, i, j] = take(emissions, cell) * (-_DIAGONAL * distance).exp()[:, None]
            inverse, direct = _hmm(grid[..., 0].transpose(0, 1)), _hmm(grid[..., 1].permute(2, 0, 1))
            found[cell] = torch.stack([inverse[i, row, j], direct[j, row, i]], dim=1)
        return found


def _beginning(word: str) -> str:
    return anyascii(word)[:_LETTERS_ALIKE].lower() or word


def _hmm(emissions: Tensor) -> Tensor:
    """[words, B, places] the posterior that each word comes from each place. A word from none stays in its place."""
    emissions, places = emissions.contiguous(), torch.arange(emissions.shape[2], device=emissions.device)
    jumps = _JUMP_DECAY ** (places - torch.arange(-1, len(places), device=places.device)[:, None] - 1).abs() + _ANY_JUMP
    first, jumps = (jumps / 3)[0], (jumps / 3)[1:]
    linked, state = torch.empty_like(emissions), (first * (emissions[0] > 0))
    totals = []
    for word, own in enumerate(emissions):
        linked[word] = (state @ jumps if word else state) * own
        state = linked[word].add(state, alpha=_UNLINKED)
        totals.append(state.sum(1, keepdim=True))
        state = state / totals[-1]
    rest = torch.ones_like(state)
    for word in reversed(range(len(emissions))):
        rest = rest / totals[word]
        linked[word] *= rest
        rest = ((rest * emissions[word]) @ jumps.T).add_(rest, alpha=_UNLINKED)
    return linked
