"""Where things go on the report's plots, as percentages of the plot's width and height."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

_MOST_TICKS = 5
_LEAST_GAP = 12  # percent of the width between the labels of an axis
_SPREAD = 3.0  # percent of the width between series at one value, so that equal scores stay apart


def ticks(low: float, high: float) -> list[float]:
    """Round numbers, evenly spaced, that enclose a range."""
    least_step = max(high - low, 0.5) / (_MOST_TICKS - 1)
    unit = 10 ** math.floor(math.log10(least_step))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least_step)
    first = math.floor(low / step)
    return [round(step * number, 2) for number in range(first, max(math.ceil(high / step), first + 1) + 1)]


class _Axis:
    def __init__(self, values: Sequence[float]) -> None:
        self.ticks = ticks(min(values), max(values))

    def place(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    @property
    def marks(self) -> list[tuple[float, str]]:
        return [(self.place(tick), f"{tick:g}") for tick in self.ticks]


def scatter(points: Mapping[str, tuple[float, float]]) -> dict[str, Any]:
    """One named point for each series. The x axis starts at 0."""
    across, up = _Axis([0, *(x for x, _ in points.values())]), _Axis([y for _, y in points.values()])
    series = {name: [(across.place(x), up.place(y))] for name, (x, y) in points.items()}
    return {"series": series, "across": across.marks, "up": up.marks, "joined": False}


def by_size(series: Mapping[str, Sequence[tuple[int, float]]], levels: Mapping[str, float]) -> dict[str, Any]:
    """Lines over sizes on a log scale, and `levels` to compare them with."""
    sizes = sorted({size for points in series.values() for size, _ in points})
    span = math.log(sizes[-1] / sizes[0])
    across = {size: round(5 + 90 * math.log(size / sizes[0]) / span, 2) if span else 50 for size in sizes}
    marks: list[tuple[float, str]] = []
    for size in reversed(sizes):
        if not marks or marks[-1][0] - across[size] >= _LEAST_GAP:
            marks.append((across[size], f"{size:,}"))
    up = _Axis([*levels.values(), *(value for points in series.values() for _, value in points)])
    placed = {name: [(across[size], up.place(value)) for size, value in points] for name, points in series.items()}
    lines = {name: up.place(value) for name, value in levels.items()}
    return {"series": placed, "across": marks, "up": up.marks, "joined": True, "levels": lines}


def by_setting(series: Mapping[str, Mapping[str, float]]) -> dict[str, Any]:
    """Points over evenly spaced settings. Where those are numbers, they are sorted and each series is a line."""
    settings = list(dict.fromkeys(setting for values in series.values() for setting in values))
    if numeric := all(setting.replace(".", "", 1).isdecimal() for setting in settings):
        settings.sort(key=float)
    across = {setting: 100 * (number + 0.5) / len(settings) for number, setting in enumerate(settings)}
    up = _Axis([value for values in series.values() for value in values.values()])
    spread, points = 0 if numeric else min(_SPREAD, 80 / len(settings) / len(series)), {}
    for number, (name, values) in enumerate(series.items()):
        shift = spread * (number - (len(series) - 1) / 2)
        points[name] = [(across[key] + shift, up.place(values[key])) for key in settings if key in values]
    return {"series": points, "across": [(x, key) for key, x in across.items()], "up": up.marks, "joined": numeric}
