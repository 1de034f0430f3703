"""Saving a model into a folder that may hold an earlier one."""

import contextlib
import dataclasses
import hashlib
import json
import math
import os
import stat
from collections.abc import Container
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from pivotmt import audience
from pivotmt.drafts import expanded, own_folder, sync
from pivotmt.errors import InputError, write_error
from pivotmt.storage.manifest import MANIFEST, OWN_FILE, PRIVATE_FOLDER, is_model_file, manifest_text, read_manifest
from pivotmt.storage.registry import NAMES, PARTS, PRIVATE, SELDOM_USED, UPGRADES, class_named
from pivotmt.storage.tensor_files import AS_SAVED, FILES_OF_PARTS, Saved, TensorFile

_LONGEST_INLINE_LIST = 256
_SMALL_BYTES = range(1 << 12, 1 << 20)  # such a tensor is unpacked in a millisecond, so mapping it gains nothing
_OWNER = audience.Audience(barred=audience.GROUP | audience.OTHERS)


def check_destination(folder: str | os.PathLike[str], kind: type = object) -> Path:
    """Refuse a place that holds anything but a `kind`. Commands call this before their work, and `save` again."""
    folder = expanded(folder)
    if PRIVATE_FOLDER in Path(os.path.realpath(folder)).parts[-1:]:
        raise InputError(f"{folder} is the name of a model's private subfolder; name another folder")
    if not folder.exists():
        parent = next(parent for parent in folder.absolute().parents if parent.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise InputError(f"cannot make {folder}: {parent} is not a folder that you can write to")
    elif not folder.is_dir():
        raise InputError(f"{folder} is a file; name a new folder for the model")
    elif not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is not a folder that you can write to; name another")
    elif (text := folder / PRIVATE_FOLDER).exists() and not os.access(text, os.R_OK | os.W_OK):
        raise InputError(f"{text} is another user's, and the model there would lose it; name another folder")
    elif not _is_ours(folder):
        raise InputError(f"{folder} holds something other than a pivotmt model; name a new or empty folder")
    elif (found := _kind_in(folder)) and not issubclass(class_named(found) or object, kind):
        raise InputError(f"{folder} holds a model of another kind, '{found}', which would be lost; name a new folder")
    return folder


def _kind_in(folder: Path) -> str | None:
    """The stored name of a folder's model. None for a damaged one, which anything may replace."""
    with contextlib.suppress(InputError, LookupError, TypeError):
        return str(read_manifest(folder)["model"]["class"])
    return None


def _is_ours(folder: Path) -> bool:
    """Whether it is empty or holds a model, which may be damaged or half saved."""
    names = [path.name for path in folder.iterdir()]
    if any(map(OWN_FILE.fullmatch, names)):
        return True
    if not (folder / MANIFEST).is_file():
        return names in ([], [PRIVATE_FOLDER])
    return is_model_file(folder / MANIFEST)


def _json_tensor(value: Any) -> Tensor:
    return torch.frombuffer(bytearray(json.dumps(value), "ascii"), dtype=torch.uint8)


class _Writer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.files: dict[str, TensorFile] = {}
        self.added: list[Path] = []
        self.parts: dict[int, Any] = {}
        self.in_private = False
        self.unmapped = WeakIdKeyDictionary()  # the tensors to compress, whatever their size

    def new_draft(self, home: Path, name: str) -> Path:
        self.added.append(home / f"{name}.{os.urandom(8).hex()}.tmp")
        return self.added[-1]

    def part(self, value: Any) -> dict[str, Any]:
        if id(value) not in self.parts:
            tensors: list[Tensor] = []
            home, private = self.folder, type(value) in PRIVATE
            self.in_private = private
            node = self.instance(value, tensors)
            self.in_private = False
            if private:
                tensors.append(_json_tensor(node))
                home, node = home / PRIVATE_FOLDER, {"class": node["class"], "private": len(tensors) - 1}
                home.mkdir(0o700, exist_ok=True)
            if tensors:
                file = FILES_OF_PARTS[value] = self.file(value, node, tensors, home)
                node["file"] = file.path.relative_to(self.folder).as_posix()
                self.files[node["file"]], AS_SAVED[value] = file, Saved(self.folder, node)
            self.parts[id(value)] = node
        return self.parts[id(value)]

    def file(self, value: Any, node: dict[str, Any], tensors: list[Tensor], home: Path) -> TensorFile:
        """A part's file. It is named after its content, so that the same training gives the same fingerprint."""
        earlier = FILES_OF_PARTS.get(value)
        unchanged = earlier and earlier.fits(tensors)
        if unchanged and (linked := self.link(earlier, home)):
            return linked
        to_compress = {n for n, own in enumerate(tensors) if own in self.unmapped or own.nbytes in _SMALL_BYTES}
        if unchanged:  # so that the copy has the same name
            to_compress = earlier.compressed
        with audience.separate(_OWNER if "private" in node else audience.current()):
            written = TensorFile.write(self.new_draft(home, NAMES[type(value)]), tensors, to_compress)
        if unchanged and written.content != earlier.content:  # new checksums would hide the damage for good
            raise earlier.error("has changed since it was saved")
        content = hashlib.sha256(json.dumps([node, written.checksums]).encode()).hexdigest()[:16]
        place = home / f"{NAMES[type(value)]}.{content}.safetensors"
        if place.exists():  # the earlier model needs it, even if this save fails
            sync(written.path)
        else:
            self.added.append(place)
        written.path.replace(place)
        self.added.remove(written.path)
        return dataclasses.replace(written, path=place)

    def link(self, earlier: TensorFile, home: Path) -> TensorFile | None:
        linked = dataclasses.replace(earlier, path=home / earlier.path.name)
        try:
            mode = stat.S_IMODE((linked.path if linked.path.exists() else earlier.path).stat().st_mode)
            if audience.current().mode(linked.path, mode) != mode:  # links share one mode
                return None
            if not linked.path.exists():
                os.link(earlier.path, linked.path)
                self.added.append(linked.path)
            elif not linked.path.samefile(earlier.path):
                linked.read()  # a copy, perhaps a broken one
            return linked if linked.path.stat().st_size == linked.size else None
        except (OSError, InputError):  # deleted since, or on another file system
            return None

    def instance(self, value: Any, tensors: list[Tensor]) -> dict[str, Any]:
        fields = {}
        for field in dataclasses.fields(value):
            before = len(tensors)
            fields[field.name] = self.node(getattr(value, field.name), tensors)
            if field.name in SELDOM_USED[type(value)]:
                self.unmapped.update((tensor, True) for tensor in tensors[before:])
        version = len(UPGRADES[type(value)])
        return {"class": NAMES[type(value)], "fields": fields} | ({"version": version} if version else {})

    def node(self, value: Any, tensors: list[Tensor]) -> Any:
        if type(value) in NAMES:
            apart = type(value) in PARTS and not self.in_private
            return self.part(value) if apart else self.instance(value, tensors)
        if isinstance(value, Tensor):
            tensors.append(value)
            return {"tensor": len(tensors) - 1}
        if isinstance(value, list) and len(value) > _LONGEST_INLINE_LIST and set(map(type, value)) == {str}:
            tensors.append(_json_tensor(value))
            self.unmapped[tensors[-1]] = True
            return {"strings": len(tensors) - 1}
        if isinstance(value, list | tuple):
            items = [self.node(item, tensors) for item in value]
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, dict):
            if not all(isinstance(key, str) for key in value):
                raise TypeError("a stored dict needs strings for keys: JSON would turn others into strings")
            return {"dict": {key: self.node(item, tensors) for key, item in value.items()}}
        return {"float": str(value)} if isinstance(value, float) and not math.isfinite(value) else value

    def draft_manifest(self, model: Any, author: str) -> Path:
        tree, draft = self.part(model), self.new_draft(self.folder, "manifest")
        AS_SAVED[model] = Saved(self.folder, tree)
        sizes = {name: file.size for name, file in self.files.items()}
        checksums = {name: file.checksums for name, file in self.files.items()}
        content = {"files": sizes, "model": tree, "checksums": checksums} | ({"author": author} if author else {})
        with open(draft, "w", encoding="utf-8", opener=audience.current().create) as file:
            file.write(manifest_text(content))
        return draft


def _remove_all_but(folder: Path, kept: Container[str]) -> None:
    for path in [*folder.iterdir(), *folder.glob(f"{PRIVATE_FOLDER}/*")]:
        if OWN_FILE.fullmatch(path.name) and path.relative_to(folder).as_posix() not in kept:
            with contextlib.suppress(PermissionError):  # Windows keeps a mapped file; the next save removes it
                path.unlink()
    _remove_if_empty(folder / PRIVATE_FOLDER)


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _save(model: Any, folder: Path, author: str) -> None:
    writer, replacing = _Writer(folder), (folder / MANIFEST).exists()
    with contextlib.suppress(InputError):  # what a killed save left may take the room that this one needs
        _remove_all_but(folder, read_manifest(folder)["files"] if replacing else ())
    try:
        draft = writer.draft_manifest(model, author)
        if replacing:  # the earlier model may go only once the new one would survive a power cut
            for path in [*writer.added, *folder.glob(PRIVATE_FOLDER), folder]:
                sync(path)
    except BaseException:
        for path in writer.added:
            path.unlink(missing_ok=True)
        _remove_if_empty(folder / PRIVATE_FOLDER)
        raise
    draft.replace(folder / MANIFEST)
    if replacing:
        sync(folder)
    _remove_all_but(folder, writer.files)


def save(model: Any, folder: str | os.PathLike[str], author: str = "") -> None:
    """Write a model. The `author` stays in its manifest until the next save, to show that nobody has changed it."""
    folder = check_destination(folder)
    try:
        with own_folder(folder):
            _save(model, folder, author)
    except OSError as error:
        raise write_error(f"the model to {folder}", error) from error
