"""Words that nearly always have a translation, and what a sentence that holds one is sure to hold on the other side.

A word's *head* is the linked word that most often comes with it, as "nicht" does with "cannot". Its *counterparts* are
the head, and the linked words that stand in when the head is missing: "keine" does, but "kann" comes either way.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.phrases.links import unpack_links
from pivotmt.phrases.table import PhraseTable
from pivotmt.storage import stored
from pivotmt.tensors.hashing import mixed
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import (
    best_in_group,
    expand_ranges,
    find_sorted,
    order_by_group,
    row_runs,
    segment_argmax,
    segment_sum,
    take,
    where_true,
)
from pivotmt.text.patterns import is_letters
from pivotmt.text.vocabulary import Text

_TOKENS = 600_000  # of the sample that is learned from
_FEWEST, _MOST = 20, 1500  # sentences with a word
_LINKED_WORDS = 32  # of a word, the commonest
COMMON_WORDS = 200
_COMES_WITH = 3  # times as often as elsewhere
_STANDS_IN = 2  # times as often without the head as with it
# The share of its sentences that must hold a counterpart. A rarer word needs less, since a rare translation excuses it.
_SURE_IF_COMMON, _SURE_IF_RARER = 0.85, 0.7
_HEAD_ELSEWHERE = 0.3  # the share of all sentences with the head; above it, finding the head proves little


@stored("expectations")
@dataclass(frozen=True, eq=False)
class Expectations:
    """One language's S sure words, the surest first."""

    words: list[str]
    counterparts: Text  # [S rows] in the other language, the head first
    frequent: list[str]  # all words that were seen often enough to be judged, the commonest first

    @staticmethod
    def learn(own: Text, other: Text, own_places: Tensor, other_places: Tensor, lenient: bool) -> "Expectations":
        """Learn from parallel sentences, and each link's two places among their tokens.

        If `lenient`, any linked word that comes with a word far more than elsewhere is a counterpart too.
        """
        by_word, spelt = _SentencesByWord.of(own), own.vocabulary.words.__getitem__
        counts, ranking = by_word.sentences.lengths.sort(descending=True, stable=True)
        frequent = [word for word in ranking[counts >= _FEWEST].tolist() if _is_word(spelt(word))]
        word, linked, links = _linked_words(own, other, own_places, other_places, frequent)
        if not len(word):
            return Expectations([], Text.from_tokens([], own.device), [])
        candidates = _Candidates(word, linked, links, by_word, other)
        is_counterpart = candidates.counterparts(lenient)
        sure = candidates.sure_words(is_counterpart, frequent[:COMMON_WORDS])
        rows = Text(other.vocabulary, candidates.rows(is_counterpart).select(sure))
        return Expectations(
            list(map(spelt, sure.tolist())), Text.from_tokens(rows.tokens(), own.device), list(map(spelt, frequent))
        )


@stored("sure-words")
@dataclass(frozen=True, eq=False)
class SureWords:
    source: Expectations  # which must not be dropped
    target: Expectations  # which must not be invented

    @staticmethod
    def learn(source: Text, target: Text, links: Ragged) -> "SureWords":
        """Learn from a sample of linked sentences."""
        rows = torch.arange(0, len(source), len(source.sentences.values) // _TOKENS + 1, device=source.device)
        rows = take(rows, mixed(rows).argsort())  # a common word's first sentences then come from all corpora
        source, target = source.select(rows), target.select(rows)
        places = linked_tokens(source.sentences, target.sentences, links.select(rows))
        return SureWords(
            Expectations.learn(source, target, *places, False),
            Expectations.learn(target, source, places[1], places[0], True),
        )

    @staticmethod
    def of_table(table: PhraseTable) -> "SureWords":
        """Learn from a sample of a table's pairs, for a model that has no corpus."""
        rows = torch.arange(0, len(table), len(table) * 4 // _TOKENS + 1, device=table.device)
        source = table.source_words(rows)
        sides = (
            Text(table.source_vocabulary, source),
            Text(table.target_vocabulary, Ragged.from_padded(take(table.targets, rows))),
        )
        return SureWords.learn(*sides, unpack_links(take(table.links, rows)))


def _is_word(token: str) -> bool:
    return token.isalpha() or is_letters(token.replace("'", "").replace("-", ""))


def _linked_words(
    own: Text, other: Text, own_places: Tensor, other_places: Tensor, words: list[int]
) -> tuple[Tensor, Tensor, Tensor]:
    """The words most often linked to each of some words, as (the word, the linked one, how often)."""
    left, right = take(own.sentences.values, own_places).long(), take(other.sentences.values, other_places).long()
    is_wanted = left.new_zeros(len(own.vocabulary)).index_fill_(0, left.new_tensor(words), 1).bool()
    keys, links = torch.unique((left << 32 | right)[take(is_wanted, left)], return_counts=True)
    keys, links = keys[links > 1], links[links > 1]
    is_word = links.new_tensor([_is_word(other.vocabulary.words[word]) for word in (keys & 0xFFFFFFFF).tolist()]).bool()
    keys, links = keys[is_word], links[is_word]
    best = best_in_group(links, keys >> 32, len(own.vocabulary), _LINKED_WORDS)[0]
    return take(keys, best) >> 32, take(keys, best) & 0xFFFFFFFF, take(links, best)


class _SentencesByWord(NamedTuple):
    """A text's T *meetings*: each is a word with one of the sentences that hold it."""

    sentences: Ragged  # [V rows]
    repeats: Tensor  # [T] how often the sentence holds the word

    @staticmethod
    def of(text: Text) -> "_SentencesByWord":
        keys, counts = torch.unique(text.sentences.values.long() << 32 | text.sentences.owners(), return_counts=True)
        return _SentencesByWord(Ragged.from_owners(keys & 0xFFFFFFFF, keys >> 32, len(text.vocabulary)), counts)

    def occurrences(self, words: Tensor, sentences: Tensor) -> Tensor:
        """[N] how often each sentence holds each word."""
        keys, found = self.sentences.owners() << 32 | self.sentences.values, torch.empty_like(words)
        for run in row_runs(len(words), words.device):
            at, is_there = find_sorted(keys, words[run] << 32 | sentences[run])
            found[run] = take(self.repeats, at) * is_there
        return found


class _Candidates:
    """C linked words, sorted by the word whose counterparts they may be. N counts each in each meeting of that word."""

    def __init__(self, word: Tensor, linked: Tensor, links: Tensor, own: _SentencesByWord, other: Text) -> None:
        self.word, self.linked, self.links, self.own = word, linked, links, own  # [C] each
        self.size, self.other_size, others = len(own.sentences), len(other.vocabulary), _SentencesByWord.of(other)
        self.total = take(own.sentences.lengths, word).clamp(max=_MOST)  # [C] the word's sentences
        self.candidate, self.meeting = expand_ranges(take(own.sentences.starts, word), self.total)  # [N]
        self.found = others.occurrences(take(linked, self.candidate), take(own.sentences.values, self.meeting))  # [N]
        self.together = segment_sum((self.found > 0).long(), self.candidate, len(word))  # [C] those with the candidate
        self.elsewhere = take(others.sentences.lengths, linked) / len(other)  # [C] its share of all sentences
        self.head = take(segment_argmax(self.together / self.total - self.elsewhere, word, self.size), word)  # [C]
        self.is_head = self.head == torch.arange(len(word), device=word.device)

    def counterparts(self, lenient: bool) -> Tensor:
        """[C] whether each is its word's head, or stands in for it."""
        lacks_head = take(self._in_meetings(self.is_head), self.meeting) == 0
        alone = segment_sum(((self.found > 0) & lacks_head).long(), self.candidate, len(self.word))
        with_head = take(self.together, self.head)
        usual = torch.maximum((self.together - alone) / with_head, self.elsewhere)
        stands_in = (alone > 1) & (alone > _STANDS_IN * usual * (self.total - with_head))
        comes_with = self.together / self.total > _COMES_WITH * self.elsewhere
        return self.is_head | stands_in | (comes_with & lenient)

    def sure_words(self, is_counterpart: Tensor, common: list[int]) -> Tensor:
        """The words whose sentences nearly always hold a counterpart, the surest first."""
        counted, owner, repeats = self._telling_meetings(), self.own.sentences.owners(), self.own.repeats
        covered = self._in_meetings(is_counterpart).minimum(repeats)
        share = segment_sum(covered * counted, owner, self.size) / (
            segment_sum(repeats * counted, owner, self.size) + 1
        )
        least = torch.full_like(share, _SURE_IF_RARER).index_fill_(0, owner.new_tensor(common), _SURE_IF_COMMON)
        least.index_fill_(0, self.word[self.is_head & (self.elsewhere > _HEAD_ELSEWHERE)], torch.inf)
        sure = where_true(share >= least)
        return take(sure, take(share, sure).sort(descending=True, stable=True).indices)

    def rows(self, is_counterpart: Tensor) -> Ragged:
        """[V rows] each word's counterparts, the head first."""
        kept = where_true(is_counterpart)
        kept = take(kept, order_by_group(take(self.is_head, kept).float(), take(self.word, kept)))
        return Ragged.from_owners(take(self.linked, kept), take(self.word, kept), self.size)

    def _in_meetings(self, chosen: Tensor) -> Tensor:
        """[T] how often each meeting's sentence holds the word's chosen candidates."""
        return segment_sum(self.found * take(chosen, self.candidate), self.meeting, len(self.own.repeats))

    def _telling_meetings(self) -> Tensor:
        """[T] where a word is judged: without its head's main source. "ne" only seems sure as "pas" comes with it."""
        sentences, word, is_head = self.own.sentences, self.word, self.is_head
        strongest = segment_argmax(self.links * is_head, self.linked, self.other_size).clamp(max=len(word) - 1)
        main = torch.arange(self.size, device=word.device)  # [V]
        main.index_copy_(0, word[is_head], take(take(word, strongest), self.linked[is_head]))
        partner = take(main, sentences.owners())
        is_apart = (partner == sentences.owners()) | (self.own.occurrences(partner, sentences.values) == 0)
        return is_apart & (sentences.positions() < _MOST)
