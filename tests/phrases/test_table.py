import random

import torch

from pivotmt.phrases import Pairs, PhraseTrie, ReorderingLayout, assemble_table
from pivotmt.phrases.table import DISCONTINUOUS, MONOTONE, SWAP
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Vocabulary


def random_rows(seed, count, longest):
    rng = random.Random(seed)
    return [rng.choices([3, 4, 9, 2_000_000_000], k=rng.randint(0, longest)) for _ in range(count)]


def test_a_trie_holds_phrases_and_their_prefixes(device):
    phrases = random_rows(0, 60, 4)
    trie, ids = PhraseTrie.of_phrases(Ragged.from_lists(phrases, device))
    prefixes = {tuple(phrase[:length]) for phrase in phrases for length in range(5)}
    expected = {phrase: place for place, phrase in enumerate(sorted(prefixes, key=lambda words: (len(words), words)))}
    assert ids.tolist() == [expected[tuple(phrase)] for phrase in phrases]
    assert trie.words(torch.arange(len(trie), device=device)).tolist() == list(map(list, expected))

    queries = [*random_rows(1, 80, 6), [0], [3, 0, 3]]
    assert trie.find(Ragged.from_lists(queries, device)).tolist() == [expected.get(tuple(row), 0) for row in queries]
    assert trie.find_spans(Ragged.from_lists(queries, device)).tolist() == [
        [expected.get(tuple(row[start:stop]), 0) if stop <= len(row) else 0 for stop in range(start + 1, start + 5)]
        for row in queries
        for start in range(len(row))
    ]


def test_an_empty_trie_finds_nothing(device):
    trie, ids = PhraseTrie.of_phrases(Ragged.from_lists([], device))
    assert (len(trie), ids.tolist()) == (1, [])
    assert trie.find_spans(Ragged.from_lists([[0, 3]], device)).tolist() == [[0], [0]]


def test_a_table_is_assembled_from_unsorted_pairs(device):
    vocabulary = Vocabulary.of("abc")
    trie, sources = PhraseTrie.of_phrases(Ragged.from_lists([[4, 3], [3], [4, 3]], device))
    targets = torch.tensor([[5, 0], [3, 4], [4, 0]], dtype=torch.int32, device=device)
    scores = torch.tensor([[-2.0], [0.0], [-1.0]], device=device).repeat(1, 4)
    pairs = Pairs(
        sources, targets, scores, scores[:, :0], torch.ones(3, dtype=torch.int64, device=device), -scores[:, 0]
    )
    for chosen, expected in ((pairs, [["c"], ["b"]]), (pairs.best(None), [["b"], ["c"]]), (pairs.best(1), [["b"]])):
        table = assemble_table([chosen], trie, vocabulary, vocabulary, None)
        assert [entry["target"] for entry in table.entries(["b", "a"])] == expected
        assert [entry["target"] for entry in table.entries(["a"])] == [["a", "b"]]
        assert table.entries(["b"]) == table.entries([]) == table.entries(["new"]) == table.entries(["a"] * 9) == []


def test_reordering_columns():
    def names(layout, side):
        return [layout.names[layout.column(side, kind)] for kind in (MONOTONE, SWAP, DISCONTINUOUS)]

    both = ReorderingLayout("msd", "bidirectional")
    assert names(both, "forward") == ["forward_monotone", "forward_swap", "forward_discontinuous"]
    one = ReorderingLayout("monotonicity", "backward")
    assert names(one, "backward") == ["backward_monotone", "backward_other", "backward_other"]
    assert one.column("forward", MONOTONE) is None
