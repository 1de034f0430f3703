import itertools
import random

import pytest
import torch

from pivotmt.decode import Decoder
from pivotmt.decode.terms import TextWithSpans
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Text
from tests.decode.reference import TARGET, WIDE, exhaustive, random_model, with_links


def links(source, target):
    return {(min(place, source - 1), place) for place in range(target)}


def agrees(phrase, target, first, stop, wanted):
    own = {place for word, place in links(len(phrase), len(target)) if first <= word < stop}
    return any(
        target[at : at + len(wanted)] == wanted and own == set(range(at, at + len(wanted))) for at in range(len(target))
    )


def allowed(words, terms, entries):
    """The options of each span, for a sentence whose words are numbered apart."""
    options = {}
    for start, stop in itertools.combinations(range(len(words) + 1), 2):
        phrase = tuple(words[start:stop])
        met = [(first - start, end - start, wanted) for first, end, wanted in terms if first < stop and start < end]
        own = [each for each in entries.get(phrase, []) if all(agrees(phrase, each[0], *term) for term in met)]
        if any(first < 0 or end > len(phrase) for first, end, _ in met):
            own = []
        elif met and met[0][:2] == (0, len(phrase)) and met[0][2] not in [each[0] for each in own]:
            own.append((met[0][2], [0, 0], None))
        elif not met and not own and len(phrase) == 1:
            own = [(phrase, None, None)]
        options[tuple(range(start, stop))] = own
    return options


@pytest.mark.parametrize("seed", range(20))
def test_a_wide_beam_equals_exhaustive_search(seed, device):
    (model, entries), rng = random_model(seed, device), random.Random(seed)
    model = with_links(model, links)

    # Each sentence holds a phrase of the table, and a term in it that is often translated as the table has it.
    sentences, terms = [], []
    for phrase, options in rng.sample(sorted(entries.items()), 4):
        sentences.append([*phrase, *rng.choices("abc?", k=2)])
        own = options[0][0][:1] if rng.random() < 0.7 else tuple(rng.choices(TARGET + "!", k=6))
        terms.append([(0, rng.choice([1, 1, 2]), own), *[(2, 3, options[0][0][-1:])] * rng.randrange(2)])
    flat = [(row, *term) for row, own in enumerate(terms) for term in own]
    text = Text.from_tokens(sentences + [wanted for *_, wanted in flat], device)
    starts = [sum(map(len, sentences[:row])) + first for row, first, _, _ in flat]
    spans = torch.tensor([starts, [stop - first for _, first, stop, _ in flat]], device=device)
    zones = Ragged(spans.new_zeros(0, 4), spans.new_zeros(5))
    source = TextWithSpans(
        text.vocabulary, text.sentences.slice(0, 4), *spans, text.sentences.slice(4, len(text)), zones
    )

    decoder = Decoder(model, source, WIDE)
    found = decoder.decode(nbest=5)
    for number, (words, own) in enumerate(zip(sentences, terms, strict=True)):
        expected = exhaustive(list(range(len(words))), model, allowed(words, own, entries))[:5]
        scores = found.scores[found.sentence == number].tolist()
        assert scores == pytest.approx([score for _, (score, _) in expected], abs=1e-3)
