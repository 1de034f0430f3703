import math
import random
from collections import Counter
from types import SimpleNamespace

import pytest
import torch

from pivotmt.corpus.sentalign import Bead, SentenceAlignerSettings, align_documents, align_sentences, band
from pivotmt.corpus.sentalign.band import Guide
from pivotmt.corpus.sentalign.evidence import word_evidence
from pivotmt.corpus.sentalign.lattice import GAPS, Lattice
from pivotmt.corpus.sentalign.sides import BareText, Documents
from pivotmt.corpus.sentalign.stem_pairs import StemOdds
from pivotmt.errors import InputError
from pivotmt.settings import group_settings

SHAPES = [(1, 1), (1, 2), (2, 1), (2, 2), (1, 3)]
OPENING, EXTENDING = -1.5, -0.7


def settings(**changes):
    return group_settings(SentenceAlignerSettings, "sentalign", **changes)


def places(beads):
    return [(bead.source, bead.target) for bead in beads]


def translations(count, seed=0):
    """Sentence pairs of two made-up languages that share no letter."""
    chance = random.Random(seed)
    words = [["".join(chance.choices(letters, k=4)) for letters in ("abcdefghik", "абвгдежзик")] for _ in range(300)]
    weights = [1 / rank for rank in range(3, 303)]
    sentences = [chance.choices(words, weights, k=chance.randint(3, 20)) for _ in range(count)]
    return [[" ".join(word[side] for word in sentence) + "." for sentence in sentences] for side in (0, 1)]


def all_paths(cell, end, cells):
    if cell == end:
        yield []
    for move in GAPS + SHAPES:
        following = cell[0] + move[0], cell[1] + move[1]
        if following in cells:
            yield from ([(move, following), *rest] for rest in all_paths(following, end, cells))


def path_weight(path, score):
    weight, previous = 1.0, None
    for move, cell in path:
        weight *= (
            math.exp(score[move, cell])
            if move in SHAPES
            else math.exp(OPENING) + (move == previous) * math.exp(EXTENDING)
        )
        previous = move
    return weight


@pytest.mark.parametrize("seed", range(3))
def test_the_lattice_agrees_with_enumeration(device, seed):
    corners = [(0, 0), (3, 4), (8, 9)]
    guide = Guide.through(torch.tensor([[4, 5], [5, 6], [6, 7]], device=device), torch.tensor(corners, device=device))
    lattice = Lattice.of(guide.band(1, 5, 0, 0), SHAPES)
    cells = list(map(tuple, lattice.cells.T.tolist()))
    assert len(cells) < 4 * 5 + 6 * 6
    chance = random.Random(seed)
    scores = [[chance.gauss(-1, 2) for _ in cells] for _ in SHAPES]
    posteriors = lattice.posteriors(torch.tensor(scores, device=device), OPENING, EXTENDING)
    best = lattice.best_path(posteriors)
    chosen = list(zip(map(tuple, best.sizes.tolist()), map(tuple, (best.starts + best.sizes).tolist()), strict=True))
    for strip in range(2):
        own = {cell: number for number, cell in enumerate(cells) if lattice.strip[number] == strip}
        score = {(shape, cell): scores[k][own[cell]] for k, shape in enumerate(SHAPES) for cell in own}
        paths = list(all_paths(corners[strip], corners[strip + 1], own))
        weights = [path_weight(path, score) for path in paths]
        total, shares = sum(weights), Counter()

        def event(move, cell):
            return move, cell if move in SHAPES else cell[GAPS.index(move)]

        for path, weight in zip(paths, weights, strict=True):
            for step in path:
                shares[event(*step)] += weight / total
        found = [float(posteriors[SHAPES.index(shape), own[cell]]) for shape, cell in score]
        assert found == pytest.approx([shares[step] for step in score], abs=1e-5)
        gains = [sum(shares[event(*step)] * (1 if step[0] in SHAPES else 0.5) for step in path) for path in paths]
        path = sorted(step for step in chosen if sum(corners[strip]) < sum(step[1]) <= sum(corners[strip + 1]))
        assert gains[list(map(sorted, paths)).index(path)] == pytest.approx(max(gains), abs=0.01)


def test_word_evidence_agrees_with_its_formula(device):
    source, target = translations(20)[0], translations(25)[0][::-1]
    documents = Documents.encode([(BareText.of(source), BareText.of(target))], 5, device)
    lexicon = StemOdds.estimate(documents, 0, None, None)
    given, emitted = (side.stems.tolist() for side in documents.sides)
    rows = zip(lexicon.words.tolist(), lexicon.words.with_values(lexicon.odds).tolist(), strict=True)
    odds, unexplained = [dict(zip(*row, strict=True)) for row in rows], lexicon.unexplained.tolist()
    cells = [(i, j) for i in range(3, 21) for j in (i, i + 2, i + 5)]
    found = word_evidence(lexicon, documents.sides[0].stems, *torch.tensor(cells, device=device).T, 3)
    for a, b in SHAPES:
        expected = []
        for i, j in cells:
            context = [word for sentence in given[i - a : i] for word in sentence]
            words = [word for sentence in emitted[j - b : j] for word in sentence]
            means = [sum(odds[other].get(word, 0) for other in context) / len(context) for word in words]
            expected.append(sum(math.log(unexplained[word] + mean) for word, mean in zip(words, means, strict=True)))
        assert found[b - 1, a - 1].tolist() == pytest.approx(expected, abs=0.01)


def test_joined_and_missing_sentences(device):
    source, target = translations(90)
    target[70:73] = [" ".join(target[70:73])]
    del target[50]
    source[20:22] = [" ".join(source[20:22])]
    beads = align_sentences(source, target, device=device)
    assert [bead for bead in places(beads) if tuple(map(len, bead)) != (1, 1)] == [
        ((20,), (20, 21)),
        ((49,), ()),
        ((69, 70, 71), (69,)),
    ]
    assert all(0.5 < bead.confidence <= 1 for bead in beads)


@pytest.mark.parametrize("missing", [range(200, 450), range(0, 560)])
def test_a_missing_chapter_with_no_shared_word(device, missing):
    source, target = translations(700)
    kept = [number for number in range(700) if number not in missing]
    beads = align_sentences([source[number] for number in kept], target, device=device)
    assert [bead for bead in places(beads) if bead[0]] == [((i,), (j,)) for i, j in enumerate(kept)]


def test_strips_batches_and_threads_change_nothing(device, monkeypatch):
    pairs = [translations(count) for count in (300, 1, 40)]
    expected = align_documents(pairs, settings(passes=2), device)
    assert [places(beads) for beads in expected] == [[((n,), (n,)) for n in range(len(pair[0]))] for pair in pairs]
    monkeypatch.setattr(band, "_CELLS_A_BATCH", 500)
    torch.set_num_threads(2)
    assert align_documents(pairs, settings(passes=2), device) == expected
    monkeypatch.setattr(band, "_LARGEST_STRIP", 700)
    assert list(map(places, align_documents(pairs, settings(passes=2), device))) == list(map(places, expected))


# The lengths are all alike, so only the words or the marks can tell which sentence has no translation.
SOURCE = ["Ein Hund bellt laut.", "Die Katze ruht dort.", "Das Pferd rennt weg.", "Der Vogel singt nun."]
TARGET = ["Собака громко лает!!", "Лошадь убегает прочь", "Птица сейчас запела!"]
TERMS = [("Hund", "собака"), ("bellt", "лает"), ("Pferd", "лошадь"), ("rennt", "убегает"), ("Vogel", "птица")]
WITHOUT_SECOND = [((0,), (0,)), ((1,), ()), ((2,), (1,)), ((3,), (2,))]


def test_a_dictionary_or_a_model_decides(device):
    one_to_one = settings(largest_bead=2)
    assert places(align_sentences(SOURCE, TARGET, one_to_one, device, dictionary=TERMS)) == WITHOUT_SECOND
    assert places(align_sentences(SOURCE[::-1], TARGET[::-1], one_to_one, device, dictionary=TERMS))[2] == ((2,), ())
    known = dict(zip(SOURCE, ["собака лает", "кошка спит", "лошадь убегает", "птица запела"], strict=True))
    model = SimpleNamespace(translate=lambda lines: [known[line] for line in lines])
    assert places(align_sentences(SOURCE, TARGET, one_to_one, device, model=model)) == WITHOUT_SECOND


def test_numbers_match_across_scripts(device):
    source = [f"{number} {line}" for number, line in zip(("1,200", "3400", "56", "78"), SOURCE, strict=True)]
    target = [f"{number} {line}" for number, line in zip(("१२००", "५६", "७८"), TARGET, strict=True)]
    assert places(align_sentences(source, target, settings(largest_bead=2), device)) == WITHOUT_SECOND


def test_marks_are_anchors_and_in_no_bead(device):
    def marked(lines, numbers):
        return [item for n, line in zip(numbers, lines, strict=True) for item in (f'<SPEAKER ID={n} NAME="">', line)]

    beads = align_sentences(marked(SOURCE, [1, 2, 3, 4]), [*marked(TARGET, [1, 2, 4]), "<P>", ""], device=device)
    assert places(beads) == [((1,), (1,)), ((3,), (3,)), ((5,), ()), ((7,), (5,))]


def test_empty_documents(device):
    pairs = [([], []), (["Hallo."], ["<P>"]), (["Hallo."], ["Hello."]), ([" "], ["Hello."]), (["\xad"], ["\xad"])]
    found = align_documents(pairs, device=device)
    assert found[:2] == [[], [Bead((0,), (), 1.0)]]
    assert list(map(places, found[2:])) == [[((0,), (0,))], [((), (0,))], [((0,), (0,))]]
    assert places(align_sentences(["\xad"], ["\xad"], device=device)) == [((0,), (0,))]
    assert align_documents([], device=device) == []


def test_refusals(device):
    with pytest.raises(InputError, match="list of sentences"):
        align_sentences("Hallo.", "Hello.", device=device)
    with pytest.raises(InputError, match="500,001 lines"):
        align_sentences(["a"] * 500_001, ["a"], device=device)
    with pytest.raises(InputError, match="largest_bead must be from 2"):
        settings(largest_bead=1)


@pytest.mark.parametrize("sides", [(0,), (1,), (0, 1)])
def test_one_enormous_line_leaves_the_others_aligned(sides, device):
    texts = translations(40)
    for side in sides:
        texts[side][20] = " ".join(translations(450, seed=1)[side])
    found = places(align_sentences(*texts, device=device))
    assert all(((place,), (place,)) in found for place in [*range(18), *range(23, 40)])
