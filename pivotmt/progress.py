"""Progress bars, drawn on standard error when it is a terminal and the package logs at INFO."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    if not (sys.stderr.isatty() and logging.getLogger("pivotmt").isEnabledFor(logging.INFO)):
        return items
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # its thread would stay, and keep the process from forking

    return Bar(items, desc=label, total=total, leave=False, delay=0.3, miniters=1)
