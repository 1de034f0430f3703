"""Speed against model score, as SVG, with the points beside it as JSON."""

import dataclasses
import json
import math
from collections.abc import Iterator

from bench.runner import Bench, Result

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 760, 480, 80, 730, 40, 425
COLOURS = ("#0b62a4", "#c2510a")
FONT = 'font-family="sans-serif" font-size="12"'
MARGIN = 0.08  # of each axis' range


@dataclasses.dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: int
    end: int

    @staticmethod
    def around(values: list[float], start: int, end: int) -> "Axis":
        margin = MARGIN * (max(values) - min(values)) or MARGIN
        return Axis(min(values) - margin, max(values) + margin, start, end)

    def place(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


def _round_numbers(low: float, high: float) -> list[float]:
    """1, 2 and 5 times the powers of ten."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [value for power in powers for digit in (1, 2, 5) if low <= (value := digit * 10.0**power) <= high]


def _text(x: float, y: float, text: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x}" y="{y}" {style}>{text}</text>'


def _frame(scores: Axis, speeds: Axis) -> Iterator[str]:
    step = _round_numbers((scores.high - scores.low) / 9, scores.high - scores.low)[0]
    for number in range(math.ceil(scores.low / step), math.floor(scores.high / step) + 1):
        x = scores.place(number * step)
        yield f'<path d="M{x} {TOP}V{BOTTOM}" stroke="#e4e4e4"/>' + _text(x, BOTTOM + 18, f"{number * step:g}")
    for speed in _round_numbers(10**speeds.low, 10**speeds.high):
        y = speeds.place(math.log10(speed))
        yield f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#e4e4e4"/>'
        yield _text(LEFT - 6, y + 4, f"{speed:,.0f}", 'text-anchor="end"')
    yield f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="#555"/>'
    yield _text((LEFT + RIGHT) / 2, HEIGHT - 14, "Mean model score (further right is a better search)")
    turned = 'text-anchor="middle" transform="rotate(-90)"'
    yield _text(-(TOP + BOTTOM) / 2, 18, "Source words a second, whole process", turned)


def save(bench: Bench, curves: dict[str, list[Result]]) -> None:
    points = {name: [result.details for result in curve] for name, curve in curves.items()}
    every = [point for curve in points.values() for point in curve]
    scores = Axis.around([point["score"] for point in every], LEFT, RIGHT)
    speeds = Axis.around([math.log10(point["speed"]) for point in every], BOTTOM, TOP)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" {FONT}>',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        *_frame(scores, speeds),
    ]
    for number, (name, curve) in enumerate(points.items()):
        colour = COLOURS[number]
        places = [(scores.place(point["score"]), speeds.place(math.log10(point["speed"]))) for point in curve]
        path = " ".join(f"{x},{y}" for x, y in places)
        lines.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        for point, (x, y) in zip(curve, places, strict=True):
            lines.append(f'<circle cx="{x}" cy="{y}" r="3.5" fill="{colour}"><title>{point["label"]}</title></circle>')
            lines.append(_text(x + 6, y - 5, point["label"].split("/")[0], f'fill="{colour}" font-size="10"'))
        legend = f"● {name}, by {'pop limit' if number else 'edges'}"
        lines.append(_text(LEFT + 180 * number, TOP - 14, legend, f'fill="{colour}" font-weight="bold"'))
    bench.write("decoders.svg", [*lines, "</svg>"])
    bench.write("decoders.json", [json.dumps(points, indent=1)])
