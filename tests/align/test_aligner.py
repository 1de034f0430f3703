import collections
import math
import random

import pytest
import torch

from pivotmt import storage
from pivotmt.align import Aligner, AlignerSettings, WordAligner, align, batches, cells, format_links, numbering
from pivotmt.align.parameters import ONE
from pivotmt.align.stems import stem_text
from pivotmt.errors import InputError
from pivotmt.settings import group_settings
from pivotmt.tensors import memory, spill
from pivotmt.text.vocabulary import Text, Vocabulary


def settings(model="hmm", **changes):
    return group_settings(AlignerSettings, "aligner", model, **changes)


def corpus(size, seed=0):
    """Word for word, except that two neighbours swap places in each sentence."""
    generator = random.Random(seed)
    source, target, links = [], [], []
    for _ in range(size):
        words = generator.sample(range(60), generator.randint(2, 12))
        order, swap = list(range(len(words))), generator.randrange(len(words) - 1)
        order[swap : swap + 2] = swap + 1, swap
        source.append([f"s{word}" for word in words])
        target.append([f"t{words[i]}" for i in order])
        links.append(sorted([i, j] for j, i in enumerate(order)))
    return source, target, links


def texts(source, target, device):
    return Text.from_tokens(source, device), Text.from_tokens(target, device)


@pytest.mark.parametrize("agreement", [True, False])
@pytest.mark.parametrize("model", ["ibm1", "ibm2", "hmm", "ibm3", "ibm4", "ibm5"])
def test_finds_the_true_links(model, agreement, device):
    source, target, expected = corpus(400)
    links = align(*texts(source, target, device), settings(model, agreement=agreement))
    assert links.values.dtype == torch.int16
    assert links.tolist() == expected


def test_one_pass_of_ibm1_counts_as_in_the_textbook(device):
    source, target = [["a", "b"], ["a"]], [["x", "y", "x"], ["x"]]
    plain = settings(schedule="ibm1", agreement=False, spelling=0, null_probability=0.25)
    aligner = Aligner.train(*texts(source, target, device), plain)
    expected = collections.Counter()
    for given, emitted in zip(source, target, strict=True):
        for pair in ((first, second) for first in given for second in emitted):
            expected[pair] += 0.75 / len(given)
    found = {
        (aligner.stems[0].words[key >> 32], aligner.stems[1].words[key & 0xFFFF]): count / ONE
        for key, count in zip(aligner.keys.tolist(), aligner.counts[0].pairs.tolist(), strict=True)
        if count
    }
    assert found == pytest.approx(dict(expected), abs=1e-3)


def test_every_cell_has_the_slot_of_its_stems(device, monkeypatch):
    monkeypatch.setattr(cells, "_LARGEST_BLOCK_SIDE", 20)
    stems = [stem_text(text, settings(), None) for text in texts(*corpus(50)[:2], device)]
    index = cells.CellIndex.build(*stems, max_length=5, spill=spill.Spill(device))
    sources, targets = index.stems_of(torch.arange(index.size, device=device))
    assert len((sources * 1000 + targets).unique()) == index.size > 400

    def check(batch, slots):
        source, target = batch.sides[0].stems[:, None], batch.sides[1].stems
        real = (source > 0) & (target > 0)
        assert ((sources[slots] == source) & (targets[slots] == target))[real].all()
        return batch.sides[0].lengths.sum()

    assert sum(index.map(check, "")) == len(stems[0].words.values)


@pytest.mark.parametrize("changes", [{}, {"agreement": False, "max_length": 5}])
def test_the_memory_budget_changes_nothing(changes, device, monkeypatch):
    monkeypatch.setattr(batches, "_CPU_SIZES", (500, 10))
    monkeypatch.setattr(cells, "_LARGEST_BLOCK_SIDE", 20)
    sides = texts(*corpus(100)[:2], device)
    aligner, alignment = Aligner.train_and_align(*sides, settings(**changes))
    monkeypatch.setattr(numbering, "_SAMPLING", 4)
    monkeypatch.setattr(spill, "working_bytes", lambda _: 8000)  # a few batches
    monkeypatch.setattr(numbering, "room_in_hand", lambda _: 8000)  # ranges of 125 keys
    streamed, found = Aligner.train_and_align(*sides, settings(**changes))
    assert torch.equal(streamed.keys, aligner.keys)
    assert torch.equal(streamed.counts[1].pairs, aligner.counts[1].pairs)
    for other in (found, streamed.align(*sides)):
        assert other.links.tolist() == alignment.links.tolist()
        assert torch.equal(other.scores, alignment.scores)


def test_the_batches_change_neither_links_nor_jumps(device, monkeypatch):
    monkeypatch.setattr(batches, "_JUMP_SAMPLE", 30)
    sides = texts(*corpus(100)[:2], device)
    aligner, whole = Aligner.train_and_align(*sides, settings())
    monkeypatch.setattr(batches, "_CPU_SIZES", (500, 0))
    other, parted = Aligner.train_and_align(*sides, settings())
    assert parted.links.tolist() == whole.links.tolist()
    assert other.counts[0].jumps.tolist() == pytest.approx(aligner.counts[0].jumps.tolist(), rel=1e-3, abs=300)


def test_a_table_beyond_the_budget_is_refused(device, monkeypatch):
    monkeypatch.setattr(memory, "budget_bytes", lambda _: 10_000)
    with pytest.raises(InputError, match=r"table of word pairs needs .* aligner\.prefix"):
        align(*texts(*corpus(100)[:2], device), settings())


def test_groups_hold_each_pair_once_and_keep_to_their_size(device):
    lengths = torch.randint(1, 40, (2, 500), generator=torch.Generator(device).manual_seed(0), device=device)
    groups = batches.group_by_shape(lengths, most_cells=9000, step_cost=10)
    assert sorted(torch.cat(groups).tolist()) == list(range(500))
    assert all(int(lengths[:, group].amax(1).prod()) * (len(group) - 1) < 9000 for group in groups)


@pytest.mark.parametrize("model", ["hmm", "ibm4"])
def test_threads_and_the_order_of_the_vocabulary_change_nothing(model, device, monkeypatch):
    monkeypatch.setattr(batches, "_CPU_SIZES", (500, 10))
    source, target = texts(*corpus(100)[:2], device)
    first = Aligner.train_and_align(source, target, settings(model))[1]
    shuffled = Vocabulary.of(["unused", *reversed(source.vocabulary.words[3:])])
    torch.set_num_threads(3)
    second = Aligner.train_and_align(Text(shuffled, source.in_vocabulary(shuffled)), target, settings(model))[1]
    assert first.links.tolist() == second.links.tolist()
    assert torch.equal(first.posteriors, second.posteriors) and torch.equal(first.scores, second.scores)


@pytest.mark.parametrize(("model", "agreement"), [("hmm", True), ("hmm", False), ("ibm3", False), ("ibm5", True)])
def test_a_saved_aligner_repeats_its_training_links(model, agreement, device, tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "_LARGEST_BLOCK_SIDE", 20)
    both = texts(*corpus(30)[:2], device)
    aligner, trained = Aligner.train_and_align(*both, settings(model, agreement=agreement))
    storage.save(aligner, tmp_path / "model")
    again = storage.load(tmp_path / "model", Aligner, device).align(*both)
    assert again.links.tolist() == trained.links.tolist()
    assert torch.equal(again.posteriors, trained.posteriors) and torch.equal(again.scores, trained.scores)


def test_new_text_with_unseen_words(device):
    aligner = Aligner.train(*texts(*corpus(400)[:2], device), settings())
    source = [["s1", "novel", "s2"], ["Zürich", "Quito", "s3"], ["s1", "s2", "s3"], ["s1", "s2", "s3"], []]
    target = [["t1", "unheard", "t2"], ["quito", "zurich", "t3"], ["t1", "t2", "t3"], ["t7", "t8", "t9"], ["t1"]]
    alignment = aligner.align(*texts(source, target, device))
    assert format_links(alignment.links) == ["0-0 1-1 2-2", "0-1 1-0 2-2", "0-0 1-1 2-2", "", ""]
    assert alignment.posteriors.min() > 0.5
    assert 0 > alignment.scores[2] > alignment.scores[3] > alignment.scores[4] == -math.inf
    alone = aligner.align(*texts(source[1:2], target[1:2], device))
    assert float(alone.scores[0]) == pytest.approx(float(alignment.scores[1]), abs=1e-4)


def test_ibm4_aligns_unseen_words_and_pairs_that_no_fertility_fits(device):
    aligner = Aligner.train(*texts(*corpus(400)[:2], device), settings("ibm4"))
    source = [["s1", "novel", "s2"], ["Zürich", "Quito", "s3"], ["s1"], []]
    target = [["t1", "unheard", "t2"], ["quito", "zurich", "t3"], ["t1", *["t2"] * 30], ["t1"]]
    alignment = aligner.align(*texts(source, target, device))
    assert format_links(alignment.links) == ["0-0 1-1 2-2", "0-1 1-0 2-2", "0-0", ""]
    assert alignment.scores.isfinite().tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("first", "second", "agreement"),
    [("hmm", "hmm", True), ("hmm", "hmm", False), ("hmm", "ibm4", True), ("ibm4", "ibm4", True), ("ibm3", "hmm", True)],
)
def test_going_on_training_learns_new_words_and_keeps_the_old(first, second, agreement, device, tmp_path):
    source, target, expected = corpus(300)
    more_source, more_target, more_expected = corpus(300, seed=1)
    # The words below 30 give way to new ones.
    more = [
        [[word + "n" * (int(word[1:]) < 30) for word in line] for line in side] for side in (more_source, more_target)
    ]
    old, new = texts(source, target, device), texts(*more, device)
    storage.save(Aligner.train(*old, settings(first, agreement=agreement)), tmp_path / "model")
    earlier = storage.load(tmp_path / "model", Aligner, device)
    aligner, trained = earlier.resume(*new, settings(second, agreement=agreement))
    assert trained.links.tolist() == more_expected
    assert torch.equal(aligner.align(*new).posteriors, trained.posteriors)
    assert aligner.align(*old).links.tolist() == expected
    assert (len(earlier.stems[0]), len(aligner.stems[0])) == (63, 93)
    for before, after in zip(earlier.counts, aligner.counts, strict=True):
        assert after.null_total == after.null.sum()
        assert int(after.pairs.sum()) == pytest.approx(2 * int(before.pairs.sum()), rel=0.1)
        if after.fertility:
            assert torch.equal(after.fertility.fertility_total, after.fertility.fertilities.sum(0))


def test_rare_words_share_a_stem_but_frequent_words_and_numbers_stay_whole(device):
    text = Text.from_tokens([["Houses", "housed", "1234567", "HOUSEHOLD", "household"]], device)
    stems = stem_text(text, settings(whole_word_count=2), None).whole()
    found = [stems.vocabulary.words[stem] for stem in stems.sentences.values.tolist()]
    assert found == ["house", "house", "1234567", "household", "household"]


def test_empty_and_long_pairs_shift_nothing(device, caplog):
    source, target, expected = corpus(300)
    words = [number % 60 for number in range(5000)]
    source[:0] = [], ["s1"], [], [f"s{word}" for word in words], ["s1"] * 40_000
    target[:0] = ["t1"], [], [], [f"t{word}" for word in words], ["t1"]
    links = align(*texts(source, target, device), settings())
    assert links.tolist() == [[], [], [], [[i, i] for i in range(5000)], [], *expected]
    assert "line 5" in caplog.text


@pytest.mark.parametrize(("source", "target"), [([], []), ([[]], [["a"]]), ([[], []], [[], []])])
@pytest.mark.parametrize("model", ["hmm", "ibm5"])
def test_a_corpus_without_a_whole_pair_has_no_links(model, source, target, device):
    assert align(*texts(source, target, device), settings(model)).tolist() == [[]] * len(source)


def test_four_lines_of_raw_text(device, tmp_path):
    source = ["The house.", "The book.", "A book.", "A small house."]
    target = ["Das Haus.", "Das Buch.", "Ein Buch.", "Ein kleines Haus."]
    aligner, trained = WordAligner.train(source, target, device=device)
    assert format_links(trained.links) == ["0-0 1-1 2-2"] * 3 + ["0-0 1-1 2-2 3-3"]
    aligner.save(tmp_path / "model")
    aligned = WordAligner.load(tmp_path / "model", device).align(["A house."], ["Ein Haus."])
    assert (format_links(aligned.links), aligned.target.tokens()) == (["0-0 1-1 2-2"], [["ein", "haus", "."]])


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [(["a"], ["a", "b"], "1 source lines but 2"), ("a", "b", "list of sentences"), ([" "], ["b"], "nothing to train")],
)
def test_bad_corpora_are_refused(source, target, message, device):
    with pytest.raises(InputError, match=message):
        WordAligner.train(source, target, device=device)
