import dataclasses
import random

import pytest

from pivotmt.decode import Decoder
from pivotmt.decode.terms import TextWithSpans
from pivotmt.systems.phrase.ordering import rules_of
from pivotmt.text.vocabulary import Text
from pivotmt.translator.segments import SpanKind
from tests.decode.reference import WIDE, exhaustive, random_model, with_links


def random_zones(rng, start, stop):
    """Nested or disjoint."""
    if stop - start < 2 or rng.random() < 0.1:
        return []
    first = rng.randrange(start, stop - 1)
    end = rng.randint(first + 2, stop)
    return [(first, end), *random_zones(rng, first, end - 1), *random_zones(rng, end, stop)]


def honours(spans, zone, limit):
    """The phrases that touch the zone follow each other, and only the outer ones reach out, each on its own side."""
    first, end = zone
    own = [number for number, (start, stop) in enumerate(spans) if start < end and first < stop]
    if own != list(range(own[0], own[-1] + 1)):
        return False
    if any(spans[number][0] < first for number in own[1:]) or any(spans[number][1] > end for number in own[:-1]):
        return False
    # A zone that is begun ahead of a gap, and left open, lies within the limit of that gap.
    for number in own[:-1]:
        before, after = (
            min(set(range(99)) - {word for span in spans[:count] for word in range(*span)})
            for count in (number, number + 1)
        )
        if after < first and end - before > limit:
            return False
    return True


def links(source, target):
    """Pairs with two target words are turned round."""
    return {(min(place, source - 1), 1 - place if target == 2 else place) for place in range(target)}


def keeps_sides(start, stop, target, zone):
    for edge, other in zone, zone[::-1]:
        own = links(stop - start, len(target))
        if not start <= other <= stop and any(a < edge - start <= b and x >= y for a, x in own for b, y in own):
            return False
    return True


def decoded(model, sentences, zones, beam, marks=(), **request):
    device = model.table.device
    text = Text.from_tokens(sentences, device)
    starts, nothing = text.sentences.starts.tolist(), text.sentences.offsets[:0]
    paired = [(start + a, start + b) for start, own in zip(starts, zones, strict=True) for a, b in own]
    marks = [(start + token, kind) for start, own in zip(starts, marks, strict=False) for token, kind in own]
    rules = rules_of(text.sentences, paired, marks, ())
    source = TextWithSpans(text.vocabulary, text.sentences, nothing, nothing, text.sentences.slice(0, 0), rules)
    return Decoder(model, source, beam).decode(**request)


@pytest.mark.parametrize("seed", range(20))
def test_a_wide_beam_equals_exhaustive_search(seed, device):
    (model, entries), rng = random_model(seed, device, limit=[2, 3, 4, 6][seed % 4]), random.Random(seed)
    sentences = [rng.choices("aaabbbcc?", k=rng.randint(3, 5)) for _ in range(3)]
    zones = [random_zones(rng, 0, len(words)) for words in sentences]
    found = decoded(with_links(model, links), sentences, zones, WIDE, nbest=20)
    for number, (words, own) in enumerate(zip(sentences, zones, strict=True)):

        def allows(derivation, own=own):
            sides = all(keeps_sides(a, b, option[0], zone) for a, b, option in derivation for zone in own)
            return sides and all(honours([p[:2] for p in derivation], zone, model.distortion_limit) for zone in own)

        expected = [score for _, (score, _) in exhaustive(words, model, entries, allows)[:20]]
        assert found.scores[found.sentence == number].tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("limit", "longest_part"), [(0, 60), (1, 4), (3, 60), (6, 60), (6, 7), (8, 60)])
def test_the_narrowest_beam_meets_no_dead_end(limit, longest_part, device):
    (model, _), rng = random_model(1, device, limit=limit), random.Random(limit)
    weights = list(model.weights)
    weights[model.columns["Distortion0"].start] = -1  # it seeks jumps
    sentences = [rng.choices("aaabbbcc?", k=rng.randint(5, 30)) for _ in range(100)]
    zones = [random_zones(rng, 0, len(words)) for words in sentences]
    beam = dataclasses.replace(WIDE, edges=1, candidates=1, threshold=0.01, longest_part=longest_part)
    found = decoded(model.with_weights(weights), sentences, zones, beam, phrases=True)
    for words, own, phrases in zip(sentences, zones, found.phrases.tolist(), strict=True):
        spans = [(start, start + length) for start, length, *_ in phrases]
        assert sorted(word for span in spans for word in range(*span)) == list(range(len(words)))
        assert all(honours(spans, zone, limit) for zone in own)


def random_marks(rng, length):
    tokens = sorted(rng.sample(range(length), rng.randint(2, max(length // 2, 2))))
    return [(token, rng.choice([SpanKind.OPENING, SpanKind.CLOSING, SpanKind.ORDERED])) for token in tokens]


def keeps_marks(spans, marks):
    """In the output, marks enclose just their words, lone ones part the sentence, and ordered ones rise."""
    order = [word for span in spans for word in range(*span)]
    unclosed, fits = [], True
    for token, kind in marks:
        if kind == SpanKind.OPENING:
            unclosed.append(token)
        elif kind == SpanKind.CLOSING and unclosed:
            first = unclosed.pop()
            fits &= sorted(order[order.index(first) + 1 : order.index(token)]) == list(range(first + 1, token))
            fits &= order.index(first) < order.index(token)
        elif kind == SpanKind.CLOSING:
            fits &= sorted(order[:token]) == list(range(token)) and order[token] == token
    ordered = [order.index(token) for token, kind in marks if kind == SpanKind.ORDERED]
    return fits and ordered == sorted(ordered) and all(sorted(order[: t + 1])[-1] == order[t] == t for t in unclosed)


@pytest.mark.parametrize("seed", range(10))
def test_marks_bar_just_the_orders_that_break_them(seed, device):
    (model, entries), rng = random_model(seed, device, limit=6), random.Random(seed)
    sentences = [rng.choices("aaabbbcc?", k=rng.randint(3, 5)) for _ in range(3)]
    marks = [[(token, SpanKind.ORDERED) for token, _ in random_marks(rng, len(sentences[0]))]]
    marks += [
        [(a, SpanKind.OPENING), (b, SpanKind.CLOSING)][: rng.randint(1, 2)]
        for (a, _), (b, _), *_ in (random_marks(rng, len(own)) for own in sentences[1:])
    ]
    found = decoded(model, sentences, [[]] * 3, WIDE, marks, nbest=20)
    for number, (words, own) in enumerate(zip(sentences, marks, strict=True)):
        listed = exhaustive(words, model, entries, lambda each, own=own: keeps_marks([p[:2] for p in each], own))
        assert found.scores[found.sentence == number].tolist() == pytest.approx(
            [s for _, (s, _) in listed[:20]], abs=1e-3
        )


@pytest.mark.parametrize(("limit", "longest_part"), [(1, 60), (3, 5), (6, 60), (6, 8)])
def test_marks_and_zones_together_meet_no_dead_end(limit, longest_part, device):
    (model, _), rng = random_model(1, device, limit=limit), random.Random(limit)
    weights = list(model.weights)
    weights[model.columns["Distortion0"].start] = -1
    sentences = [rng.choices("aaabbbcc?", k=rng.randint(5, 20)) for _ in range(300)]
    zones, marks = zip(
        *((random_zones(rng, 0, len(own)), random_marks(rng, len(own))) for own in sentences), strict=True
    )
    beam = dataclasses.replace(WIDE, edges=1, candidates=1, threshold=0.01, longest_part=longest_part)
    found = decoded(model.with_weights(weights), sentences, zones, beam, marks, phrases=True)
    for own, phrases in zip(marks, found.phrases.tolist(), strict=True):
        assert keeps_marks([(start, start + length) for start, length, *_ in phrases], own)
