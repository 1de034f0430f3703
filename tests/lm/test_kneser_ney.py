import math
import shutil
import subprocess
from collections import Counter

import pytest
import torch

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.lm import LanguageModel, LMSettings, automaton, codebook, estimate, read_arpa, write_arpa
from pivotmt.lm.kneser_ney import require_room_to_estimate
from pivotmt.systems.phrase.lean_copies import Runs, lean_lm
from pivotmt.tensors import memory, shuffle, spill
from pivotmt.text.vocabulary import UNKNOWN, Text, Vocabulary
from tests.lm.reference_lm import kneser_ney, parse_arpa, random_sentences, sentence_scores, stepped_scores, word_scores
from tests.tensors.runs import shorten_runs

ORDERS = range(1, 7)
CORPORA = {
    "estimated discounts": random_sentences(0, 200, words=150),
    "few words": random_sentences(1, 60, words=3),
    "no singletons": [["w0", "w1", "w2"]] * 4,
    "one word": [["w0"]],
    "one empty sentence": [[]],
}


def train(sentences, order, device, prune=()):
    return estimate(Text.from_tokens(sentences, device), LMSettings(order, prune))


def every_step(lm):
    """[states, words] log probabilities and next states."""
    states, words = (torch.arange(count, device=lm.device) for count in (len(lm.suffixes), len(lm.vocabulary)))
    return [result.view(len(states), -1) for result in lm.step(*torch.cartesian_prod(states, words).T)]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("corpus", CORPORA)
def test_scores_equal_the_reference_and_sum_to_one(corpus, order, device):
    lm, reference = train(CORPORA[corpus], order, device), kneser_ney(CORPORA[corpus], order)
    sentences = CORPORA[corpus][:20] + random_sentences(2, 30)
    expected = [word_scores(reference, sentence) for sentence in sentences]
    assert stepped_scores(lm, sentences) == pytest.approx([score for row in expected for score in row], abs=1e-5)
    assert sentence_scores(lm, sentences) == pytest.approx(list(map(sum, expected)), abs=1e-4)
    assert (every_step(lm)[0].exp().sum(1) - 1).abs().max() < 1e-5


@pytest.mark.skipif(not shutil.which("lmplz"), reason="lmplz is not on PATH")
@pytest.mark.parametrize(("order", "prune"), [(1, ()), (2, ()), (3, ()), (6, ()), (4, (0, 0, 1)), (3, (0, 1, 2))])
def test_estimates_equal_those_of_lmplz(order, prune, device, tmp_path):
    # lmplz takes one n-gram of each order by its plain count when it sets discounts: one that ends in the newest word.
    sentences = [*CORPORA["estimated discounts"], ["newest"]]
    command = [
        "lmplz",
        "-o",
        str(order),
        "-S",
        "40M",
        "--vocab_estimate",
        "1000",
        "--discount_fallback",
        "-T",
        tmp_path,
        *(["--prune", *map(str, prune)] if prune else []),
    ]
    text = "".join(" ".join(sentence) + "\n" for sentence in sentences)
    theirs = parse_arpa(subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout)
    theirs["<s>",] = (-99, theirs["<s>",][1])
    write_arpa(train(sentences, order, device, prune), tmp_path / "lm.arpa")
    ours = parse_arpa((tmp_path / "lm.arpa").read_text())
    assert ours == {ngram: pytest.approx(weights, abs=2e-5) for ngram, weights in theirs.items()}


@pytest.mark.parametrize("order", [1, 2, 5])
def test_a_quantized_model_has_the_same_ngrams_and_nearly_their_scores(order, device, tmp_path, monkeypatch):
    sentences = CORPORA["estimated discounts"]
    text, exact = Text.from_tokens(sentences, device), train(sentences, order, device)
    assert estimate(text, LMSettings(order, quantize=True)).codebook is None  # too small to gain
    monkeypatch.setattr(automaton, "FEWEST_TO_QUANTIZE", 0)
    storage.save(estimate(text, LMSettings(order, quantize=True)), tmp_path / "lm")
    lm, reference = storage.load(tmp_path / "lm", LanguageModel, device), kneser_ney(sentences, order)
    assert lm.arcs.narrow and len(lm.codebook) <= 1024
    (scores, states), (exact_scores, exact_states) = every_step(lm), every_step(exact)
    assert torch.equal(states, exact_states)
    assert (scores - exact_scores).abs().max() < 0.015
    queries = sentences[:20] + random_sentences(2, 30)
    expected = [score for query in queries for score in word_scores(reference, query)]
    assert stepped_scores(lm, queries) == pytest.approx(expected, abs=0.007)
    assert lm.has_seen(text.sentences).all()
    write_arpa(lm, tmp_path / "lm.arpa")
    assert parse_arpa((tmp_path / "lm.arpa").read_text()).keys() == reference.keys()
    listed = read_arpa(tmp_path / "lm.arpa", device)
    assert sentence_scores(listed, queries) == pytest.approx(sentence_scores(lm, queries), abs=1e-4)


def test_a_lean_copy_of_a_quantized_model_leaves_room_for_unseen_words(device, monkeypatch):
    def rounded_up(logs, size):
        values, codes = codebook.quantized(logs, size)
        return values + 0.01, codes

    monkeypatch.setattr(automaton, "FEWEST_TO_QUANTIZE", 0)
    monkeypatch.setattr(automaton, "quantized", rounded_up)
    sentences = [[f"v{number}", "on", "behalf", "of", f"w{number}"] for number in range(150)] * 2
    text = Text.from_tokens(sentences + CORPORA["estimated discounts"], device)
    exact, rounded = (
        every_step(lean_lm(estimate(text, LMSettings(3, quantize=quantize)), Runs.of([text], device), set()))[0]
        for quantize in (False, True)
    )
    assert (rounded.exp().sum(1) - 1).abs().max() < 0.1
    assert (rounded - exact).abs().max() < 2


def test_states_are_the_contexts_that_have_a_continuation(device):
    sentences = CORPORA["few words"]
    assert len(train(sentences, 4, device).suffixes) == len({ngram[:-1] for ngram in kneser_ney(sentences, 4)})


def test_words_that_never_occur_score_as_unknown(device, tmp_path):
    text = Text.from_tokens(CORPORA["few words"], device)
    wider = Vocabulary.of(["absent", *text.vocabulary.words])
    lm = estimate(Text(wider, text.in_vocabulary(wider)), LMSettings(3))
    for result in every_step(lm):
        assert torch.equal(result[:, wider.index["absent"]], result[:, UNKNOWN])
    sentences = [["w0", "absent", "w1"], ["w2"]]
    assert sentence_scores(lm, sentences) == sentence_scores(estimate(text, LMSettings(3)), sentences)
    write_arpa(lm, tmp_path / "lm.arpa")
    assert parse_arpa((tmp_path / "lm.arpa").read_text()).keys() == kneser_ney(CORPORA["few words"], 3).keys()


@pytest.mark.parametrize("order", [1, 2, 5, 6])
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_steps_from_the_empty_context_and_empty_batches(order, dtype, device):
    lm = train(CORPORA["few words"], order, device)
    words = torch.arange(len(lm.vocabulary), dtype=dtype, device=device)
    assert all(map(torch.equal, lm.step_from_empty(words), lm.step(torch.zeros_like(words), words)))
    assert [(len(result), result.dtype) for result in lm.step(words[:0], words[:0])] == [
        (0, torch.float32),
        (0, torch.int64),
    ]
    assert sentence_scores(lm, []) == []


def test_bigram_gains_give_back_the_bigram_probabilities(device):
    lm = train(CORPORA["estimated discounts"], 3, device)
    previous, words, gains = lm.bigram_gains()
    expected = lm.step(lm.step_from_empty(previous)[1], words)[0]
    assert len(gains) == lm.counts[1]
    backoffs = lm.total_backoffs[lm.step_from_empty(previous)[1]]
    assert torch.allclose(gains + backoffs + lm.step_from_empty(words)[0], expected, atol=1e-5)


def test_scores_do_not_depend_on_batches_threads_or_saving(device, tmp_path, monkeypatch):
    sentences = [*random_sentences(3, 80), ["w0"] * 100]
    expected = sentence_scores(train(sentences, 5, device), sentences)
    shorten_runs(monkeypatch, 16)
    torch.set_num_threads(3)
    storage.save(train(sentences, 5, device), tmp_path)
    assert sentence_scores(storage.load(tmp_path, LanguageModel, device), sentences[::-1]) == expected[::-1]


@pytest.mark.parametrize("prune", [(), (0, 1), (0, 0, 1, 2)])
def test_shards_spills_and_threads_change_no_bit(prune, device, monkeypatch):
    sentences = CORPORA["estimated discounts"]
    whole = train(sentences, 5, device, prune)
    monkeypatch.setattr(shuffle, "JOB_BYTES", 30_000)
    monkeypatch.setattr(shuffle, "batch_scale", lambda _: 1)
    shorten_runs(monkeypatch, 100)
    monkeypatch.setattr(spill, "working_bytes", lambda _: 5000)
    torch.set_num_threads(3)
    pieced = train(sentences, 5, device, prune)
    assert torch.equal(whole.arcs.entries, pieced.arcs.entries)
    assert torch.equal(whole.suffixes, pieced.suffixes)


@pytest.mark.parametrize("prune", [(0, 1), (0, 0, 1, 2), (0, 1000)])
def test_a_pruned_model_holds_the_frequent_ngrams_and_sums_to_one(prune, device, tmp_path):
    sentences = CORPORA["few words"]
    lm = train(sentences, 5, device, prune)
    padded = [("<s>", *sentence, "</s>") for sentence in sentences]
    seen = Counter(row[i : i + n] for row in padded for n in range(2, 6) for i in range(len(row) - n + 1))
    write_arpa(lm, tmp_path / "lm.arpa")
    held = {ngram for ngram in parse_arpa((tmp_path / "lm.arpa").read_text()) if len(ngram) > 1}
    assert held == {ngram for ngram, count in seen.items() if count > prune[min(len(ngram), len(prune)) - 1]}
    assert (every_step(lm)[0].exp().sum(1) - 1).abs().max() < 1e-5


def test_only_a_large_text_is_pruned_and_its_model_still_knows_it(device):
    text = Text.from_tokens(CORPORA["estimated discounts"], device)
    tokens = len(text.sentences.values)
    whole, pruned = (estimate(text, LMSettings(5, (0, 0, 0, 1), size)) for size in (tokens + 1, tokens))
    assert whole.counts == estimate(text, LMSettings(5)).counts
    assert pruned.counts[:3] == whole.counts[:3]
    assert pruned.counts[3] < whole.counts[3]
    assert pruned.has_seen(text.sentences).all()
    assert not pruned.has_seen(Text.from_tokens([["w0"] * 9 + ["new"]], device).in_vocabulary(text.vocabulary)).any()


def test_a_model_beyond_the_budget_is_refused_with_the_remedy(device, monkeypatch):
    monkeypatch.setattr(memory, "_held_bytes", lambda _: memory.GIGABYTE - 100_000)
    with memory.memory_budget({"memory": 1}):
        with pytest.raises(InputError, match=r"n-grams needs about 1.0 GB .* lm.prune="):
            train(CORPORA["estimated discounts"], 5, device)
        text = Text.from_tokens(CORPORA["estimated discounts"], device)
        with pytest.raises(InputError, match="n-grams needs about"):
            require_room_to_estimate(text, LMSettings(5))
        require_room_to_estimate(text, LMSettings(5, (0, 1)))
        assert estimate(text, LMSettings(5, (0, 1))).order == 5


def test_a_unigram_model_by_hand(device):
    # a: 2, b: 1, end: 1. The fallback discounts free 2 of the 4 counts, for a, b, the end and the unknown word.
    lm = train([["a", "b", "a"]], 1, device)
    assert stepped_scores(lm, [["a", "b", "c"]]) == pytest.approx([math.log10(n / 8) for n in (3, 2, 1, 2)])


def test_bad_requests_are_refused(device):
    with pytest.raises(InputError, match=r"lm\.order must be from 1 to 6, not 7"):
        LMSettings(7)
    for prune in (1, 1), (0, 2, 1):
        with pytest.raises(InputError, match=r"lm\.prune must be"):
            LMSettings(3, prune)
    with pytest.raises(InputError, match="no text"):
        train([], 3, device)
