"""From the two directions' posteriors to one set of links.

The grow family follows Koehn, Och and Marcu (2003), except that likelier links go first where they go by position.
"""

import torch
from torch import Tensor

from pivotmt.align.settings import AlignerSettings
from pivotmt.tensors.segments import order_by_group, segment_min, take, where_true

_SIDES = [(-1, 0), (1, 0), (0, -1), (0, 1)]
_CORNERS = [(-1, -1), (-1, 1), (1, -1), (1, 1)]


def choose_links(forward: Tensor, reverse: Tensor, settings: AlignerSettings) -> tuple[Tensor, Tensor]:
    """The [L, 3] places (i, j, b) of the links among [I, J, B] posteriors, and the mean posterior of each."""
    mean = torch.lerp(forward, reverse, 0.5)
    if settings.symmetrize == "posterior":
        chosen = mean > settings.threshold
    else:
        chosen = symmetrize(best_links(forward, 0), best_links(reverse, 1), mean, settings.symmetrize)
    places = where_true(chosen.flatten())
    _, width, size = mean.shape
    return torch.stack([places // (width * size), places // size % width, places % size], 1), mean.take(places)


def best_links(posteriors: Tensor, dim: int) -> Tensor:
    """A mask of each emitted word's likeliest link along `dim`, unless null is likelier."""
    best, place = posteriors.max(dim, keepdim=True)
    linked = best > 1 - posteriors.sum(dim, keepdim=True)
    return torch.zeros_like(posteriors, dtype=torch.bool).scatter_(dim, place, linked)


def symmetrize(forward: Tensor, reverse: Tensor, scores: Tensor, method: str) -> Tensor:
    """Join two [I, J, B] masks."""
    if not method.startswith("grow"):
        joined = {"forward": forward, "reverse": reverse, "intersection": forward & reverse, "union": forward | reverse}
        return joined[method]
    growth = _Growth(forward & reverse, forward ^ reverse, scores)
    while growth.add(_SIDES + _CORNERS if "diag" in method else _SIDES, both_free=False):
        pass
    while "final" in method and growth.add(None, both_free=method.endswith("and")):
        pass
    return growth.links[1:-1, 1:-1]


class _Growth:
    """Links that grow in rounds. A word that has no link yet takes its likeliest candidate."""

    def __init__(self, links: Tensor, candidates: Tensor, scores: Tensor) -> None:
        self.links = torch.nn.functional.pad(links, (0, 0, 1, 1, 1, 1)).contiguous()  # so all have neighbours
        self.size = links.shape[2]
        source, target, pair = candidates.nonzero().unbind(1)
        order = order_by_group(scores[source, target, pair], pair)
        source, target, pair = (take(column, order) for column in (source + 1, target + 1, pair))
        self.places = (source * self.links.shape[1] + target) * self.size + pair  # [C] flat, best first
        self.words = source * self.size + pair, target * self.size + pair
        self.free = ~self.links.any(1).flatten(), ~self.links.any(0).flatten()

    def add(self, neighbours: list[tuple[int, int]] | None, both_free: bool) -> bool:
        """One round, among the candidates beside a link if `neighbours` are given. Says whether it added any."""
        join = torch.logical_and if both_free else torch.logical_or
        is_free = list(map(take, self.free, self.words))
        eligible = where_true(join(*is_free))
        if neighbours is not None:
            steps = [(down * self.links.shape[1] + right) * self.size for down, right in neighbours]
            around = torch.tensor(steps, device=eligible.device)[:, None] + take(self.places, eligible)
            eligible = eligible[take(self.links.view(-1), around).any(0)]
        wins = []
        for words, free, own_is_free in zip(self.words, self.free, is_free, strict=True):
            own = take(words, eligible)
            best = segment_min(eligible, own, len(free), len(self.places))
            wins.append((take(best, own) == eligible) & take(own_is_free, eligible))
        added = eligible[join(*wins)]
        self.links.view(-1).index_fill_(0, take(self.places, added), True)
        for words, free in zip(self.words, self.free, strict=True):
            free.index_fill_(0, take(words, added), False)
        return len(added) > 0
