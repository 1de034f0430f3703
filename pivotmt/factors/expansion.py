"""The phrase table for one text: the pairs that training saw, and those that the steps and generation make.

A source word may join a lemma and a tag that never met in training, so this table cannot be made in advance.
"""

import dataclasses
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.factors.generation import GENERATION_SCORES, GenerationTable, extended_key
from pivotmt.factors.settings import SURFACE
from pivotmt.factors.side import FactoredSide
from pivotmt.phrases import STANDARD_SCORES, Pairs, PhraseTable, PhraseTrie, assemble_table
from pivotmt.phrases.compact import packed_column
from pivotmt.phrases.rows import DIRECT, pair_groups
from pivotmt.phrases.table import SHARE
from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import best_in_group, expand_ranges, first_in_group, take, where_true
from pivotmt.tensors.workers import batch_scale, parallel_map
from pivotmt.text.vocabulary import Text

PHRASES_A_JOB = 10_000


@stored("factor-step")
@dataclass(frozen=True, eq=False)
class Step:
    source: str  # the factors' names
    target: str
    table: PhraseTable

    @property
    def name(self) -> str:
        return f"{self.source}:{self.target}"


@stored("factor-expansion")
@dataclass(frozen=True, eq=False)
class Expansion:
    """The steps that generate pairs for an input. Each pair has its first step's scores, links and orientations."""

    side: FactoredSide  # of the source
    steps: tuple[Step, ...]
    generation: GenerationTable | None  # None without steps
    options: int

    @property
    def score_names(self) -> tuple[str, ...]:
        """The last columns of the table, which are 0 for the pairs that training saw."""
        later = (f"{step.name}_{name}" for step in self.steps[1:] for name in STANDARD_SCORES)
        return (*later, *GENERATION_SCORES, SHARE + "generated") if self.steps else ()

    def widened(self, table: PhraseTable) -> PhraseTable:
        scores = packed_column("scores", [pad(table.scores[:], (0, len(self.score_names)))])
        return dataclasses.replace(table, scores=scores, score_names=table.score_names + self.score_names)

    def table_for(self, seen: PhraseTable, text: Text) -> PhraseTable:
        """A table from the text's bundles. `seen` goes from surface forms to bundles, and is `widened`."""
        trie, device = PhraseTrie.of_sentences(text.sentences, seen.sources.longest), text.device
        tables = [(SURFACE, seen), *((step.source, step.table) for step in self.steps)]
        ids = [table.source_vocabulary.ids(self.side.values(text.vocabulary, name), device) for name, table in tables]

        def work(numbers: Tensor) -> Pairs:
            phrases = trie.words(numbers)
            own, *stepped = (phrases.mapped(words) for words in ids)
            pairs = _pairs(seen, own)
            if self.steps:
                pairs = _with_new(pairs, self._generated(self._translated(stepped), len(numbers)))
            return dataclasses.replace(pairs, sources=take(numbers, pairs.sources).int())

        jobs = torch.arange(len(trie), device=device).split(PHRASES_A_JOB * batch_scale(device))
        parts = list(parallel_map(work, jobs, device))
        return assemble_table(
            parts, trie, text.vocabulary, seen.target_vocabulary, seen.layout, seen.score_names, plain=True
        )

    def _translated(self, phrases: list[Ragged]) -> Pairs:
        """Every choice of one pair from each step whose targets are equally long. The targets are generation keys."""
        pairs = _pairs(self.steps[0].table, phrases[0])
        pairs = dataclasses.replace(pairs, targets=pairs.targets.long())
        for step, own in zip(self.steps[1:], phrases[1:], strict=True):
            parent, rows = expand_ranges(*step.table.row_ranges(own.select(pairs.sources)))
            factors = _as_wide(take(step.table.targets, rows), pairs.targets)
            fitting = where_true(((factors != 0) == (take(pairs.targets, parent) != 0)).all(1))
            pairs = pairs.select(take(parent, fitting))
            keys = extended_key(pairs.targets, take(factors, fitting), len(step.table.target_vocabulary))
            scores = torch.cat([pairs.scores, take(step.table.scores, take(rows, fitting))], dim=1)
            pairs = dataclasses.replace(pairs, targets=keys, scores=scores)
        return pairs

    def _generated(self, pairs: Pairs, phrases: int) -> Pairs:
        """The pairs with their keys made into bundles, word by word. Each source phrase keeps its likeliest."""
        assert self.generation
        for place in range(pairs.targets.shape[1]):  # first, so that pruning keeps no option that must fail later
            pairs = pairs.select(self.generation.find(pairs.targets[:, place].contiguous(), 1)[0])
        merit = sum(pairs.scores[:, DIRECT :: len(STANDARD_SCORES)].unbind(1), torch.zeros_like(pairs.counts))
        pairs = dataclasses.replace(pairs, scores=pad(pairs.scores, (0, len(GENERATION_SCORES))))
        for place in range(pairs.targets.shape[1]):
            parent, rows = self.generation.find(pairs.targets[:, place].contiguous(), self.options)
            merit = take(merit, parent) + take(self.generation.scores, rows)[:, 0]
            kept = best_in_group(merit, take(pairs.sources, parent), phrases, self.options)[0]
            pairs, rows, merit = pairs.select(take(parent, kept)), take(rows, kept), take(merit, kept)
            pairs.targets[:, place] = take(self.generation.bundles, rows)
            pairs.scores[:, -len(GENERATION_SCORES) :] += take(self.generation.scores, rows)
        scores, counts = pad(pairs.scores, (0, 1), value=1.0), torch.zeros_like(pairs.counts)
        return dataclasses.replace(pairs, targets=pairs.targets.int(), scores=scores, counts=counts)


def _pairs(table: PhraseTable, phrases: Ragged) -> Pairs:
    """The table's pairs for N phrases, whose numbers stand as their sources."""
    return Pairs.of_rows(table, *expand_ranges(*table.row_ranges(phrases)))


def _as_wide(targets: Tensor, other: Tensor) -> Tensor:
    return pad(targets, (0, other.shape[1] - targets.shape[1]))


def _with_new(seen: Pairs, generated: Pairs) -> Pairs:
    """The pairs that training saw, and then the generated ones that are not among them."""
    standard, own = generated.scores.tensor_split([len(STANDARD_SCORES)], dim=1)
    shares = seen.scores.shape[1] - generated.scores.shape[1]  # of several corpora, which it has no part in
    scores = torch.cat([pad(standard, (0, shares)), own], dim=1)
    generated = dataclasses.replace(generated, targets=_as_wide(generated.targets, seen.targets), scores=scores)
    both = Pairs.concatenate([seen, generated])
    return both.select(first_in_group(*pair_groups(both.sources, both.targets)).sort().values)
