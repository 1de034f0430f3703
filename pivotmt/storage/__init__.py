"""Model folders: a JSON manifest, and tensors in safetensors files that never change.

A save adds files under new names and replaces the manifest last, so a folder always holds one whole model.
Loading checks every byte, and builds only classes marked `@stored`: no code in a folder can run.
"""

from typing import TYPE_CHECKING, Any

from pivotmt.storage.manifest import FORMAT_VERSION, MANIFEST
from pivotmt.storage.registry import stored

if TYPE_CHECKING:
    from pivotmt.storage.reading import load, verify
    from pivotmt.storage.writing import check_destination, save

__all__ = ["FORMAT_VERSION", "MANIFEST", "check_destination", "load", "save", "stored", "verify"]


def __getattr__(name: str) -> Any:
    """Import reading and writing on first use: they need torch, which a class without tensors should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    from pivotmt.storage import reading, writing

    return (vars(reading) | vars(writing))[name]
