"""Opening and checking model folders."""

import contextlib
import copy
import dataclasses
import json
import logging
import os
import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

import torch

from pivotmt import audience
from pivotmt.drafts import expanded, locked
from pivotmt.errors import InputError
from pivotmt.storage.manifest import MANIFEST, PRIVATE_FOLDER, damaged, read_manifest
from pivotmt.storage.registry import PRIVATE, SELDOM_USED, UPGRADES, Deferred, Stored, class_named
from pivotmt.storage.tensor_files import AS_SAVED, BEFORE_UPGRADES, FILES_OF_PARTS, Saved, TensorFile

logger = logging.getLogger(__name__)


class _Reader:
    def __init__(self, folder: Path, manifest: dict[str, Any], device: torch.device, mapped: bool) -> None:
        self.folder, self.files, self.device = folder, _files(folder, manifest), device
        self.mapped = mapped
        self.parts: dict[str, Any] = {}
        self.lost: set[str] = set()  # what cannot be done for want of private parts

    def part(self, node: dict[str, Any]) -> Any:
        name = node["file"]
        if _is_withheld(self.files[name]):
            self.lost.add(PRIVATE.get(class_named(node["class"]) or object, "use that text"))
            return None
        if name not in self.parts:
            if "private" not in node:  # whose mode is always the strictest, and so says nothing
                audience.note_input(self.files[name].path)
            source = self.files[name], self.files[name].read(mapped=self.mapped)
            whole = self.node({"strings": node["private"]}, source) if "private" in node else node
            part = self.parts[name] = self.instance(whole, source)
            FILES_OF_PARTS[part], AS_SAVED[part] = self.files[name], Saved(self.folder.absolute(), node)
        return self.parts[name]

    def instance(self, node: dict[str, Any], source: Any) -> Any:
        name, version = node["class"], node.get("version", 0)
        if (kind := class_named(name)) is None:
            raise self.newer(f"a part of the kind '{name}'")
        if version > len(UPGRADES[kind]):
            raise self.newer(f"version {version} of '{name}'")
        saved = self.fields(node, source, SELDOM_USED[kind] if SELDOM_USED[kind] and _is_current(node) else ())
        fields = dict(saved)
        for upgrade in UPGRADES[kind][version:]:
            fields = upgrade(fields)
            if source:
                self.files[source[0].path.name] = dataclasses.replace(source[0], upgraded=True)
        for field in sorted(fields.keys() - {field.name for field in dataclasses.fields(kind)}):
            raise self.newer(f"the field '{field}' of '{name}'")
        value = kind(**fields)
        if version < len(UPGRADES[kind]) and not source:
            BEFORE_UPGRADES[value] = saved
        return value

    def fields(self, node: dict[str, Any], source: Any, deferred: Container[str] = ()) -> dict[str, Any]:
        later = copy.copy(self)
        later.parts = {}  # or a deferred field would keep them all alive
        return {
            field: Deferred(later.node, value, source) if field in deferred else self.node(value, source)
            for field, value in node["fields"].items()
        }

    def newer(self, what: str) -> InputError:
        """The error for what we do not know, which is no damage, since the manifest is as it was saved."""
        return InputError(f"{self.folder} was saved by a newer release: its {MANIFEST} has {what}; upgrade pivotmt")

    def node(self, node: Any, source: Any) -> Any:
        """The value that a node stands for. `source` is the enclosing part's TensorFile and what that stores."""
        if isinstance(node, list):
            return [self.node(item, source) for item in node]
        if not isinstance(node, dict):
            return node
        if "class" in node:
            return self.part(node) if "file" in node else self.instance(node, source)
        if "tensor" in node:
            return source[0].restored(source[1], node["tensor"]).to(self.device)
        if "strings" in node:
            return json.loads(source[0].restored(source[1], node["strings"]).cpu().numpy().tobytes())
        if "tuple" in node:
            return tuple(self.node(node["tuple"], source))
        if "float" in node:
            return float(node["float"])
        return {key: self.node(item, source) for key, item in node["dict"].items()}


def _is_current(node: Any) -> bool:
    """Whether all its instances have the versions that we write, so that reading it needs no upgrade."""
    if isinstance(node, list):
        return all(map(_is_current, node))
    if not isinstance(node, dict):
        return True
    if "class" not in node:
        return _is_current([*node.get("tuple", ()), *node.get("dict", {}).values()])
    kind = class_named(node["class"])
    known = kind is not None and node.get("version", 0) == len(UPGRADES[kind])
    return known and _is_current(list(node.get("fields", {}).values()))


@dataclasses.dataclass(frozen=True, eq=False)
class SavedInstance:
    """An instance as it was saved, whatever has become of its class."""

    name: str
    file: str
    fields: dict[str, Any]


class _VerbatimReader(_Reader):
    def instance(self, node: dict[str, Any], source: Any) -> SavedInstance:
        return SavedInstance(node["class"], node.get("file", ""), self.fields(node, source))


def read_verbatim(saved: Saved) -> SavedInstance:
    with _opened(saved.folder) as manifest:
        return _VerbatimReader(saved.folder, manifest, torch.device("cpu"), mapped=True).node(saved.node, None)


def _files(folder: Path, manifest: dict[str, Any]) -> dict[str, TensorFile]:
    sizes, checksums = manifest["files"], manifest["checksums"]
    homes = {
        name: folder.absolute() / (PRIVATE_FOLDER if name.startswith(f"{PRIVATE_FOLDER}/") else "") for name in sizes
    }
    return {name: TensorFile(homes[name] / Path(name).name, sizes[name], checksums[name]) for name in sizes}


def _is_withheld(file: TensorFile) -> bool:
    """Whether it is private, and was left out of this copy or is not this user's to read."""
    return file.path.parent.name == PRIVATE_FOLDER and not os.access(file.path, os.R_OK)


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[dict[str, Any]]:
    """The manifest, while no save can take its files away."""
    try:
        with locked(folder, shared=True) if folder.is_dir() else contextlib.nullcontext():
            yield read_manifest(folder)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the model in {folder}: {error}") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(folder, f"{MANIFEST} does not describe a model ({error})") from error


def load(folder: str | os.PathLike[str], kind: type[Stored], device: torch.device, *, mapped: bool = False) -> Stored:
    """Open and check a model that must be a `kind`. If it is `mapped`, writing over its files kills the process."""
    folder = expanded(folder)
    with _opened(folder) as manifest:
        found = manifest["model"]["class"]
        if issubclass(class_named(found) or kind, kind):  # the reader explains a kind that we do not know
            audience.note_input(folder / MANIFEST)
            reader = _Reader(folder, manifest, device, mapped)
            model = reader.node(manifest["model"], None)
            for lost in sorted(reader.lost):
                logger.info(
                    "%s has no %s that you can read: it translates, but cannot %s", folder, PRIVATE_FOLDER, lost
                )
            AS_SAVED[model] = Saved(folder.absolute(), manifest["model"])
            return model
    wanted = re.sub(r"(?<=.)(?=[A-Z])", " ", kind.__name__).lower()
    raise InputError(f"{folder} holds a model of the kind '{found}', but this needs the kind '{wanted}'")


def verify(folder: str | os.PathLike[str]) -> None:
    """Check every byte of a model against its checksums."""
    folder = expanded(folder)
    with _opened(folder) as manifest:
        for file in _files(folder, manifest).values():
            if not _is_withheld(file):
                file.read()
