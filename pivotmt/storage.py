"""Model folders: a JSON manifest, and tensors in safetensors files that never change.

A save adds files under new names and replaces the manifest last, so a folder always holds one whole model.
Loading maps the files into memory and builds only classes marked `@stored`: no code in a folder can run.
"""

import contextlib
import dataclasses
import json
import os
import re
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import safetensors
import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from pivotmt.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"

Stored = TypeVar("Stored")

_OWN_FILE = re.compile(r"[a-z-]+\.[0-9a-f]{16}\.(safetensors|tmp)")
_LONGEST_INLINE_LIST = 256
_ALIGNMENT = 64
_DTYPES = {
    torch.bool: "BOOL",
    torch.uint8: "U8",
    **{getattr(torch, f"int{bits}"): f"I{bits}" for bits in (8, 16, 32, 64)},
    **{getattr(torch, f"float{bits}"): f"F{bits}" for bits in (16, 32, 64)},
}
_classes: dict[str, type] = {}
_names: dict[type, str] = {}
_parts: set[type] = set()
_file_of_part = WeakIdKeyDictionary()


def stored(name: str, *, part: bool = False) -> Callable[[type[Stored]], type[Stored]]:
    """Mark a frozen dataclass as saveable. Its name and its field names are part of the format.

    Fields may hold tensors, JSON values, other stored classes, and lists, tuples and dicts of those.
    A `part` gets a tensor file of its own, which models that share the part share as a hard link.
    """

    def register(kind: type[Stored]) -> type[Stored]:
        _classes[name], _names[kind] = kind, name
        if part:
            _parts.add(kind)
        return kind

    return register


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def check_destination(folder: str | Path) -> Path:
    """Refuse a place that holds anything but a model. Commands call this before their work, and `save` again."""
    folder = Path(folder).expanduser()
    if not folder.exists():
        parent = next(parent for parent in folder.absolute().parents if parent.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise InputError(f"cannot make {folder}: {parent} is not a folder that you can write to")
    elif not folder.is_dir():
        raise InputError(f"{folder} is a file; name a new folder for the model")
    elif not _holds_model(folder) and any(not _OWN_FILE.fullmatch(path.name) for path in folder.iterdir()):
        raise InputError(f"{folder} holds something other than a pivotmt model; name a new or empty folder")
    return folder


def _holds_model(folder: Path) -> bool:
    manifest = folder / MANIFEST
    return manifest.is_file() and b'"pivotmt_format"' in manifest.read_bytes()[:64]


def write_tensors(path: Path, tensors: list[Tensor]) -> None:
    """A safetensors file whose tensors start on cache lines.

    The library's writer aligns to 8 bytes only, and reading 16-byte rows from such a mapping crashes.
    """
    header, end = {}, 0
    for number, tensor in enumerate(tensors):
        size = tensor.numel() * tensor.element_size()
        gap = -size % _ALIGNMENT
        header[str(number)] = {"dtype": _DTYPES[tensor.dtype], "shape": tensor.shape, "data_offsets": [end, end + size]}
        header[f"{number}.gap"] = {"dtype": "U8", "shape": [gap], "data_offsets": [end + size, end + size + gap]}
        end += size + gap
    text = json.dumps(header).encode()
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in tensors:
            size = file.write(tensor.contiguous().view(-1).cpu().numpy().data)
            file.write(bytes(-size % _ALIGNMENT))


class _Writer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, int] = {}  # name -> size
        self.added: list[Path] = []
        self.parts: dict[int, Any] = {}

    def new_path(self, name: str, suffix: str) -> Path:
        self.added.append(self.folder / f"{name}.{uuid.uuid4().hex[:16]}.{suffix}")
        return self.added[-1]

    def part(self, value: Any) -> dict[str, Any]:
        if id(value) not in self.parts:
            tensors: list[Tensor] = []
            node = self.instance(value, tensors)
            if tensors:
                path = self.link(value) or self.write(_names[type(value)], tensors)
                node["file"], self.files[path.name] = path.name, path.stat().st_size
                _file_of_part[value] = path.absolute(), self.files[path.name]
            self.parts[id(value)] = node
        return self.parts[id(value)]

    def link(self, value: Any) -> Path | None:
        if value not in _file_of_part:
            return None
        earlier, size = _file_of_part[value]
        path = self.folder / earlier.name
        try:
            if not path.exists():
                os.link(earlier, path)
                self.added.append(path)
            return path if path.stat().st_size == size else None  # a broken copy may have left half a file
        except OSError:  # deleted since, or on another file system
            return None

    def write(self, name: str, tensors: list[Tensor]) -> Path:
        path = self.new_path(name, "safetensors")
        write_tensors(path, tensors)
        return path

    def instance(self, value: Any, tensors: list[Tensor]) -> dict[str, Any]:
        fields = {name: self.node(field, tensors) for name, field in _fields(value).items()}
        return {"class": _names[type(value)], "fields": fields}

    def node(self, value: Any, tensors: list[Tensor]) -> Any:
        if type(value) in _names:
            return self.part(value) if type(value) in _parts else self.instance(value, tensors)
        if isinstance(value, Tensor):
            tensors.append(value)
            return {"tensor": len(tensors) - 1}
        if isinstance(value, list) and len(value) > _LONGEST_INLINE_LIST and isinstance(value[0], str):
            tensors.append(torch.frombuffer(bytearray(json.dumps(value), "ascii"), dtype=torch.uint8))
            return {"strings": len(tensors) - 1}
        if isinstance(value, list | tuple):
            items = [self.node(item, tensors) for item in value]
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, dict):
            return {"dict": {key: self.node(item, tensors) for key, item in value.items()}}
        return value


def save(model: Any, folder: str | Path) -> None:
    folder = check_destination(folder)
    writer = _Writer(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft = writer.new_path("manifest", "tmp")
        tree = writer.part(model)
        manifest = {"pivotmt_format": FORMAT_VERSION, "files": writer.files, "model": tree}
        draft.write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        if _holds_model(folder):  # the earlier model may go only once the new one would survive a power cut
            for path in writer.added:
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
    except BaseException as error:
        for path in writer.added:
            path.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise InputError(f"cannot write the model to {folder}: {error}") from error
        raise
    draft.replace(folder / MANIFEST)
    for path in folder.iterdir():
        if _OWN_FILE.fullmatch(path.name) and path.name not in writer.files:
            with contextlib.suppress(PermissionError):  # Windows keeps a mapped file; the next save removes it
                path.unlink()


class _Reader:
    def __init__(self, folder: Path, sizes: dict[str, int], device: torch.device) -> None:
        self.folder, self.sizes, self.device = folder, sizes, device
        self.parts: dict[str, Any] = {}

    def part(self, node: dict[str, Any]) -> Any:
        name = node["file"]
        if name not in self.parts:
            path = self.folder / name
            if not _OWN_FILE.fullmatch(name) or not path.is_file():
                raise InputError(f"{name} is missing")
            if path.stat().st_size != self.sizes[name]:
                raise InputError(f"{name} is truncated: it has {path.stat().st_size} bytes of {self.sizes[name]}")
            with safetensors.safe_open(path, framework="pt") as file:
                self.parts[name] = self.instance(node, file)
            _file_of_part[self.parts[name]] = path.absolute(), self.sizes[name]
        return self.parts[name]

    def instance(self, node: dict[str, Any], file: Any) -> Any:
        return _classes[node["class"]](**{name: self.node(field, file) for name, field in node["fields"].items()})

    def node(self, node: Any, file: Any) -> Any:
        if isinstance(node, list):
            return [self.node(item, file) for item in node]
        if not isinstance(node, dict):
            return node
        if "class" in node:
            return self.part(node) if "file" in node else self.instance(node, file)
        if "tensor" in node:
            return file.get_tensor(str(node["tensor"])).to(self.device)
        if "strings" in node:
            return json.loads(file.get_tensor(str(node["strings"])).cpu().numpy().tobytes())
        if "tuple" in node:
            return tuple(self.node(node["tuple"], file))
        return {key: self.node(item, file) for key, item in node["dict"].items()}


def load(folder: str | Path, kind: type[Stored], device: torch.device) -> Stored:
    """Open a model that must be a `kind`."""
    folder = Path(folder).expanduser()
    if not (folder / MANIFEST).is_file():
        reason = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a pivotmt model: {reason}")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = manifest["pivotmt_format"]
        if version <= FORMAT_VERSION:
            found = manifest["model"]["class"]
            if issubclass(_classes.get(found, object), kind):
                with torch.device("cpu"):  # safetensors maps files on the default device
                    return _Reader(folder, manifest["files"], device).node(manifest["model"], None)
    except OSError as error:
        raise InputError(f"cannot read the model in {folder}: {error}") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, safetensors.SafetensorError) as error:
        reason = str(error) if isinstance(error, InputError) else f"{MANIFEST} is truncated or does not fit the files"
        raise InputError(f"the model in {folder} is damaged: {reason}. Copy or train it again") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{folder} has the newer model format {version}, not {FORMAT_VERSION}; upgrade pivotmt")
    wanted = re.sub(r"(?<=.)(?=[A-Z])", " ", kind.__name__).lower()
    raise InputError(f"{folder} holds a model of the kind '{found}', but this needs the kind '{wanted}'")
