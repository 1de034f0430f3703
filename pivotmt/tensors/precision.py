"""Matrix products in true float32, even in a program that lets torch use TF32, which keeps only three digits."""

import contextlib
import threading
from collections.abc import Iterator

import torch

_lock = threading.Lock()
_found: list[str] = []  # the setting that each open block found; it belongs to the process, and blocks may overlap


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    with _lock:
        try:
            _found.append(torch.get_float32_matmul_precision())
        except RuntimeError:  # torch refuses to tell once a program has allowed TF32 through `fp32_precision`
            _found.append("high")
        torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        with _lock:
            torch.set_float32_matmul_precision(_found.pop())
