"""manifest.json: the format's version, each file's size and checksums, the model's tree, and a checksum of all that.

In the tree, a JSON value or list stands for itself, and an object is one of
    {"class": NAME, "fields": {...}}, with "file": NAME if the tensors below it are in a file of their own,
        and "version": NUMBER if the class had so many upgrades when it was saved
    {"class": NAME, "file": NAME, "private": NUMBER}, whose whole node is that tensor of a file in the private subfolder
    {"tensor": NUMBER}, or {"strings": NUMBER} for a tensor that holds a JSON list
    {"tuple": [...]}, {"dict": {...}}, or {"float": "inf"} for a number that JSON lacks
"""

import json
import re
import zlib
from pathlib import Path
from typing import Any

from pivotmt.errors import InputError

FORMAT_VERSION = 2  # the first had no "version" for a class
MANIFEST = "manifest.json"
PRIVATE_FOLDER = "private-training-text"
JOURNAL = Path(PRIVATE_FOLDER, "corrections.jsonl")
OWN_FILE = re.compile(r"[a-z0-9-]+\.[0-9a-f]{16}\.(safetensors|tmp)")


def is_model_file(path: Path) -> bool:
    if path.name == MANIFEST and path.is_file():
        return b'"pivotmt_format"' in path.read_bytes()[:64]
    return bool(OWN_FILE.fullmatch(path.name))


def damaged(folder: Path, reason: str) -> InputError:
    return InputError(f"the model in {folder} is damaged: {reason}. Copy or train it again")


def _checksum(content: dict[str, Any]) -> int:
    """A checksum of the values alone, so that an editor or git may change the layout."""
    return zlib.crc32(json.dumps(content).encode())


def manifest_text(content: dict[str, Any]) -> str:
    content = {"pivotmt_format": FORMAT_VERSION} | content
    return json.dumps(content | {"checksum": _checksum(content)}, indent=1, allow_nan=False)


def _why_no_model(folder: Path) -> str:
    if not folder.is_dir():
        return "it is a file; name the model's folder" if folder.exists() else "there is no such folder"
    # An experiment keeps its models in models/.
    inside = sorted(str(path.parent) for place in ("*", "models/*") for path in folder.glob(f"{place}/{MANIFEST}"))
    return f"it has no {MANIFEST}" + (f"; name a model inside it: {', '.join(inside)}" if inside else "")


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        if folder.is_dir() and any(OWN_FILE.fullmatch(path.name) for path in folder.iterdir()):
            raise damaged(folder, f"{MANIFEST} is missing, as after a save or a copy that was stopped")
        raise InputError(f"{folder} is not a pivotmt model: {_why_no_model(folder)}")
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
    except (ValueError, RecursionError):
        raise damaged(folder, f"{MANIFEST} is truncated, or is not JSON") from None
    if not isinstance(content, dict) or type(version := content.get("pivotmt_format")) is not int:
        raise InputError(f"{folder} is not a pivotmt model, or is damaged: its {MANIFEST} names no format version")
    if version > FORMAT_VERSION:
        raise InputError(f"{folder} has the newer model format {version}, not {FORMAT_VERSION}; upgrade pivotmt")
    if content.pop("checksum", None) != _checksum(content):
        raise damaged(folder, f"{MANIFEST} has changed since it was saved")
    return content
