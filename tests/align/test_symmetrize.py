import itertools

import pytest
import torch

from pivotmt.align.symmetrize import best_links, symmetrize


def cells(mask):
    return set(map(tuple, mask.nonzero().tolist()))


def grow_slowly(forward, reverse, scores, method):
    """One pair. In each round, every word without a link takes its likeliest candidate."""
    links = forward & reverse

    def beside(i, j):
        reach = 2 if "diag" in method else 1
        return any(max(abs(i - k), abs(j - m)) == 1 and abs(i - k) + abs(j - m) <= reach for k, m in links)

    def round_of(allowed, join):
        def free(cell, side):
            return all(link[side] != cell[side] for link in links)

        def wins(cell, side):
            rivals = [other for other in eligible if other[side] == cell[side]]
            return free(cell, side) and cell == max(rivals, key=lambda other: scores[other[0]][other[1]])

        eligible = [cell for cell in forward | reverse if allowed(*cell) and join(free(cell, side) for side in (0, 1))]
        return {cell for cell in eligible if join(wins(cell, side) for side in (0, 1))}

    while added := round_of(beside, any):
        links |= added
    while "final" in method and (added := round_of(lambda i, j: True, all if method.endswith("and") else any)):
        links |= added
    return links


@pytest.mark.parametrize("method", ["grow", "grow-diag", "grow-diag-final", "grow-diag-final-and"])
def test_growth_equals_the_slow_version(method, device):
    generator = torch.Generator(device).manual_seed(0)
    shared, first, second = torch.rand(3, 6, 7, 40, generator=generator, device=device)
    forward, reverse = best_links((shared + first) ** 4 / 24, 0), best_links((shared + second) ** 4 / 28, 1)
    found = symmetrize(forward, reverse, shared, method)
    for pair in range(40):
        expected = grow_slowly(cells(forward[..., pair]), cells(reverse[..., pair]), shared[..., pair].tolist(), method)
        assert cells(found[..., pair]) == expected


FORWARD, REVERSE = {(0, 0), (0, 1), (1, 2), (3, 4), (0, 5)}, {(0, 0), (2, 6)}


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("forward", FORWARD),
        ("reverse", REVERSE),
        ("intersection", {(0, 0)}),
        ("union", FORWARD | REVERSE),
        ("grow", {(0, 0), (0, 1)}),
        ("grow-diag", {(0, 0), (0, 1), (1, 2)}),
        ("grow-diag-final-and", {(0, 0), (0, 1), (1, 2), (3, 4), (2, 6)}),
        ("grow-diag-final", {(0, 0), (0, 1), (1, 2), (3, 4), (2, 6), (0, 5)}),
    ],
)
def test_a_case_worked_by_hand(method, expected, device):
    grid = list(itertools.product(range(4), range(7)))
    masks = [torch.tensor([cell in own for cell in grid], device=device).view(4, 7, 1) for own in (FORWARD, REVERSE)]
    assert cells(symmetrize(*masks, torch.ones(4, 7, 1, device=device), method)[..., 0]) == expected


def test_a_word_has_no_best_link_when_null_is_likelier(device):
    posteriors = torch.tensor([[0.3, 0.1, 0.0], [0.2, 0.5, 0.0]], device=device)[..., None]
    assert cells(best_links(posteriors, 0)[..., 0]) == {(1, 1)}
