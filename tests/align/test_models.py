"""Each model's posteriors against the enumeration of every alignment."""

import itertools
import math

import pytest
import torch

from pivotmt.align import AlignerSettings
from pivotmt.align.direction import Direction, inside
from pivotmt.align.em import MODELS
from pivotmt.settings import group_settings

SETTINGS = group_settings(AlignerSettings, "aligner")
MIDDLE = 21


def random_direction(shapes, seed, device):
    generator = torch.Generator(device).manual_seed(seed)

    def random(*size):
        return torch.rand(*size, generator=generator, device=device) + 0.05

    given, emitted = torch.tensor(shapes, device=device).T
    height, width = int(given.max()), int(emitted.max())
    return Direction(
        random(height, width, len(shapes)),
        random(height, len(shapes)) * inside(height, given),
        random(width, len(shapes)) * inside(width, emitted) * 9,
        given,
        emitted,
        random(2 * MIDDLE + 1),
    )


def jumps_of(path):
    return list(itertools.pairwise([-1, *(i for i in path if i is not None)]))


def path_prior(name, path, height, jumps):
    if name == "hmm":
        steps = jumps_of(path)
        ending = jumps[MIDDLE + height - (steps[-1][1] if steps else -1)]
        return ending * math.prod(
            jumps[MIDDLE + to - at] / sum(jumps[MIDDLE + i - at] for i in range(height)) for at, to in steps
        )

    def weight(i, j):
        return math.exp(-SETTINGS.tension * abs((i + 0.5) / height - (j + 0.5) / len(path))) if name == "ibm2" else 1

    return math.prod(
        weight(i, j) / sum(weight(other, j) for other in range(height)) for j, i in enumerate(path) if i is not None
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", ["ibm1", "ibm2", "hmm"])
def test_posteriors_equal_enumeration(name, seed, device):
    shapes = [(1, 1), (3, 5), (4, 2), (1, 9), (2, 4), (5, 1)]
    direction = random_direction(shapes, seed, device)
    posterior = MODELS[name](direction, SETTINGS, True)
    odds = (direction.counts * direction.given_scale[:, None] * direction.null_scale).tolist()
    jumps = direction.jumps.tolist()
    links = torch.zeros_like(direction.counts).tolist()
    jump_counts = [0.0] * len(jumps)
    for pair, (height, width) in enumerate(shapes):
        weights = {
            path: path_prior(name, path, height, jumps)
            * math.prod(odds[i][j][pair] for j, i in enumerate(path) if i is not None)
            for path in itertools.product([None, *range(height)], repeat=width)
        }
        total = sum(weights.values())
        assert float(posterior.log_odds[pair]) == pytest.approx(math.log(total), abs=1e-4)
        for path, weight in weights.items():
            for j, i in enumerate(path):
                if i is not None:
                    links[i][j][pair] += weight / total
            for at, to in jumps_of(path):
                jump_counts[MIDDLE + to - at] += weight / total
    torch.testing.assert_close(posterior.links, torch.tensor(links, device=device), atol=1e-5, rtol=1e-4)
    if name == "hmm":
        assert posterior.jump_counts.tolist() == pytest.approx(jump_counts, abs=1e-4)


def test_hmm_survives_the_largest_odds(device):
    lengths = torch.tensor([20], device=device)
    ones = torch.ones(20, 1, device=device)
    jumps = torch.ones(2 * MIDDLE + 1, device=device)
    direction = Direction(torch.ones(20, 20, 1, device=device), ones, ones * 1e7, lengths, lengths, jumps)
    posterior = MODELS["hmm"](direction, SETTINGS, False)
    assert posterior.links.flatten().tolist() == pytest.approx([1 / 20] * 400, rel=1e-4)
    assert float(posterior.log_odds) == pytest.approx(20 * math.log(1e7), rel=1e-5)
