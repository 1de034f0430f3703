"""A run's corpora from those in its folders: taken from elsewhere, cut into disjoint shares, or cut to a size."""

import dataclasses
import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from pivotmt.corpus.holding_out import folded
from pivotmt.errors import InputError
from pivotmt.experiment.data.texts import Bitext, Data, NamedText, open_folder
from pivotmt.experiment.plan import Pair, Plan, hops, pair_name
from pivotmt.settings import require

Corpora = dict[Pair, list[Bitext]]


@dataclass(frozen=True)
class Arrangement:
    encoding: str
    other: str | None
    other_legs: Literal["none", "first", "last", "all"]
    direct: str | None
    direct_use: Literal["input", "reference"]
    disjoint: bool
    leg_pairs: int | None
    direct_pairs: int | None
    sample: Literal["first", "random"]
    joint_dev: bool

    def __post_init__(self) -> None:
        for name in ("leg_pairs", "direct_pairs"):
            size = getattr(self, name)
            require(size is None or size > 0, f"data.{name}", size, "at least 1, or null for all")
        if self.other_legs != "none" and self.other is None:
            raise InputError(
                f"data.other_legs={self.other_legs} needs the folder to take them from; add data.other=DIR"
            )


def rows_with_text(texts: Sequence[NamedText], chance: random.Random | None = None) -> list[int]:
    """The rows that have text on every side, shuffled if there is a `chance`."""
    sides = zip(*(text.lines for text in texts), strict=True)
    rows = [row for row, lines in enumerate(sides) if all(line.strip() for line in lines)]
    if chance:
        chance.shuffle(rows)
    return rows


def fresh_rows(
    texts: Sequence[NamedText],
    chance: random.Random | None,
    used: Sequence[NamedText] = (),
    form: Callable[[str], str] = folded,
) -> list[int]:
    """The `rows_with_text` that repeat neither each other nor a `used` line, in their `form` on any side."""
    rows, seen = [], {(text.language, form(line)) for text in used for line in text.lines}
    for row in rows_with_text(texts, chance):
        if seen.isdisjoint(forms := {(text.language, form(text.lines[row])) for text in texts}):
            rows.append(row)
            seen |= forms
    return rows


def part_of(name: str, sides: Sequence[NamedText], rows: Sequence[int]) -> Bitext:
    return Bitext(name, *(dataclasses.replace(side, lines=[side.lines[row] for row in sorted(rows)]) for side in sides))


def _shares(data: Data, pairs: Sequence[Pair], chance: random.Random | None) -> Corpora:
    """Equal shares of train.fr, train.en and the like. A row that repeats a sentence is dropped, so none is shared."""
    languages = list(dict.fromkeys(language for pair in pairs for language in pair))
    texts = dict(zip(languages, data.named("train", languages, "source, target or pivots"), strict=True))
    rows = fresh_rows(list(texts.values()), chance, form=str.casefold)
    return {
        pair: [part_of(f"train.{pair_name(pair)}", [texts[language] for language in pair], rows[number :: len(pairs)])]
        for number, pair in enumerate(pairs)
    }


class _Arranger:
    def __init__(self, settings: Arrangement, plan: Plan, seed: int, ready: Collection[Pair]) -> None:
        self.settings, self.plan, self.seed, self.ready = settings, plan, seed, ready
        self.notes: list[str] = []

    def chance(self, purpose: str) -> random.Random | None:
        return random.Random(f"{self.seed} {purpose}") if self.settings.sample == "random" else None

    def folder(self, key: str) -> Data:
        return open_folder({"root": getattr(self.settings, key), "encoding": self.settings.encoding}, key)

    def with_shares(self, data: Data, pairs: Sequence[Pair]) -> Data:
        missing = [pair for pair in pairs if self.settings.disjoint and not data.corpora(pair)]
        missing = [pair for pair in missing if pair not in self.ready or all(data.has("train", pair))]
        return data.with_corpora(_shares(data, missing, self.chance("shares"))) if missing else data

    def is_from_other(self, pair: Pair) -> bool:
        kinds = {"all": True, "first": self.plan.source in pair, "last": self.plan.target in pair, "none": False}
        return kinds[self.settings.other_legs] and set(pair) != set(self.plan.ends)

    def gathered(self, data: Data) -> Data:
        plan = self.plan
        moved = [pair for pair in plan.legs if self.is_from_other(pair)]
        own = [pair for pair in plan.legs if pair not in moved]
        has_share = self.settings.direct is None and all(data.has("train", plan.ends))
        data = self.with_shares(data, own + [plan.ends] * has_share)
        if moved:
            other = self.with_shares(self.folder("other"), moved)
            # Unused corpora in the same place of a path go too, or the LMs would bring their domain back.
            data = data.with_corpora({pair: [] for pair in data.pairs if self.is_from_other(pair)})
            data = data.with_corpora(
                {pair: (other.corpora if pair in self.ready else other.required_corpora)(pair) for pair in moved}
            )
        if self.settings.direct:
            data = data.with_corpora({plan.ends: self.folder("direct").required_corpora(plan.ends)})
        return data

    def cut(self, data: Data) -> Data:
        corpora: Corpora = {}
        for pair in data.pairs:
            is_direct = set(pair) == set(self.plan.ends)
            size = self.settings.direct_pairs if is_direct else self.settings.leg_pairs
            if size is not None:
                sides = Bitext.joined(data.corpora(pair)).sides
                rows = rows_with_text(sides, self.chance(pair_name(pair)))
                if len(rows) < size:
                    self.notes.append(f"{pair_name(pair)} has only {len(rows):,} pairs, not the {size:,} asked for")
                corpora[pair] = [part_of(f"train.{pair_name(pair)}", sides, rows[:size])]
        return data.with_corpora(corpora)


def arrange(
    data: Data, plan: Plan, settings: Arrangement, seed: int, ready: Collection[Pair] = ()
) -> tuple[Data, list[str]]:
    """The data as the run sees it, and warnings. Dev and test sets stay as they are. `ready` legs need no corpus."""
    arranger = _Arranger(settings, plan, seed, ready)
    data = arranger.cut(arranger.gathered(data))
    for route in plan.routes:
        for pair in hops(route):
            if pair not in ready:
                data.required_corpora(pair, f"the path {' > '.join(route)} is broken: ")
    return data, arranger.notes
