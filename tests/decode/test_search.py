import dataclasses
import itertools
import random

import pytest
import torch

from pivotmt.decode import Decoder
from pivotmt.decode.coverage import moves_for
from pivotmt.decode.future import future_scores
from pivotmt.decode.options import Input, look_up
from pivotmt.decode.parts import best_choices
from pivotmt.decode.search import Search
from pivotmt.errors import InputError
from pivotmt.settings.beam import Beam
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Text
from tests.decode.reference import WIDE, exhaustive, random_model


def random_sentences(seed, count, longest):
    rng = random.Random(seed)
    return [rng.choices("aaabbbcc?x", k=rng.randint(1, longest)) for _ in range(count)]


def decode(model, sentences, beam, **request):
    decoder = Decoder(model, Text.from_tokens(sentences, model.table.device), beam)
    found = decoder.decode(**request)
    return found, [tuple(words) for words in decoder.as_text(found.words).tokens()]


@pytest.mark.parametrize("seed", range(30))
def test_a_wide_beam_equals_exhaustive_search(seed, device):
    model, entries = random_model(seed, device)
    sentences = random_sentences(seed, 4, 5)
    best, _ = decode(model, sentences, WIDE)
    found, texts = decode(model, sentences, WIDE, nbest=7, features=True)
    for number, words in enumerate(sentences):
        expected = exhaustive(words, model, entries)
        rows = [row for row, sentence in enumerate(found.sentence.tolist()) if sentence == number]
        assert float(best.scores[number]) == pytest.approx(expected[0][1][0], abs=1e-3)
        assert found.scores[rows].tolist() == pytest.approx([score for _, (score, _) in expected[:7]], abs=1e-3)
        assert len({texts[row] for row in rows}) == len(rows)
        for row in rows:
            score, values = dict(expected)[texts[row]]
            assert float(found.scores[row]) == pytest.approx(score, abs=1e-3)
            assert found.features[row].tolist() == pytest.approx(values, abs=1e-3)


@pytest.mark.parametrize(("seed", "preset"), list(enumerate(["fast", "default", "default", "best"])))
def test_results_do_not_depend_on_the_batch(seed, preset, device):
    model, _ = random_model(seed + 1, device, limit=6)
    sentences = random_sentences(seed, 8, 20)
    together, texts = decode(model, sentences, Beam.of(preset), nbest=5, features=True)
    alone = [decode(model, [words], Beam.of(preset), nbest=5) for words in sentences]
    assert texts == [text for _, own in alone for text in own]
    assert together.scores.tolist() == [score for found, _ in alone for score in found.scores.tolist()]
    weighted = together.features @ torch.tensor(model.weights, device=device)
    assert weighted.tolist() == pytest.approx(together.scores.tolist(), abs=2e-3)


@pytest.mark.parametrize(("seed", "longest"), [(1, 1), (2, 4), (3, 7)])
def test_parts_join_into_whole_translations_in_any_batch(seed, longest, device):
    model, _ = random_model(seed, device, limit=6)
    sentences, beam = random_sentences(seed, 4, 20), dataclasses.replace(Beam.of("default"), longest_part=longest)
    found, texts = decode(model, sentences, beam, nbest=5, phrases=True, features=True)
    assert texts == [text for words in sentences for text in decode(model, [words], beam, nbest=5)[1]]
    assert len(set(zip(found.sentence.tolist(), texts, strict=True))) == len(texts) > len(sentences)
    weighted = found.features @ torch.tensor(model.weights, device=device)
    assert weighted.tolist() == pytest.approx(found.scores.tolist(), abs=2e-3)
    for sentence, phrases in zip(found.sentence.tolist(), found.phrases.tolist(), strict=True):
        covered = [place for start, length, *_ in phrases for place in range(start, start + length)]
        assert sorted(covered) == list(range(len(sentences[sentence])))
    batch = look_up(model, Input.of(Text.from_tokens([list("abc" * 9)], device), model.table), found.sentence[:1], 9)
    assert len(Search(model, batch, beam).run().first_of_stack) <= longest + 2


def test_without_guards_no_sentence_is_cut(device):
    (model, entries), words = random_model(1, device), list("abcab")
    found, texts = decode(model, [words], dataclasses.replace(WIDE, longest_part=1, guards=False))
    text, (score, _) = exhaustive(words, model, entries)[0]
    assert (texts, found.scores.tolist()) == ([text], pytest.approx([score], abs=1e-3))


def test_the_best_choices_of_parts_are_those_of_all_combinations(device):
    rng = random.Random(0)
    lists = [sorted((rng.random() for _ in range(rng.randint(1, 4))), reverse=True) for _ in range(8)]
    scores, bounds = Ragged.from_lists(lists, device, torch.float32), [0, 5, 6, 8]
    whole, sums, chosen = best_choices(scores.owners(), scores.values, torch.tensor(bounds, device=device), 6)
    for number, (start, stop) in enumerate(itertools.pairwise(bounds)):
        expected = sorted(map(sum, itertools.product(*lists[start:stop])), reverse=True)[:6]
        assert sums[whole == number].tolist() == pytest.approx(expected)
    assert [sum(row) for row in chosen.mapped(scores.values).tolist()] == pytest.approx(sums.tolist())


@pytest.mark.parametrize("seed", range(3))
def test_detours_are_true_derivations_and_begin_with_the_two_best_translations(seed, device):
    model, entries = random_model(seed, device)
    sentences = random_sentences(seed, 3, 5)
    found, texts = decode(model, sentences, WIDE, nbest=20, features=True, detours=True)
    weighted = found.features @ torch.tensor(model.weights, device=device)
    assert weighted.tolist() == pytest.approx(found.scores.tolist(), abs=2e-3)
    for number, words in enumerate(sentences):
        expected, best = exhaustive(words, model, entries), {}
        for sentence, text, score in zip(found.sentence.tolist(), texts, found.scores.tolist(), strict=True):
            if sentence == number:
                assert best.setdefault(text, score) <= dict(expected)[text][0] + 1e-3
        assert list(best.values())[:2] == pytest.approx([score for _, (score, _) in expected[:2]], abs=1e-3)


def test_the_narrowest_beam_still_covers_every_word_once(device):
    model, _ = random_model(1, device, limit=6)
    sentences = [*random_sentences(5, 20, 30), []]
    narrow = dataclasses.replace(WIDE, edges=1, candidates=1, threshold=0.01)
    found, _ = decode(model, sentences, narrow, phrases=True)
    for words, phrases, output in zip(sentences, found.phrases.tolist(), found.words.tolist(), strict=True):
        assert sorted(start + k for start, length, _, _ in phrases for k in range(length)) == list(range(len(words)))
        assert sum(length for _, _, length, _ in phrases) == len(output)


def test_unknown_words_pass_through(device):
    model, _ = random_model(2, device, limit=0)
    assert decode(model, [["<s>", "π", "x"], []], WIDE)[1] == [("<s>", "π", "x"), ()]


def test_ties_do_not_swell_the_search(device):
    model, _ = random_model(1, device, limit=6)
    model = model.with_weights([0.0] * len(model.weights))
    found, texts = decode(model, [list("abab" * 10)], Beam.of("default"), nbest=20)
    assert len(set(texts)) == 20
    assert found.scores.tolist() == [0] * 20


def test_a_batch_that_runs_out_of_memory_is_halved(device, monkeypatch):
    model, _ = random_model(1, device)
    sentences = random_sentences(3, 9, 8)
    expected, run = decode(model, sentences, Beam.of("default"))[1], Search.run

    def cramped(search):
        if len(search.lengths) > 2:
            raise torch.OutOfMemoryError
        return run(search)

    monkeypatch.setattr(Search, "run", cramped)
    assert decode(model, sentences, Beam.of("default"))[1] == expected


@pytest.mark.parametrize(("limit", "longest"), [(0, 2), (3, 1), (5, 2), (6, 7)])
def test_future_scores_are_the_best_segmentation_of_what_is_left(limit, longest, device):
    rng, length, moves = random.Random(limit), 8, moves_for(limit, longest, device)
    spans = [
        [-rng.random() * (k + 1) if start + k < length else -torch.inf for k in range(longest)] for start in range(17)
    ]
    future = future_scores(torch.tensor(spans, device=device), torch.tensor([0], device=device), [length], moves)

    def best(free):
        if not free:
            return 0
        sizes = [k for k in range(1, min(longest, len(free)) + 1) if free[k - 1] == free[0] + k - 1]
        return max(spans[free[0]][k - 1] + best(free[k:]) for k in sizes)

    for gap, pattern in itertools.product(range(length), range(moves.patterns)):
        if gap + pattern.bit_length() < length:
            free = [place for place in range(gap, length) if not pattern << 1 >> (place - gap) & 1]
            assert float(future[gap, pattern]) == pytest.approx(best(free), abs=1e-5)


def test_a_distortion_limit_past_the_largest_is_refused():
    with pytest.raises(InputError, match="from 0 to 12"):
        dataclasses.replace(WIDE, distortion_limit=13)
