"""Words that nearly always have a translation, and what a sentence that holds one is sure to hold on the other side.

A word's *head* is the linked word that most often comes with it, as "nicht" does with "cannot". Its *counterparts* are
the head, and the linked words that stand in when the head is missing: "keine" does, but "kann" comes either way.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.phrases.links import unpack_links
from pivotmt.phrases.rows import unpadded
from pivotmt.phrases.table import PhraseTable
from pivotmt.storage import stored
from pivotmt.tensors.hashing import mixed
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import (
    best_in_group,
    expand_ranges,
    find_sorted,
    order_by_group,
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
        size, (sentences, repeats), device = len(own.vocabulary), _sentences_by_word(own), own.device
        counts, ranking = sentences.lengths.sort(descending=True, stable=True)
        frequent = [word for word in ranking[counts >= _FEWEST].tolist() if _is_word(own.vocabulary.words[word])]
        word, linked, links = _linked_words(own, other, own_places, other_places, frequent)  # [C] candidates, by word
        if not len(word):
            return Expectations([], Text.from_tokens([], device), [])

        # A meeting is a word with one of its sentences. N counts each candidate in each meeting of its word.
        seen, others = sentences.lengths.clamp(max=_MOST), _sentences_by_word(other)
        candidate, meeting = expand_ranges(take(sentences.starts, word), take(seen, word))  # [N]
        found = _occurrences(*others, take(linked, candidate), take(sentences.values, meeting))  # [N]
        elsewhere, total = take(others[0].lengths, linked) / len(other), take(seen, word)  # [C]

        def of_meetings(chosen: Tensor) -> Tensor:
            """How often each meeting's sentence holds the word's chosen candidates."""
            return segment_sum(found * take(chosen, candidate), meeting, len(repeats))

        together = segment_sum((found > 0).long(), candidate, len(word))
        heads = segment_argmax(together / total - elsewhere, word, size)  # [V] each word's candidate
        is_head = take(heads, word) == torch.arange(len(word), device=device)
        alone = segment_sum(((found > 0) & (take(of_meetings(is_head), meeting) == 0)).long(), candidate, len(word))
        with_head = take(together, take(heads, word))
        usual = torch.maximum((together - alone) / with_head, elsewhere)
        is_counterpart = is_head | ((alone > 1) & (alone > _STANDS_IN * usual * (total - with_head)))
        if lenient:
            is_counterpart |= together / total > _COMES_WITH * elsewhere

        # "ne" only seems sure because "pas" comes with it. So a word is judged where its head's main source is absent.
        main = take(word, segment_argmax(links * is_head, linked, len(other.vocabulary)).clamp(max=len(word) - 1))
        owner = sentences.owners()
        partner = take(
            torch.arange(size, device=device).index_copy_(0, word[is_head], take(main, linked[is_head])), owner
        )
        counted = (sentences.positions() < _MOST) & (
            (partner == owner) | (_occurrences(sentences, repeats, partner, sentences.values) == 0)
        )
        covered, all_counted = (
            segment_sum(values * counted, owner, size)
            for values in (of_meetings(is_counterpart).minimum(repeats), repeats)
        )
        share = covered / (all_counted + 1)

        least = torch.full_like(share, _SURE_IF_RARER).index_fill_(
            0, word.new_tensor(frequent[:COMMON_WORDS]), _SURE_IF_COMMON
        )
        sure = where_true(share >= least.index_fill_(0, word[is_head & (elsewhere > _HEAD_ELSEWHERE)], 2))
        sure = take(sure, take(share, sure).sort(descending=True, stable=True).indices)
        kept = where_true(is_counterpart)
        kept = take(kept, order_by_group(take(is_head, kept).float(), take(word, kept)))
        rows = Text(other.vocabulary, Ragged.from_owners(take(linked, kept), take(word, kept), size).select(sure))
        spelt = own.vocabulary.words.__getitem__
        return Expectations(
            list(map(spelt, sure.tolist())), Text.from_tokens(rows.tokens(), device), list(map(spelt, frequent))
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
        source = table.sources.words(torch.searchsorted(table.offsets, rows, right=True) - 1)
        sides = (
            Text(table.source_vocabulary, source),
            Text(table.target_vocabulary, unpadded(take(table.targets, rows))),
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


def _sentences_by_word(text: Text) -> tuple[Ragged, Tensor]:
    """[V rows] the sentences that hold each word, and how often each of them does."""
    keys, counts = torch.unique(text.sentences.values.long() << 32 | text.sentences.owners(), return_counts=True)
    return Ragged.from_owners(keys & 0xFFFFFFFF, keys >> 32, len(text.vocabulary)), counts


def _occurrences(by_word: Ragged, counts: Tensor, words: Tensor, sentences: Tensor) -> Tensor:
    """[N] how often each sentence holds each word."""
    at, is_there = find_sorted(by_word.owners() << 32 | by_word.values, words << 32 | sentences)
    return take(counts, at) * is_there
