import collections
import itertools
import math
import random

import pytest
import torch

from pivotmt.align import class_perplexity, word_classes
from pivotmt.align.clustering import _bigrams
from pivotmt.align.exchange import Partition, WordBatch
from pivotmt.cli.main import run_command
from pivotmt.errors import InputError
from pivotmt.text.vocabulary import UNKNOWN, Text


def planted(size, kinds=6, seed=0):
    """A word's letter is its class, and each class is followed by one of the next two."""
    generator = random.Random(seed)
    sentences = []
    for _ in range(size):
        steps = itertools.accumulate(generator.choice([1, 1, 2]) for _ in range(generator.randint(3, 12)))
        sentences.append([f"{chr(97 + step % kinds)}{generator.randrange(3 + 2 * (step % kinds))}" for step in steps])
    return sentences


def slow_perplexity(sentences, class_of):
    bigrams = [pair for sentence in sentences if sentence for pair in itertools.pairwise([None, *sentence, None])]
    words = collections.Counter(word for _, word in bigrams)
    classes = collections.Counter(class_of.get(word) for _, word in bigrams)
    pairs = collections.Counter((class_of.get(first), class_of.get(second)) for first, second in bigrams)
    total = 0
    for first, second in bigrams:
        before, own = class_of.get(first), class_of.get(second)
        total += math.log(pairs[before, own] / classes[before] * words[second] / classes[own])
    return math.exp(-total / len(bigrams))


def test_planted_classes_are_found_on_any_number_of_threads(device, monkeypatch):
    text = Text.from_tokens(planted(500), device)
    classes = word_classes(text, 6)
    found = {(word[0], number) for word, number in zip(text.vocabulary.words[3:], classes[3:].tolist(), strict=True)}
    assert len(found) == len(dict(found)) == len({number for _, number in found}) == 6
    assert int(classes[UNKNOWN]) == dict(found)["f"]
    torch.set_num_threads(3)
    monkeypatch.setattr("pivotmt.align.clustering._TOKENS_COUNTED_AT_ONCE", 300)
    assert torch.equal(word_classes(text, 6), classes)


def test_no_single_move_gains_much(device):
    sentences = [*planted(40, kinds=7), [], ["a0", "a0"]]
    text = Text.from_tokens(sentences, device)
    classes = word_classes(text, 4)
    class_of = dict(zip(text.vocabulary.words[3:], classes[3:].tolist(), strict=True))
    reached = slow_perplexity(sentences, class_of)
    assert class_perplexity(text, classes) == pytest.approx(reached)
    moved = (slow_perplexity(sentences, class_of | {word: other}) for word in class_of for other in range(4))
    assert min(moved) > 0.995 * reached


def test_counts_stay_exact_when_neighbours_move_together_and_classes_merge(device):
    text = Text.from_tokens(planted(60), device)
    size = len(text.vocabulary) - 3
    sentences = text.sentences.with_values(text.sentences.values - 3)
    bigrams = _bigrams(sentences, size)
    partition = Partition(bigrams, 9)
    for _ in range(3):
        partition.exchange(WordBatch.of(bigrams, torch.arange(size, device=device)))
    partition.merge(4)
    classes, expected = partition.classes.tolist(), [0] * 36
    for sentence in sentences.tolist():
        for first, second in itertools.pairwise([size, *sentence, size]):
            expected[classes[first] * 6 + classes[second]] += first != second
    assert set(classes) == {0, 1, 2, 3, 5}
    assert partition.pairs.tolist() == expected
    assert torch.equal(partition.sizes, partition.pairs.view(6, 6).sum(1))


@pytest.mark.parametrize(
    ("sentences", "count", "expected"),
    [([], 5, []), ([[]], 5, []), ([["a", "b", "b"]], 5, [1, 0]), ([["a", "b", "c"]], 1, [0, 0, 0])],
)
def test_tiny_texts(sentences, count, expected, device):
    assert word_classes(Text.from_tokens(sentences, device), count)[3:].tolist() == expected


def test_too_many_classes_are_refused(device):
    with pytest.raises(InputError, match="from 1 to 2000"):
        word_classes(Text.from_tokens([["a"]], device), 2001)


def test_command(tmp_path, capsys):
    (tmp_path / "text").write_text("The cat sleeps\nThe dog sleeps\nA cat eats\nA dog eats\nThe cat eats\n")
    assert run_command(["classes", str(tmp_path / "text"), "--count", "3"]) == 0
    output, errors = capsys.readouterr()
    assert output.splitlines() == ["the\t0", "a\t0", "cat\t1", "dog\t1", "eats\t2", "sleeps\t2"]
    assert "class perplexity 1.66" in errors
    (tmp_path / "text").write_text("\n \n")
    assert run_command(["classes", str(tmp_path / "text")]) == 2
    assert "only blank lines" in capsys.readouterr().err


def test_command_writes_no_formula_unless_asked(tmp_path, capsys):
    (tmp_path / "text").write_text('=1 =1 "\n')
    for flags, expected in (([], '\'=1\t0\n""""\t0\n'), (["--plain"], '=1\t0\n"\t0\n')):
        assert run_command(["classes", str(tmp_path / "text"), "--count", "1", "--tokenized", *flags]) == 0
        assert capsys.readouterr().out == expected
