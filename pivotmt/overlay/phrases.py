"""The learned pairs' phrases. They are kept as occurrences, and only those that an input needs are ever scored."""

import dataclasses
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.phrases.occurrences import Occurrences
from pivotmt.phrases.pairs import Pairs, assemble_table
from pivotmt.phrases.reordering import count_orientations, orientation_scores
from pivotmt.phrases.rows import DIRECT, INVERSE, pair_groups
from pivotmt.phrases.table import LONGEST_PHRASE, SHARE, STANDARD_SCORES, PhraseTable, PhraseTrie
from pivotmt.storage import stored
from pivotmt.tensors.hashing import hash_columns
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import (
    expand_ranges,
    find_sorted,
    first_in_group,
    repeatable_sum,
    segment_max,
    sum_of_counts,
    take,
    take_spans,
    where_true,
)
from pivotmt.text.vocabulary import Text, Vocabulary

# A pair's share of its phrase's learned occurrences; whether it has any; whether the table lacks it; and whether it
# is a word that the latest corrections all give a translation which the table would hardly choose.
LEARNED_SCORES = (SHARE + "learned", SHARE + "learned_pairs", SHARE + "new_pairs", SHARE + "reworded")
_RECENT_TOKENS, _MOST_CORRECTED, _UNLIKELY = 150, 20, 0.05
_TOO_COMMON = 5000  # occurrences: one loose translation of a word such as "of" would spoil most lines
_LATEST = 40  # occurrences of a phrase that count
_MOST_TRUST = 4  # occurrences that the table's knowledge of a phrase counts as
_DISCOUNT, _UNSEEN_SOURCES, _ORIENTATION_SMOOTHING = 0.5, 3, 0.5
_RUN_RATIO = 8


def phrase_keys(words: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
    """[N] the hashes of N spans."""
    return hash_columns(lengths, take_spans(words, starts, lengths, LONGEST_PHRASE).T)


@stored("learned-phrases")
@dataclass(frozen=True, eq=False)
class LearnedPhrases:
    """Runs of occurrences, each far shorter than the one before, so that a new pair seldom touches the old ones."""

    targets: Tensor  # [M] int32: the learned text
    strengths: Tensor  # [M] from 0 to 1: how much more each token's pair counts than one of the table's corpus
    runs: tuple[tuple[Tensor, Occurrences], ...] = ()  # with their source phrases' keys; by key, the latest first
    recent: int = 0  # so many of the last tokens came a few lines at a time, as corrections do

    def adding(self, source: Ragged, target: Ragged, found: Occurrences, strength: float) -> "LearnedPhrases":
        found = found.select(found.source_start.argsort(descending=True, stable=True))
        keys, runs = phrase_keys(source.values, found.source_start, found.source_length), list(self.runs)
        found = dataclasses.replace(found, target_start=found.target_start + len(self.targets))
        while runs and len(runs[-1][0]) < _RUN_RATIO * len(keys):
            earlier_keys, earlier = runs.pop()
            keys, found = torch.cat([keys, earlier_keys]), Occurrences.concatenate([found, earlier])
        keys, order = keys.sort(stable=True)
        runs += [(keys, found.select(order))] * bool(len(keys))
        strengths = pad(self.strengths, (0, len(target.values)), value=strength)
        recent = min(self.recent + len(target.values), _RECENT_TOKENS) * (len(target) <= _MOST_CORRECTED)
        return LearnedPhrases(torch.cat([self.targets, target.values]), strengths, tuple(runs), recent)

    def has(self, words: Tensor) -> Tensor:
        """[N] whether each word has a translation of its own."""
        ones = torch.ones_like(words)
        keys = phrase_keys(words, torch.arange(len(words), device=words.device), ones)
        return sum((_ranges(own, keys)[1] for own, _ in self.runs), ones - 1) > 0

    def _latest(self, phrases: Ragged) -> tuple[Tensor, Occurrences]:
        """The latest occurrences of some phrases, and the phrase of each."""
        keys = phrase_keys(pad(phrases.values, (0, 1)), phrases.starts, phrases.lengths)
        keys, order = keys.sort()  # rising keys are found far sooner
        room, owners, parts = torch.full_like(keys, _LATEST), [], []
        for own_keys, occurrences in reversed(self.runs):
            first, counts = _ranges(own_keys, keys)
            owner, row = expand_ranges(first, counts.clamp_(max=room))
            room -= counts
            owners.append(take(order, owner))
            parts.append(occurrences.select(row))
        return torch.cat(owners), Occurrences.concatenate(parts)

    def table_for(self, table: PhraseTable, text: Text, target_vocabulary: Vocabulary, scan: int) -> PhraseTable:
        """The table's pairs for a text, mixed with the learned ones, and with LEARNED_SCORES after its own scores."""
        trie = PhraseTrie(PhraseTrie.of_sentences(text.sentences, LONGEST_PHRASE).keys, LONGEST_PHRASE)
        phrases = trie.words(torch.arange(len(trie), device=table.device))
        first, counts = table.row_ranges(phrases)
        phrase, row = expand_ranges(first, counts.clamp_(max=scan))
        listed = Pairs.of_rows(table, phrase.int(), row)
        targets = pad(listed.targets, (0, LONGEST_PHRASE - listed.targets.shape[1]))
        listed = dataclasses.replace(listed, targets=targets, scores=pad(listed.scores, (0, len(LEARNED_SCORES))))
        parts = [listed]
        if self.runs:
            owner, found = self._latest(phrases)
            is_mixed = take(torch.bincount(owner, minlength=len(trie)), phrase) > 0
            mixed = self._mixed(table, listed.select(where_true(is_mixed)), owner, found, len(trie))
            parts = [listed.select(where_true(~is_mixed)), mixed.best(scan)]
        names = (*table.score_names, *LEARNED_SCORES)
        return assemble_table(parts, trie, text.vocabulary, target_vocabulary, table.layout, names, plain=True)

    def _mixed(self, table: PhraseTable, listed: Pairs, owner: Tensor, found: Occurrences, phrases: int) -> Pairs:
        """The pairs of both. The table's probabilities count as a few more occurrences of their phrase."""
        standard = [found.inverse_lexical, found.inverse_lexical, found.direct_lexical, found.direct_lexical]
        seen = Pairs(
            owner.int(),
            take_spans(self.targets, found.target_start, found.target_length, LONGEST_PHRASE),
            pad(torch.stack(standard, dim=1), (0, listed.scores.shape[1] - len(STANDARD_SCORES))),
            listed.reordering.new_zeros(len(found), listed.reordering.shape[1]),
            found.links,
            torch.zeros_like(found.direct_lexical),
        )
        rows = Pairs.concatenate([listed, seen])
        group, size = pair_groups(rows.sources, rows.targets)
        first = first_in_group(group, size)
        pairs, is_new, pair = rows.select(first), first >= len(listed), group[len(listed) :]
        counts = torch.bincount(pair, minlength=size)  # [size] learned occurrences of the pair
        of_phrase = take(torch.bincount(owner, minlength=phrases), pairs.sources)  # [size] and of its source phrase
        share = counts / of_phrase
        strength = segment_max(take(self.strengths, found.target_start), pair, size, 0)
        # A translation that recurs, and that most occurrences have, is no chance.
        strength = torch.maximum(strength, (share > 0.5) * (1 - 1 / counts.clamp(min=1)) * (pairs.counts < counts))
        known = take(sum_of_counts(listed.counts.clamp(min=1), listed.sources.long(), phrases), pairs.sources)
        trust = known.clamp(1, _MOST_TRUST)
        # At no strength, an occurrence counts as one more in the table's corpus.
        weight = torch.lerp(trust / known.clamp(min=1), torch.ones_like(trust), strength)
        totals = take(repeatable_sum(counts * weight, pairs.sources.long(), phrases), pairs.sources)

        is_correction = found.target_start >= len(self.targets) - self.recent
        is_recent = is_correction & (found.source_length == 1) & (found.target_length == 1)
        corrected = torch.bincount(pair[is_recent], minlength=size)
        corrected_in_all = take(torch.bincount(owner[is_recent], minlength=phrases), pairs.sources)
        is_reworded = (corrected > 0) & (corrected == corrected_in_all) & (of_phrase < _LATEST)
        is_reworded &= is_new | (pairs.scores[:, DIRECT].exp() < _UNLIKELY)
        is_reworded &= (known < _TOO_COMMON) | (corrected > 1)

        scores, own = pairs.scores, (counts - _DISCOUNT).clamp_(min=0)
        lexical = [segment_max(column, group, size, -torch.inf) for column in rows.scores[:, 1:4:2].unbind(1)]
        # The learned text's target phrases are not counted, so the lexicon tells how many other sources one has.
        inverse = (own / (counts + _UNSEEN_SOURCES)).log() + lexical[0] / pairs.targets.count_nonzero(1) / 2
        inverse = torch.where(is_new, inverse, inverse.maximum(scores[:, INVERSE]))
        direct = ((own * weight + trust * scores[:, DIRECT].exp() * ~is_new) / (totals + trust)).clamp_(min=1e-30).log()
        best = torch.stack([inverse, lexical[0], direct, lexical[1]], dim=1)
        scores[:, : best.shape[1]].lerp_(best, strength.maximum(is_new)[:, None])
        scores[:, DIRECT] = direct
        learned = [counts / (of_phrase + 1), counts > 0, is_new]
        scores[:, -len(LEARNED_SCORES) :] = torch.stack(
            [*(column * strength for column in learned), is_reworded], dim=1
        )
        reordering = pairs.reordering
        if table.layout:
            orientations = count_orientations(table.layout, found.backward, found.forward, pair, size)
            before = torch.lerp(pairs.counts, pairs.counts.clamp(max=3 * _MOST_TRUST), strength).clamp_(min=1)
            reordering = reordering.lerp(
                orientation_scores(table.layout, orientations, _ORIENTATION_SMOOTHING),
                torch.where(is_new, 1, counts / (counts + before))[:, None],
            )
        # A correction counts twice: the guard of sure words takes a pair that recurs as a choice, and not as a fault.
        counts = counts + torch.bincount(pair[is_correction], minlength=size)
        return dataclasses.replace(pairs, reordering=reordering, counts=pairs.counts + counts)


def _ranges(keys: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    first, is_there = find_sorted(keys, wanted)
    hits = where_true(is_there)
    return first, first.index_copy(0, hits, torch.searchsorted(keys, take(wanted, hits), right=True)) - first
