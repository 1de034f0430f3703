"""IBM 3, 4 and 5 against the generative story of Brown et al., told slowly for every alignment of tiny pairs."""

import collections
import dataclasses
import itertools
import math

import pytest
import torch

from pivotmt.align import AlignerSettings, climbing
from pivotmt.align.cepts import Cepts, Sentences
from pivotmt.align.direction import Direction, FertilityView, inside
from pivotmt.align.fertility import DISTORTIONS, FERTILITIES, REACH, FertilityCounts, FertilityTables
from pivotmt.align.hmm import hmm
from pivotmt.settings import group_settings

CLASSES, MIDDLE, STEMS = 3, 12, 6
SETTINGS = group_settings(
    AlignerSettings, "aligner", classes=CLASSES, max_length=MIDDLE, least_posterior=0, most_origins=99
)
SHAPES = [(1, 1), (3, 4), (4, 2), (1, 5), (2, 5), (4, 1)]


def random_direction(name, shapes, seed, device):
    generator = torch.Generator(device).manual_seed(seed)

    def random(*size):
        return torch.rand(*size, generator=generator, device=device) + 0.05

    def integers(low, high, *size):
        return torch.randint(low, high, size, generator=generator, device=device, dtype=torch.int32)

    counts = FertilityCounts.start(name, integers(0, CLASSES, STEMS), None, SETTINGS)
    counts.fertilities.add_(integers(0, 99, STEMS, FERTILITIES))
    counts.distortions.add_(integers(0, 99, *counts.distortions.shape))
    given, emitted = torch.tensor(shapes, device=device).T
    height, width, size = int(given.max()), int(emitted.max()), len(shapes)
    stems = integers(1, STEMS, height, size) * inside(height, given).int()
    sentences = Sentences(counts.classes[stems], integers(0, CLASSES, width, size), given, emitted)
    return Direction(
        random(height, width, size) ** 3 * 300,
        random(height, size) * inside(height, given),
        random(width, size) * inside(width, emitted) * 9,
        given,
        emitted,
        random(2 * MIDDLE + 3),
        FertilityView(FertilityTables.estimate(counts, 1, SETTINGS), sentences, stems),
    )


class Story:
    """One pair. A path gives each emitted word's origin, from 1, with 0 for null."""

    def __init__(self, name, direction, pair):
        view, self.name = direction.fertility, name
        self.height, self.width = int(direction.given_lengths[pair]), int(direction.emitted_lengths[pair])
        self.stems = view.stems[:, pair].tolist()
        self.given, self.emitted = (
            view.sentences.given_classes[:, pair].tolist(),
            view.sentences.emitted_classes[:, pair].tolist(),
        )
        self.fertility, self.table = (
            view.tables.log_fertilities.exp().tolist(),
            view.tables.log_distortions.exp().tolist(),
        )
        null = SETTINGS.null_probability
        self.odds = (direction.odds(torch.ones_like(direction.given_scale))[:, :, pair] * null / (1 - null)).tolist()

    def paths(self):
        return list(itertools.product(range(self.height + 1), repeat=self.width))

    def placements(self, path):
        """Each linked word's row, its distance, and the distances that it could have had."""
        vacant, centre, before = list(range(1, self.width + 1)), 0, CLASSES
        for i in range(1, self.height + 1):
            words = [j for j, origin in enumerate(path, 1) if origin == i]
            for k, j in enumerate(words):
                row = (CLASSES + 1 if k else before) * CLASSES + self.emitted[j - 1]
                anchor = words[k - 1] if k else centre
                if self.name == "ibm3":
                    diagonal = math.ceil((i - 0.5) * self.width / self.height)
                    yield self.width - 1, j - diagonal, [other - diagonal for other in range(1, self.width + 1)]
                elif self.name == "ibm4":
                    yield row, j - anchor, None
                else:
                    start = sum(place <= anchor for place in vacant)
                    room = vacant[: len(vacant) - (len(words) - k - 1)]
                    legal = [number - start for number, place in enumerate(room, 1) if not k or place > anchor]
                    yield row, vacant.index(j) + 1 - start, legal
                    vacant.remove(j)
            if words:
                centre, before = math.ceil(sum(words) / len(words)), self.given[i - 1]

    def distortion(self, path):
        return math.prod(
            self.table[row][MIDDLE + distance] / (sum(self.table[row][MIDDLE + d] for d in legal) if legal else 1)
            for row, distance, legal in self.placements(path)
        )

    def probability(self, path):
        inserted, linked = path.count(0), len(path) - path.count(0)
        brought = min(inserted, linked)
        null = (
            math.comb(linked, brought) * (1 - SETTINGS.insertion) ** (linked - brought) * SETTINGS.insertion**inserted
        )
        fertility = math.prod(self.fertility[self.stems[i]][path.count(i + 1)] for i in range(self.height))
        return (
            null * fertility * self.distortion(path) * math.prod(self.odds[i - 1][j] for j, i in enumerate(path) if i)
        )

    def neighbours(self, path):
        places = range(self.width)
        moves = {(*path[:j], i, *path[j + 1 :]) for j in places for i in range(self.height + 1)}
        swaps = {
            tuple(path[{j: k, k: j}.get(place, place)] for place in places)
            for j, k in itertools.combinations(places, 2)
        }
        return moves | swaps


def padded(paths, direction):
    height, width, _ = direction.counts.shape
    rows = [[*path, *[height + 1] * (width - len(path))] for path in paths]
    return torch.tensor(rows, device=direction.counts.device).T.contiguous()


@pytest.mark.parametrize("name", DISTORTIONS)
def test_every_alignment_has_the_probability_of_its_story(name, device):
    direction = random_direction(name, SHAPES, 0, device)
    score = climbing.scorer(direction, SETTINGS)
    for pair in range(len(SHAPES)):
        story = Story(name, direction, pair)
        paths = story.paths()
        found = score(padded(paths, direction), torch.full((len(paths),), pair, device=device))
        assert found.tolist() == pytest.approx([math.log(story.probability(path)) for path in paths], abs=1e-3)


@pytest.mark.parametrize("name", DISTORTIONS)
def test_only_ibm5_wastes_no_probability(name, device):
    """Given the fertilities, the ways to place the words must sum to one."""
    direction = random_direction(name, [(3, 5)], 1, device)
    view, paths = direction.fertility, Story(name, direction, 0).paths()
    view.sentences.emitted_classes.zero_()  # a word takes its class along, wherever it is placed
    paths = [path for path in paths if [path.count(i) for i in range(4)] == [1, 2, 0, 2]]
    cepts = Cepts(view.sentences, padded(paths, direction), torch.zeros(len(paths), dtype=torch.int64, device=device))
    total = float(view.tables._log_placements(cepts, SETTINGS).exp().sum()) * (4 if name == "ibm3" else 1)
    assert total == pytest.approx(1, abs=1e-4) if name == "ibm5" else total < 0.9


def test_ibm3_counts_the_orders_of_a_cept(device):
    three, four = (random_direction(name, SHAPES, 0, device).fertility.tables for name in ("ibm3", "ibm4"))
    assert four.log_fertilities[1:].exp().sum(1).tolist() == pytest.approx([1] * (STEMS - 1))
    assert (three.log_fertilities - four.log_fertilities)[1, :5].exp().tolist() == pytest.approx(
        [1, 1, 2, 6, 24], rel=1e-4
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", DISTORTIONS)
def test_the_climb_ends_on_a_peak_and_counts_its_neighbourhood(name, seed, device, monkeypatch):
    monkeypatch.setattr(climbing, "_LEAST_SAMPLE_WEIGHT", 0)
    monkeypatch.setattr(climbing, "_WORDS_AT_ONCE", 200)
    monkeypatch.setattr(climbing, "batch_scale", lambda _: 1)
    direction = random_direction(name, SHAPES, seed, device)
    view, posterior = direction.fertility, climbing.climb(direction, SETTINGS, True)
    starts = climbing.likeliest_origins(hmm(direction, SETTINGS, False).links, direction.emitted_lengths)
    origins, pairs, weights = posterior.samples
    links = torch.zeros_like(direction.counts).tolist()
    fertilities, distortions = collections.Counter(), collections.Counter()
    for pair, (height, width) in enumerate(SHAPES):
        story, peak = Story(name, direction, pair), tuple(origins[:width, pair].tolist())
        around = {path: story.probability(path) for path in story.neighbours(peak)}
        assert around[peak] * 1.002 >= max(*around.values(), story.probability(tuple(starts[:width, pair].tolist())))
        total = sum(around.values())
        assert float(posterior.log_odds[pair]) == pytest.approx(
            math.log(total / SETTINGS.null_probability**width), abs=1e-3
        )
        for path, weight in around.items():
            for j, i in enumerate(path):
                if i:
                    links[i - 1][j][pair] += weight / total
            for i in range(height):
                fertilities[story.stems[i], path.count(i + 1)] += weight / total
            for row, distance, _ in story.placements(path):
                distortions[row, REACH + distance] += weight / total
    torch.testing.assert_close(posterior.links, torch.tensor(links, device=device), atol=1e-4, rtol=1e-3)

    counts = FertilityCounts.start(name, view.tables.classes, None, SETTINGS)
    cepts = Cepts(view.sentences, origins, pairs)
    for total, places, amounts in counts.additions(cepts, (weights * 1e7).long(), view.stems, SETTINGS):
        total.scatter_add_(0, places, amounts)
    for table, expected in ((counts.fertilities, fertilities), (counts.distortions, distortions)):
        wanted = torch.zeros_like(table, dtype=torch.float32)
        for cell, amount in expected.items():
            wanted[cell] = amount
        torch.testing.assert_close(table / 1e7, wanted, atol=1e-3, rtol=0)


def test_with_one_origin_for_each_word_the_links_stay_the_hmms(device):
    direction = random_direction("ibm4", SHAPES, 0, device)
    links = climbing.climb(direction, dataclasses.replace(SETTINGS, most_origins=1), False).links
    seeds = climbing.likeliest_origins(hmm(direction, SETTINGS, False).links, direction.emitted_lengths)
    assert torch.equal(links, (seeds == torch.arange(1, len(links) + 1, device=device)[:, None, None]).float())
