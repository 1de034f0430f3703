"""Language models from ARPA files, pruned ones included."""

import dataclasses
import logging
from pathlib import Path

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.lm.arpa_text import ArpaSection, ArpaText
from pivotmt.lm.arpa_words import MARKERS, words_of
from pivotmt.lm.automaton import build_automaton
from pivotmt.lm.listing import LN_10, Ngrams
from pivotmt.lm.model import LanguageModel
from pivotmt.tensors.hashing import HashTable
from pivotmt.tensors.segments import run_length, take, where_true
from pivotmt.tensors.workers import parallel_map
from pivotmt.text.vocabulary import END, START, UNKNOWN, Vocabulary

logger = logging.getLogger(__name__)

_LOG10_MISSING_UNKNOWN = -100  # KenLM's choice


class _Trie:
    """N-grams by order, with every context and suffix present.

    One that pruning removed is put back with the probability that backing off gives it, which changes no score.
    """

    def __init__(self, unigrams: Ngrams) -> None:
        self.orders = [unigrams]
        self._tables: dict[int, HashTable] = {}

    def add_order(self, words: Tensor, log_probability: Tensor, log_backoff: Tensor) -> None:
        # words: [G, order] int64
        below = len(self.orders)
        context, word = words[:, 0], words[:, -1].contiguous()
        for order in range(2, below + 1):
            context = self._locate(order, context, words[:, order - 1])
        suffix = self._locate(below, take(self.orders[-1].suffix, context), word)
        self.orders.append(Ngrams(context.contiguous(), word, suffix, log_probability, log_backoff))

    def first_repeat(self) -> int | None:
        """The first n-gram of the highest order that was listed before."""
        keys, places = (self.orders[-1].context << 32 | self.orders[-1].word).sort(stable=True)
        repeats = take(places[1:], where_true(keys[1:] == keys[:-1]))
        return int(repeats.min()) if len(repeats) else None

    def _locate(self, order: int, context: Tensor, word: Tensor) -> Tensor:
        """The indices of n-grams, which are added if need be."""
        if order == 1:
            return word
        ngrams = self.orders[order - 1]
        if order not in self._tables:
            numbers = torch.arange(1, len(ngrams) + 1, device=word.device)
            self._tables[order] = HashTable.build(ngrams.context << 32 | ngrams.word, numbers)
        keys = context << 32 | word
        runs = keys.split(run_length(keys.device))
        index = torch.cat(list(parallel_map(self._tables[order].find, runs, keys.device))).sub_(1)
        missing = where_true(index < 0)
        if len(missing):
            new_keys, new_index = take(keys, missing).unique(return_inverse=True)
            self._restore(order, new_keys >> 32, new_keys & 0xFFFFFFFF)
            index.scatter_(0, missing, new_index + len(ngrams))
        return index

    def _restore(self, order: int, context: Tensor, word: Tensor) -> None:
        suffix = self._locate(order - 1, take(self.orders[order - 2].suffix, context), word)
        below = self.orders[order - 2]
        log_probability = take(below.log_backoff, context) + take(below.log_probability, suffix)
        restored = (context, word, suffix, log_probability, torch.zeros_like(log_probability))
        columns = zip(vars(self.orders[order - 1]).values(), restored, strict=True)
        self.orders[order - 1] = Ngrams(*map(torch.cat, columns))
        del self._tables[order]


def read_arpa(path: str | Path, device: torch.device, *, moses: bool = False) -> LanguageModel:
    """The model in an ARPA file. With `moses`, all its words are taken to be escaped, as a Moses system's are."""
    text = ArpaText(path)
    sections = text.sections()
    first = next(sections)
    words = words_of([spelling.decode() for spelling in text.unigrams], moses)
    vocabulary = Vocabulary.of(words)
    ids = vocabulary.ids(words, device).long()
    trie = _Trie(_unigrams(first, ids, len(vocabulary), text.name))
    for section in sections:
        trie.add_order(take(ids, torch.from_numpy(section.words).to(device)), *_weights(section, device))
        if (repeat := trie.first_repeat()) is not None:
            raise text.error(section.lines[repeat], "this n-gram is listed twice")
    *lower, highest = trie.orders
    del trie
    highest = dataclasses.replace(highest, log_backoff=torch.zeros_like(highest.log_backoff))
    return build_automaton(vocabulary, torch.ones(len(vocabulary), dtype=torch.bool, device=device), [*lower, highest])


def _weights(section: ArpaSection, device: torch.device) -> tuple[Tensor, Tensor]:
    probability, backoff = torch.from_numpy(section.log10_probability), torch.from_numpy(section.log10_backoff)
    return probability.to(device) * LN_10, backoff.to(device) * LN_10


def _unigrams(section: ArpaSection, ids: Tensor, size: int, name: str) -> Ngrams:
    for marker in (START, END):
        if marker not in ids:
            raise InputError(f"{name} has no unigram {MARKERS[marker]}; use a model trained with sentence boundaries")
    if UNKNOWN not in ids:
        logger.warning("%s has no <unk>, so unknown words get the log10 probability %d", name, _LOG10_MISSING_UNKNOWN)
    probability, backoff = _weights(section, ids.device)
    probability = probability.new_full((size,), _LOG10_MISSING_UNKNOWN * LN_10).scatter_(0, ids, probability)
    backoff = backoff.new_zeros(size).scatter_(0, ids, backoff)
    empty = ids.new_zeros(size)
    return Ngrams(empty, torch.arange(size, device=ids.device), empty, probability, backoff)
