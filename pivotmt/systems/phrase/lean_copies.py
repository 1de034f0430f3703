"""Lean copies: a pair without any run of three or more words that only one training line has.

A run stays only if two different lines of the kept training text show it. So what came from other text goes too.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from pivotmt.decode import LanguageModelFeature, LogLinearModel
from pivotmt.lm import LanguageModel
from pivotmt.lm.arpa_writer import ngrams_by_order
from pivotmt.lm.automaton import build_automaton
from pivotmt.lm.listing import LN_10, Ngrams
from pivotmt.lm.model import with_boundaries
from pivotmt.phrases import PhraseTable, PhraseTrie
from pivotmt.phrases.compact import compacted
from pivotmt.phrases.table import LONGEST_PHRASE
from pivotmt.tensors.hashing import hash_columns, hash_prefixes, mixed
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import find_sorted, offsets_of, segment_max, segment_min, segment_sum, take, where_true
from pivotmt.text.vocabulary import SPECIAL_WORDS, Text, Vocabulary

SHORTEST_RUN = 3


@dataclass(frozen=True, eq=False)
class Runs:
    """The runs of words in one language's lines, as sorted hashes by length."""

    vocabulary: Vocabulary
    shared: list[Tensor]  # those that two different lines have
    lone: list[Tensor]  # those that one line has, up to SHORTEST_RUN words

    @staticmethod
    def of(texts: Sequence[Text], device: torch.device) -> "Runs":
        text = Text.concatenate([Text.from_tokens([[]], device), *texts])
        lines = with_boundaries(text.sentences)
        # A line is known by its hash, so that its copies count as one.
        tokens = mixed(hash_columns(lines.values, [lines.positions()]))
        line = take(
            torch.unique(segment_sum(tokens, lines.owners(), len(lines)), return_inverse=True)[1], lines.owners()
        )
        columns = torch.stack([lines.values.roll(-shift) for shift in range(LONGEST_PHRASE)])
        room, shared, lone = lines.suffixes()[1], [], []
        for length, hashes in enumerate(hash_prefixes(columns), 1):
            starts = where_true(room >= length)
            keys, run = torch.unique(take(hashes, starts), return_inverse=True)
            owners = take(line, starts)
            several = segment_min(owners, run, len(keys), len(lines)) != segment_max(owners, run, len(keys), 0)
            shared.append(keys[several])
            lone += [keys[~several]] * (length <= SHORTEST_RUN)
        return Runs(text.vocabulary, shared, lone)

    def ids(self, vocabulary: Vocabulary) -> Tensor:
        return self.vocabulary.ids(vocabulary.words, self.shared[0].device)

    def allow(self, phrases: Ragged, vocabulary: Vocabulary) -> Tensor:
        """[N] whether each phrase is short, or shared."""
        allowed, padded = phrases.lengths < SHORTEST_RUN, phrases.mapped(self.ids(vocabulary)).padded(0, LONGEST_PHRASE)
        for length, (hashes, shared) in enumerate(zip(hash_prefixes(padded.T), self.shared, strict=True), 1):
            rows = where_true(~allowed & (phrases.lengths == length))
            allowed[rows] = _among(shared, take(hashes, rows))
        return allowed

    def telling_words(self, vocabulary: Vocabulary, used: Tensor) -> set[str]:
        """Words whose places give away a run, since a vocabulary lists equally rare words in the text's order.

        Of words from other text nothing is known, so those go unless the [V] mask says that the table uses them.
        """
        ids = self.ids(vocabulary)
        starts = _among(self.lone[-1], hash_columns(ids, [ids.roll(-shift) for shift in range(1, SHORTEST_RUN)]))
        inside = torch.stack([starts.roll(shift) for shift in range(SHORTEST_RUN)]).any(0)
        telling = (inside & _among(self.lone[0], hash_columns(ids, []))) | ((ids == 0) & ~used)
        return set(itertools.compress(vocabulary.words, telling.tolist())) - set(SPECIAL_WORDS)

    def shared_words(self) -> set[str]:
        shared = _among(self.shared[0], hash_columns(self.ids(self.vocabulary), []))
        return set(itertools.compress(self.vocabulary.words, shared.tolist()))


def _among(keys: Tensor, wanted: Tensor) -> Tensor:
    return find_sorted(keys, wanted)[1] if len(keys) else torch.zeros_like(wanted, dtype=torch.bool)


def _mask(vocabulary: Vocabulary, ids: Tensor) -> Tensor:
    return torch.bincount(ids.flatten(), minlength=len(vocabulary)) > 0


def telling_words(table: PhraseTable, source: Runs, target: Runs) -> set[str]:
    sources = _mask(table.source_vocabulary, table.sources.keys[1:] & 0xFFFFFFFF)
    words = source.telling_words(table.source_vocabulary, sources)
    words |= target.telling_words(table.target_vocabulary, _mask(table.target_vocabulary, table.targets[:]))
    return words - source.shared_words() - target.shared_words()


def _allowed(phrases: Ragged, vocabulary: Vocabulary, runs: Runs, left_out: set[str]) -> Tensor:
    gone = torch.tensor([word in left_out for word in vocabulary.words], device=phrases.device)
    return runs.allow(phrases, vocabulary) & (phrases.filter(take(gone, phrases.values)).lengths == 0)


def lean_table(table: PhraseTable, source: Runs, target: Runs, left_out: set[str]) -> PhraseTable:
    phrases = table.sources.words(torch.arange(len(table.sources), device=table.device))
    owners = table.owners()
    kept = take(_allowed(phrases, table.source_vocabulary, source, left_out), owners)
    rows = where_true(kept & _allowed(Ragged.from_padded(table.targets[:]), table.target_vocabulary, target, left_out))
    own, owner = torch.unique(take(owners, rows), return_inverse=True)
    trie, ids = PhraseTrie.of_phrases(phrases.select(own))  # a new one, since a trie spells out its phrases
    offsets = offsets_of(torch.bincount(take(ids, owner), minlength=len(trie)))  # both tries order phrases alike
    return compacted(dataclasses.replace(table.with_rows(rows), sources=trie, offsets=offsets))


def lean_lm(lm: LanguageModel, runs: Runs, left_out: set[str]) -> LanguageModel:
    """The other n-grams keep their probabilities, and back-off weights hand on the rest."""
    orders: list[Ngrams] = []
    below = lm.unigram_arcs[:0]  # the sorted hashes of the order below
    least_rest = 1e-6 if lm.codebook is None else 3e-3  # rounded probabilities may add up to more than one
    for order, (words, weights) in enumerate(ngrams_by_order(lm), 1):
        logs = weights[:, 0] * LN_10
        if order == 1:  # listed by id
            totals = logs.double().exp().sum(0, keepdim=True)  # of all words, after each context of the last order
            ids = torch.arange(len(lm.vocabulary), device=lm.device)
            logs = logs.new_zeros(len(ids)).index_copy_(0, words[:, 0].long(), logs)
            orders.append(Ngrams(torch.zeros_like(ids), ids, torch.zeros_like(ids), logs, torch.zeros_like(logs)))
            below, places = hash_columns(ids, []).sort()
            continue
        phrases = Ragged.from_lengths(words.flatten(), torch.full_like(words[:, 0], order, dtype=torch.int64))
        rows = where_true(_allowed(phrases, lm.vocabulary, runs, left_out))
        if not len(rows):
            break
        words, logs = take(words, rows).T, take(logs, rows)  # [order, G], [G]
        ends = (hash_columns(part[0], part[1:]) for part in (words[:-1], words[1:]))
        context, suffix = (take(places, find_sorted(below, hashes)[0]) for hashes in ends)
        lower = orders[-1]
        own, lowers = (
            segment_sum(each.double().exp(), context, len(lower))
            for each in (logs, take(lower.log_probability, suffix))
        )
        unlisted = (take(totals, lower.suffix) - lowers).clamp_(min=1e-6)
        rest = torch.where(own > 0, (1 - own).clamp_(min=least_rest), unlisted)  # a bare context backs off for free
        lower.log_backoff.copy_((rest / unlisted).log_())
        totals = own + rest
        orders.append(Ngrams(context, words[-1].long(), suffix, logs, torch.zeros_like(logs)))
        below, places = hash_columns(words[0], words[1:]).sort()
    pruned_orders = max(len(orders) - SHORTEST_RUN + 1, 0)
    lean = build_automaton(lm.vocabulary, lm.known, orders, quantize=lm.codebook is not None)
    return dataclasses.replace(lean, pruned_orders=pruned_orders)


def lean_model(model: LogLinearModel, source: Runs, target: Runs, left_out: set[str]) -> LogLinearModel:
    """Runs of classes or of word pairs may stand for runs of words, and no line shows them: those stop at two."""
    none = Runs.of([], model.table.device)

    def lean_feature(feature: Any) -> Any:
        known = (target, left_out) if isinstance(feature, LanguageModelFeature) else (none, set[str]())
        return dataclasses.replace(feature, lm=lean_lm(feature.lm, *known))

    if templates := model.templates:
        templates = dataclasses.replace(templates, class_table=lean_table(templates.class_table, none, none, set()))
    table, features = lean_table(model.table, source, target, left_out), tuple(map(lean_feature, model.features))
    return dataclasses.replace(model, table=table, features=features, templates=templates)


def without_words(value: Any, left_out: set[str]) -> Any:
    """A copy of stored classes, with blanks for these words in every list of words, so that no id changes."""
    if isinstance(value, list) and value and isinstance(value[0], str):
        return [f"<left-out-{place}>" if word.lower() in left_out else word for place, word in enumerate(value)]
    if type(value) in (list, tuple):
        return type(value)(without_words(item, left_out) for item in value)
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return value
    fields = {field.name: without_words(getattr(value, field.name), left_out) for field in dataclasses.fields(value)}
    return dataclasses.replace(value, **fields)
