"""Finished stages of a job that has several ranks, kept beside its output until it succeeds."""

import contextlib
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import torch

from pivotmt import storage
from pivotmt.drafts import expanded
from pivotmt.errors import InputError
from pivotmt.parallel import ranks
from pivotmt.storage.fingerprints import fingerprint

Value = TypeVar("Value")

logger = logging.getLogger(__name__)

_folder: Path | None = None


@storage.stored("checkpoint")
@dataclass(frozen=True, eq=False)
class _Checkpoint:
    value: Any


def place_beside(output: str | Path) -> Path | None:
    """The folder for an output's checkpoints, or None if the output is a stream."""
    path = Path(os.path.realpath(expanded(output)))
    is_stream = str(output) == "-" or (os.path.exists(output) and not (path.is_file() or path.is_dir()))  # noqa: PTH110
    return None if is_stream else path.parent / f"{path.name}.pivotmt-checkpoints"


@contextlib.contextmanager
def beside(output: str | Path) -> Iterator[None]:
    """Keep checkpoints during the block, and remove them if it succeeds. A single process keeps none."""
    global _folder
    _folder = folder = ranks.on_first(lambda: place_beside(output)) if ranks.rank_count() > 1 else None
    try:
        yield
    finally:
        _folder = None
    if folder:
        ranks.on_first(lambda: shutil.rmtree(folder, ignore_errors=True))


def checkpoint(name: str, inputs: Any, make: Callable[[], Value], device: torch.device) -> Value:
    """What `make` gives, which `storage` must be able to save, or what it gave an earlier job with the same inputs."""
    if _folder is None or ranks.rank_count() == 1:
        return make()
    key = ranks.on_first(lambda: fingerprint(inputs, device.type, metadata.version("pivotmt")))
    place, kept = _folder / f"{name.replace(' ', '-')}-{key}", None
    with contextlib.suppress(InputError):  # there is none, or not a whole one, or this machine cannot see it
        kept = storage.load(place, _Checkpoint, device, mapped=True)
    if all(ranks.gather(kept is not None)) and kept:
        logger.info("resumed with the %s in %s", name, _folder)
        return kept.value
    value = make()
    ranks.on_first(lambda: _keep(value, place))
    return value


def _keep(value: Any, place: Path) -> None:
    try:
        storage.save(_Checkpoint(value), place)
    except InputError as error:
        logger.warning("going on without a checkpoint: %s", error)
