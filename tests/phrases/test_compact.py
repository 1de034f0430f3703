import dataclasses

import pytest
import torch

from pivotmt import storage
from pivotmt.phrases import Pairs, PhraseTable, PhraseTrie, ReorderingLayout, assemble_table, compact
from pivotmt.phrases.compact import compacted
from pivotmt.phrases.table import PAIR_COLUMNS
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Vocabulary


def table_of(size, words, device, **options):
    """Like a joined table, in which no two pairs have the same scores, orientations or count."""
    generator = torch.Generator().manual_seed(size)

    def uniform(*shape):
        return torch.rand(size, *shape, generator=generator, device="cpu").to(device)

    ids = words - 1 - (uniform(2, 3) ** 4 * (words - 3)).int()
    trie, sources = PhraseTrie.of_phrases(Ragged.from_lengths(ids[:, 0].flatten(), sizes(size, 3, device)))
    targets = ids[:, 1] * (torch.arange(3, device=device) <= uniform(1) * 3)
    pairs = Pairs(sources, targets, uniform(4).log(), uniform(6).log(), (uniform() * 99).long(), uniform() * 300)
    vocabulary = Vocabulary.of(f"w{number:05}" for number in range(words - 3))
    return assemble_table([pairs], trie, vocabulary, vocabulary, ReorderingLayout("msd", "bidirectional"), **options)


def sizes(rows, length, device):
    return torch.full((rows,), length, device=device)


def assert_same(table, plain, names=PAIR_COLUMNS):
    assert all(torch.equal(getattr(table, name)[:], getattr(plain, name)) for name in ("offsets", *names))
    assert torch.equal(table.sources.keys[:], plain.sources.keys)


@pytest.mark.parametrize(("size", "words"), [(0, 10), (1, 10), (900, 10), (900, 33_000), (900, 66_000)])
def test_a_small_table_is_exact(size, words, device, tmp_path):
    plain = table_of(size, words, device, plain=True)
    storage.save(table_of(size, words, device), tmp_path)
    table = storage.load(tmp_path, PhraseTable, device, mapped=True)
    assert_same(table, plain)
    rows = torch.arange(size, device=device)
    phrases = table.source_words(rows)
    assert phrases.tolist() == plain.source_words(rows).tolist()
    assert torch.equal(table.sources.find(phrases), plain.owners())
    beyond = [[*phrase[:2], phrase[2] + off] for phrase in phrases.tolist() for off in (1, 2**16, 2**17)]
    asked = Ragged.from_lists(beyond, device)  # as with the words that a model learns after training
    assert torch.equal(table.sources.find(asked), plain.sources.find(asked))


def test_a_large_table_is_rounded_unless_it_must_be_exact(device, monkeypatch):
    monkeypatch.setattr(compact, "ROUNDED_FROM", 70_000)
    plain, table = table_of(70_000, 1000, device, plain=True), table_of(70_000, 1000, device)
    assert_same(compacted(plain), plain)
    assert_same(table, plain, ("targets", "links"))
    assert sum(getattr(table, name).nbytes for name in PAIR_COLUMNS) < 19 * len(table)
    for name in "scores", "reordering":
        assert 0 < (getattr(table, name)[:] - getattr(plain, name)).abs().mean() < 0.01
    counts = table.counts[:]
    assert torch.allclose(counts, plain.counts, rtol=2**-7)
    assert torch.equal(counts.floor().clamp(max=256), plain.counts.floor().clamp(max=256))
    assert torch.equal(compacted(table).scores[:], table.scores[:])


def test_an_infinite_score_does_not_spoil_the_others(device, monkeypatch):
    monkeypatch.setattr(compact, "ROUNDED_FROM", 1)
    table = table_of(9, 10, device, plain=True)
    pairs = Pairs.of_rows(table, table.owners().int(), torch.arange(9, device=device))
    pairs = dataclasses.replace(pairs, scores=pairs.scores.index_fill(0, table.offsets[:1], -torch.inf))
    again = assemble_table([pairs], table.sources, table.source_vocabulary, table.target_vocabulary, table.layout)
    assert torch.equal(again.scores[:], pairs.scores)
