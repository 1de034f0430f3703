"""Which systems an ablation tries: combinations of resources, and ways to spend a little in-domain text."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass

from pivotmt.errors import InputError
from pivotmt.experiment.ablation.holdings import Holdings, Resource, bilingual, monolingual
from pivotmt.experiment.data.arranging import fresh_rows, part_of
from pivotmt.experiment.data.texts import Bitext
from pivotmt.settings import require

MOST_COMBINED = 6  # 63 combinations


@dataclass(frozen=True)
class AblationSettings:
    resources: bool
    every_combination: int
    sizes: tuple[int, ...]

    def __post_init__(self) -> None:
        valid = 0 <= self.every_combination <= MOST_COMBINED
        require(valid, "ablation.every_combination", self.every_combination, f"from 0 to {MOST_COMBINED}")
        require(all(size > 0 for size in self.sizes), "ablation.sizes", list(self.sizes), "numbers of lines, from 1")


@dataclass(frozen=True)
class Recipe:
    """How to make a system that is only scored."""

    name: str
    resources: list[Resource]
    dev: Bitext | None  # None keeps the untuned weights
    use: str | None = None  # of in-domain text, where that is what is tried
    in_domain_lines: int | None = None


def _subsets(resources: list[Resource], every_combination: int) -> Iterator[list[Resource]]:
    """All but each resource; each bilingual one without monolingual text; and their combinations with all of it."""
    paired, mono = bilingual(resources), monolingual(resources)
    yield from ([other for other in resources if other is not resource] for resource in resources)
    yield paired
    yield from ([resource] for resource in paired)
    for size in range(1, len(paired)) if len(paired) <= every_combination else [1]:
        yield from ([*chosen, *mono] for chosen in itertools.combinations(paired, size))


def combinations(holdings: Holdings, settings: AblationSettings) -> list[Recipe]:
    if not settings.resources:
        return []
    whole, recipes = holdings.resources, []
    for chosen in map(list, dict.fromkeys(map(tuple, _subsets(whole, settings.every_combination)))):
        missing = [resource for resource in whole if resource not in chosen]
        if missing and bilingual(chosen):
            names = "+".join(resource.name for resource in chosen)
            name = f"without-{missing[0].name}" if len(missing) == 1 else f"only-{names}"
            recipes.append(Recipe(name, chosen, holdings.dev))
    return recipes


def _other_dev(holdings: Holdings, chance: random.Random | None) -> Bitext | None:
    """The dev set of another domain, cut to the size of the real one so that only the domain differs."""
    if (other := holdings.other_dev) is None:
        return None
    training = [side for resource in holdings.resources for side in resource.sides]
    if not (rows := fresh_rows(other.sides, chance, [*training, *holdings.dev.sides, *holdings.test.sides])):
        raise InputError(f"every line of {other.name} is in a resource or another set; change data.other_dev")
    return part_of(other.name, other.sides, rows[: len(holdings.dev.source.lines)])


def in_domain(holdings: Holdings, settings: AblationSettings, chance: random.Random | None) -> list[Recipe]:
    """The ways to spend nested samples of the dev set. None is tuned on a line that it is trained on."""
    if not settings.sizes:
        return []
    dev, whole = holdings.dev, holdings.resources
    rows = fresh_rows(dev.sides, chance, holdings.test.sides)
    other = _other_dev(holdings, chance)
    recipes = [Recipe("untuned", whole, None, "none", 0)]
    recipes += [Recipe("other-dev", whole, other, "none", 0)] if other else []
    for size in sorted({min(size, len(rows)) for size in (*settings.sizes, len(rows))} - {0}):
        sample = part_of(dev.name, dev.sides, rows[:size])
        more = [*bilingual(whole), Resource(dev.name, "parallel", *sample.sides), *monolingual(whole)]
        recipes.append(Recipe(f"dev-{size}", whole, sample, "dev", size))
        recipes.append(Recipe(f"train-{size}", more, other, "training", size))
        if 2 * size <= len(rows):
            rest = part_of(dev.name, dev.sides, rows[size : 2 * size])
            recipes.append(Recipe(f"halves-{2 * size}", more, rest, "halves", 2 * size))
    return recipes
