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
    take_flags,
    where_true,
)
from pivotmt.text.patterns import is_letters
from pivotmt.text.vocabulary import Text

_TOKENS = 600_000  # of the sample that is learned from
_FEWEST, _MOST = 20, 1500  # sentences with a word
_LINKED_WORDS = 32  # of a word, the commonest
COMMON_WORDS = 200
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
    def learn(own: Text, other: Text, own_places: Tensor, other_places: Tensor) -> "Expectations":
        """Learn from parallel sentences, and each link's two places among their tokens."""
        size, sentences = len(own.vocabulary), _sentences_by_word(own)
        counts, ranking = sentences.lengths.sort(descending=True, stable=True)
        frequent = [word for word in ranking[counts >= _FEWEST].tolist() if _is_word(own.vocabulary.words[word])]
        is_judged = torch.zeros(size, dtype=torch.bool, device=own.device).index_fill_(
            0, ranking.new_tensor(frequent), True
        )
        left, right = take(own.sentences.values, own_places).long(), take(other.sentences.values, other_places).long()
        wanted = take(is_judged, left) & take_flags(map(_is_word, other.vocabulary.words), right)
        keys, links = torch.unique((left << 32 | right)[wanted], return_counts=True)
        keys, links = keys[links > 1], links[links > 1]
        keys = take(keys, best_in_group(links, keys >> 32, size, _LINKED_WORDS)[0])
        word, linked = keys >> 32, keys & 0xFFFFFFFF  # [C] by word

        seen = sentences.lengths.clamp(max=_MOST)
        candidate, meeting = expand_ranges(take(sentences.starts, word), take(seen, word))  # [N] with each sentence
        present, elsewhere = _presence(other, take(linked, candidate), take(sentences.values, meeting))
        together, total = segment_sum(present.float(), candidate, len(word)), take(seen, word)  # sums of ones are exact
        heads = segment_argmax(together / total - take(elsewhere, linked), word, size)  # [V] each word's candidate
        is_head = take(heads, word) == torch.arange(len(word), device=own.device)

        def meetings_with(chosen: Tensor) -> Tensor:
            """Whether each sentence of each word holds one of the word's chosen candidates."""
            return segment_sum((present & take(chosen, candidate)).int(), meeting, len(sentences.values)) > 0

        alone = segment_sum((present & ~take(meetings_with(is_head), meeting)).float(), candidate, len(word))
        with_head = take(together, take(heads, word))
        usual = torch.maximum((together - alone) / with_head, take(elsewhere, linked))
        is_counterpart = is_head | ((alone > 1) & (alone > _STANDS_IN * usual * (total - with_head)))
        share = segment_sum(meetings_with(is_counterpart).float(), sentences.owners(), size) / seen.clamp(min=1)

        least = torch.full_like(share, _SURE_IF_RARER).index_fill_(
            0, word.new_tensor(frequent[:COMMON_WORDS]), _SURE_IF_COMMON
        )
        least.index_fill_(0, word[is_head & (take(elsewhere, linked) > _HEAD_ELSEWHERE)], 2)
        sure = where_true(share >= least)
        sure = take(sure, take(share, sure).sort(descending=True, stable=True).indices)
        kept = where_true(is_counterpart)
        kept = take(kept, order_by_group(take(is_head, kept).float(), take(word, kept)))
        rows = Text(other.vocabulary, Ragged.from_owners(take(linked, kept), take(word, kept), size).select(sure))
        spelt = own.vocabulary.words.__getitem__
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
        return SureWords(Expectations.learn(source, target, *places), Expectations.learn(target, source, *places[::-1]))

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


def _sentences_by_word(text: Text) -> Ragged:
    """[V rows] the sentences that hold each word."""
    keys = torch.unique(text.sentences.values.long() << 32 | text.sentences.owners())
    return Ragged.from_owners(keys & 0xFFFFFFFF, keys >> 32, len(text.vocabulary))


def _presence(text: Text, words: Tensor, sentences: Tensor) -> tuple[Tensor, Tensor]:
    """[N] whether each sentence holds each word, and [V] the share of all sentences that hold each word."""
    keys = torch.unique(text.sentences.values.long() << 32 | text.sentences.owners())
    shares = torch.bincount(keys >> 32, minlength=len(text.vocabulary)) / max(len(text), 1)
    return find_sorted(keys, words << 32 | sentences)[1], shares
