"""Tables of scores for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows with their names to the left, and every other column to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip())


def score_cells(system: Mapping[str, Any], metric: str) -> list[str]:
    """A score and its interval."""
    if system[metric] is None:
        return ["-", "-"]
    low, high = system[f"{metric}_ci"]
    return [f"{system[metric]:.2f}", f"{low:.2f} to {high:.2f}"]
