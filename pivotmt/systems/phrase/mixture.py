"""Several corpora in one system: one spelling, a mixed table, and language models, all with weights for tuning."""

import itertools
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from pivotmt.corpus.holding_out import Corpus
from pivotmt.phrases import PhraseSettings, PhraseTable
from pivotmt.phrases.mixing import Component, mix
from pivotmt.spelling.meanings import MEANING_LETTERS, linked_translations
from pivotmt.spelling.variants import Variants
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.patterns import is_letters
from pivotmt.text.vocabulary import Text

_MOST_OWN_LMS = 3  # each one slows decoding
_LEAST_LM_TOKENS, _SHORTEST_MEAN_SENTENCE = 2000, 4  # a term list has no sentences to model


def line_ranges(resources: Sequence[Corpus]) -> list[tuple[int, int]]:
    """Where each resource lies once their lines are put end to end."""
    return list(itertools.pairwise(itertools.accumulate((len(each.source_lines) for each in resources), initial=0)))


def component_name(number: int) -> str:
    return f"corpus{number + 1}"


def _own_rows(rows: Tensor, resources: Sequence[Corpus]) -> Iterator[tuple[int, Tensor]]:
    """Each resource that has usable pairs, with their places in `rows`."""
    for number, (start, stop) in enumerate(line_ranges(resources)):
        if len(places := where_true((rows >= start) & (rows < stop))):
            yield number, places


def table_of_resources(
    corpus: AlignedCorpus, rows: Tensor, resources: Sequence[Corpus], settings: PhraseSettings
) -> PhraseTable:
    """The resources' pooled table, mixed with each one's own so that tuning can weigh them."""
    pooled, parts = corpus.table(settings), dict(_own_rows(rows, resources))
    if len(parts) == 1:
        return pooled
    own = [
        Component(component_name(number), corpus.select(places).table(settings), 1 / len(parts))
        for number, places in parts.items()
    ]
    pooled = pooled.with_counts(torch.zeros_like)  # the mixture adds counts up, and the others have every occurrence
    return mix([Component("pooled", pooled, 1), *own], settings.keep)


def one_spelling(
    corpus: AlignedCorpus, rows: Tensor, resources: Sequence[Corpus]
) -> tuple[Variants | None, Text | None]:
    """How the resources' spellings differ, and the source side with each word's usual spelling, if any has two."""
    parts, vocabulary = dict(_own_rows(rows, resources)), corpus.source.vocabulary
    if len(parts) == 1:
        return None, None
    translations = linked_translations(corpus.source, corpus.target, corpus.links)
    words = {word: own for word, own in translations.items() if is_letters(word.replace("-", ""))}
    meanings = {word: word if own == word else own[:MEANING_LETTERS] for word, own in words.items()}
    counts = [_word_counts(corpus.source.select(places)) for places in parts.values()]
    variants = Variants.learn(meanings, counts)
    if not (merges := variants.merges(meanings, counts)):
        return variants, None
    usual = vocabulary.ids((merges.get(word, word) for word in vocabulary.words), rows.device)
    return variants, Text(vocabulary, corpus.source.sentences.mapped(usual))


def with_own_lm(target: Text, resources: Sequence[Corpus]) -> list[int]:
    """The largest resources that hold sentences, unless there is only one. `target` starts with their lines."""
    bounds = take(target.sentences.offsets, torch.tensor(line_ranges(resources), device=target.device))  # [R, 2]
    tokens = bounds.diff().view(-1).tolist()
    worthy = [
        number
        for number, resource in enumerate(resources)
        if tokens[number] >= max(_LEAST_LM_TOKENS, _SHORTEST_MEAN_SENTENCE * len(resource.source_lines))
        and sum(tokens) - tokens[number] >= _LEAST_LM_TOKENS
    ]
    return sorted(sorted(worthy, key=lambda number: -tokens[number])[:_MOST_OWN_LMS])


def _word_counts(text: Text) -> dict[str, int]:
    counts = torch.bincount(text.sentences.values).tolist()
    return {word: count for word, count in zip(text.vocabulary.words, counts, strict=False) if count}
