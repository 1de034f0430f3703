"""The n best distinct translations in a word graph.

Paths grow backwards from the final nodes, one stack at a time. The graph knows the best way to complete each, so
a path's final score and text are known at once, and pruning to the n best texts is exact.
"""

import itertools
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.decode.coverage import ORIENTATIONS, item_of, orientation_of, oriented
from pivotmt.decode.features import TargetPhrases
from pivotmt.decode.graph import Derivations, WordGraph
from pivotmt.tensors.hashing import BASE, MIXER
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import (
    best_in_group,
    expand_ranges,
    offsets_of,
    segment_argmax,
    take,
    where_true,
)


class _Paths(NamedTuple):
    """Suffixes of derivations."""

    sentence: Tensor
    port: Tensor  # where the suffix begins
    loss: Tensor  # against the sentence's best derivation
    suffix: Tensor  # the hash of its words
    power: Tensor  # BASE to the number of its words
    link: Tensor  # its first step's place in the trail, or -1

    def select(self, index: Tensor) -> "_Paths":
        return _Paths(*(take(values, index) for values in self))


class Texts(NamedTuple):
    """Hashes of the words in a graph."""

    text: Tensor  # [arcs]
    power: Tensor  # [arcs] BASE to the number of its words
    prefix: Tensor  # [ports] of the best path to each

    @staticmethod
    def of(graph: WordGraph, targets: TargetPhrases) -> "Texts":
        text, power = (take(values, graph.option) for values in _hash_phrases(targets))
        prefix = torch.zeros_like(graph.best_arc, dtype=torch.int64)
        for start, stop in itertools.pairwise(node * ORIENTATIONS for node in graph.first_of_stack[1:]):
            arc = graph.best_arc[start:stop]
            before = take(prefix, take(graph.source_port, arc))
            torch.addcmul(take(text, arc), before, take(power, arc), out=prefix[start:stop])
        return Texts(text, power, prefix)


class _Enumeration:
    def __init__(self, graph: WordGraph, targets: TargetPhrases, size: int) -> None:
        self.graph, self.size, self.device = graph, size, graph.target.device
        self.arcs_by_target = torch.sort(graph.target, stable=True).indices
        self.first_arc = offsets_of(torch.bincount(graph.target, minlength=len(graph.gap)))
        self.text, self.power, self.prefix = Texts.of(graph, targets)
        self.floor = graph.final_score.new_full((graph.sentences,), -torch.inf)  # the n-th best loss so far
        self.allowance = torch.full_like(graph.final_node, 2 * size)  # paths, before a sentence is pruned again
        self.trail: list[tuple[Tensor, Tensor]] = []  # (step, the link of the step after it)
        self.trail_length = 0

    def run(self) -> Derivations:
        graph = self.graph
        sentence = torch.arange(graph.sentences, device=self.device)
        zero = torch.zeros_like(sentence)
        paths = _Paths(sentence, oriented(graph.final_node), zero.float(), zero, zero + 1, zero - 1)
        for first in reversed(graph.first_of_stack[1:-1]):
            due = paths.port >= first * ORIENTATIONS
            grown = self._extend(self._merge(paths, where_true(due)))
            paths = _Paths(*map(torch.cat, zip(paths.select(where_true(~due)), grown, strict=True)))
            paths = self._prune_crowded(paths)
        paths = paths.select(self._best_texts(paths)[0])
        return Derivations(paths.sentence, take(graph.final_score, paths.sentence) + paths.loss, self._steps(paths))

    def _merge(self, paths: _Paths, due: Tensor) -> _Paths:
        """The paths that are due, less repeats: of those with the same words from one port, only the best matters."""
        key = take(paths.suffix, due).add_(take(paths.port, due).mul_(MIXER))
        return paths.select(take(due, best_of_equals(key, take(paths.loss, due))[0]))

    def _extend(self, paths: _Paths) -> _Paths:
        node, orientation = item_of(paths.port), orientation_of(paths.port)
        first = take(self.first_arc, node)
        path, place = expand_ranges(first, take(self.first_arc, node + 1) - first)
        arc = take(self.arcs_by_target, place)
        step = oriented(arc, take(orientation, path))
        loss = take(self.graph.loss.view(-1), step).add_(take(paths.loss, path))
        good = where_true(loss >= take(take(self.floor, paths.sentence), path))
        path, arc, step, loss = (take(values, good) for values in (path, arc, step, loss))
        self.trail.append((step, take(paths.link, path)))
        link = torch.arange(self.trail_length, self.trail_length + len(step), device=self.device)
        self.trail_length += len(step)
        power = take(paths.power, path)
        suffix = take(self.text, arc).mul_(power).add_(take(paths.suffix, path))
        port = take(self.graph.source_port, arc)
        return _Paths(take(paths.sentence, path), port, loss, suffix, power.mul_(take(self.power, arc)), link)

    def _best_texts(self, paths: _Paths) -> tuple[Tensor, Tensor, Tensor]:
        """The best path of each sentence's n best texts, their ranks, and a mask of all paths to those texts."""
        text = take(self.prefix, paths.port).mul_(paths.power).add_(paths.suffix).add_(paths.sentence * MIXER)
        best, leader = best_of_equals(text, paths.loss)
        top, rank = best_in_group(take(paths.loss, best), take(paths.sentence, best), self.graph.sentences, self.size)
        top = take(best, top)
        return top, rank, take(torch.zeros_like(text, dtype=torch.bool).index_fill_(0, top, True), leader)

    def _prune_crowded(self, paths: _Paths) -> _Paths:
        """The paths that may still be among the best. Sorting is costly, so it waits for a sentence's to double."""
        crowded = torch.bincount(paths.sentence, minlength=self.graph.sentences) > self.allowance
        chosen = where_true(take(crowded, paths.sentence))
        if not len(chosen):
            return paths
        some = paths.select(chosen)
        top, rank, wanted = self._best_texts(some)
        last = top[rank == self.size - 1]
        self.floor.scatter_(0, take(some.sentence, last), take(some.loss, last))
        wanted &= some.loss >= take(self.floor, some.sentence)
        left = torch.bincount(some.sentence[wanted], minlength=self.graph.sentences)
        self.allowance = torch.where(crowded, 2 * left.clamp_(min=self.size), self.allowance)
        return paths.select(where_true(torch.ones_like(paths.link, dtype=torch.bool).scatter_(0, chosen, wanted)))

    def _steps(self, paths: _Paths) -> Ragged:
        none = paths.link.new_full((1,), -1)
        steps, links = (torch.cat([none, *column]) for column in zip(*self.trail, strict=True))
        link, columns = paths.link, []
        while int(link.max()) >= 0:
            columns.append(take(steps, link + 1))
            link = take(links, link + 1)
        return Ragged.from_padded(torch.stack(columns, dim=1), -1)


def best_of_equals(keys: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """The first best item of each key, in their own order, and for every item the one that stands for it."""
    distinct, group = torch.unique(keys, return_inverse=True)
    leader = take(segment_argmax(scores, group, len(distinct)), group)
    return where_true(leader == torch.arange(len(keys), device=keys.device)), leader


def _hash_phrases(targets: TargetPhrases) -> tuple[Tensor, Tensor]:
    text = torch.zeros_like(targets.lengths, dtype=torch.int64)
    power = text + 1
    for words in targets.words:
        factor = torch.where(words != 0, BASE, 1)
        mixed = words.long() * MIXER
        text, power = text * factor + (mixed ^ (mixed >> 31)), power * factor
    return text, power


def best_distinct(graph: WordGraph, targets: TargetPhrases, size: int) -> Derivations:
    """The best derivation of each of a sentence's `size` best texts."""
    return _Enumeration(graph, targets, size).run()
