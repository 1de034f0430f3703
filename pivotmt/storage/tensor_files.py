"""Safetensors files of numbered tensors, and their checksums.

Each tensor has two CRC-32s. One covers its type, its shape and both its ends, and tells tensors apart cheaply. The
other covers every byte, and is checked on every load. A compressed tensor has a third, of the bytes in the file, which
is checked in place of the second.
"""

import contextlib
import functools
import json
import os
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary
from zlib_ng import zlib_ng as zlib  # its CRC-32 is five times as fast

from pivotmt import audience
from pivotmt.errors import InputError
from pivotmt.storage.compression import compressed, decompressed
from pivotmt.storage.manifest import OWN_FILE, PRIVATE_FOLDER, damaged

_ALIGNMENT = 64
_END_BYTES = 1 << 17
_BLOCK_BYTES = 1 << 18  # stays in the cache between reading and summing
_WORTHWHILE = 0.8  # of its size, for a tensor to be kept compressed
_DTYPES = {
    torch.bool: "BOOL",
    torch.uint8: "U8",
    **{getattr(torch, f"int{bits}"): f"I{bits}" for bits in (8, 16, 32, 64)},
    **{getattr(torch, f"float{bits}"): f"F{bits}" for bits in (16, 32, 64)},
}

FILES_OF_PARTS = WeakIdKeyDictionary()  # the TensorFile that each part was loaded from or saved to
AS_SAVED = WeakIdKeyDictionary()  # a `Saved` for each of those parts, and for each whole model
BEFORE_UPGRADES = WeakIdKeyDictionary()  # the saved fields of each upgraded instance that is in no tensor file


class Saved(NamedTuple):
    folder: Path
    node: dict[str, Any]  # of the manifest's tree


def _flat(tensor: Tensor) -> Tensor:
    return tensor.contiguous().view(-1)


def _bytes(flat: Tensor) -> memoryview:
    return flat.cpu().numpy().data


def _checksum_of_ends(tensor: Tensor) -> int:
    checksum = zlib.crc32(f"{_DTYPES.get(tensor.dtype)} {list(tensor.shape)}".encode())
    flat, count = _flat(tensor), _END_BYTES // tensor.element_size()
    return zlib.crc32(_bytes(flat[count:][-count:]), zlib.crc32(_bytes(flat[:count]), checksum))


@dataclass(frozen=True)
class TensorFile:
    """One of a model's tensor files, as its manifest describes it."""

    path: Path
    size: int
    checksums: list[str]  # for each tensor, its two or three, in hexadecimal with spaces between
    upgraded: bool = False  # its part was changed on loading, perhaps only where `fits` does not look

    @staticmethod
    def write(path: Path, tensors: Sequence[Tensor], to_compress: Container[int]) -> "TensorFile":
        """Write a file whose tensors start on cache lines. The library aligns to 8 bytes, and 16-byte rows crash."""
        header, end, checksums, contents = {}, 0, [], []
        for number, tensor in enumerate(map(Tensor.contiguous, tensors)):
            checksums.append(f"{_checksum_of_ends(tensor):08x} {zlib.crc32(_bytes(_flat(tensor))):08x}")
            if number in to_compress and len(data := compressed(tensor)) < _WORTHWHILE * tensor.nbytes:
                checksums[-1] += f" {zlib.crc32(data):08x}"
                tensor = torch.frombuffer(bytearray(data), dtype=torch.uint8)
            contents.append(tensor)
            start, stop = end, end + tensor.numel() * tensor.element_size()
            end = stop + -stop % _ALIGNMENT
            header[str(number)] = {"dtype": _DTYPES[tensor.dtype], "shape": tensor.shape, "data_offsets": [start, stop]}
            header[f"{number}.gap"] = {"dtype": "U8", "shape": [end - stop], "data_offsets": [stop, end]}
        text = json.dumps(header).encode()
        text += b" " * (-(8 + len(text)) % _ALIGNMENT)
        with open(path, "wb", opener=audience.current().create) as file:
            file.write(len(text).to_bytes(8, "little") + text)
            for tensor in contents:
                file.write(bytes(-file.write(_bytes(_flat(tensor))) % _ALIGNMENT))
            return TensorFile(path, file.tell(), checksums)

    @functools.cached_property
    def compressed(self) -> set[int]:
        """The numbers of its compressed tensors."""
        return {number for number, checksums in enumerate(self.checksums) if checksums.count(" ") == 2}

    @property
    def content(self) -> list[list[str]]:
        """The checksums that do not depend on how the tensors are stored."""
        return [checksums.split()[:2] for checksums in self.checksums]

    def fits(self, tensors: Sequence[Tensor]) -> bool:
        """Whether these are the file's tensors in its order, which they are not if their class has changed since."""
        ends = [f"{_checksum_of_ends(tensor):08x}" for tensor in tensors]
        return not self.upgraded and ends == [checksum[:8] for checksum in self.checksums]

    def error(self, problem: str) -> InputError:
        folder = self.path.parents[self.path.parent.name == PRIVATE_FOLDER]
        return damaged(folder, f"{self.path.relative_to(folder)} {problem}")

    @contextlib.contextmanager
    def opened(self) -> Iterator[Any]:
        if not OWN_FILE.fullmatch(self.path.name) or not self.path.is_file():
            raise self.error("is missing")
        if (size := self.path.stat().st_size) != self.size:
            raise self.error(
                f"is {'truncated' if size < self.size else 'too long'}: it has {size} bytes of {self.size}"
            )
        self.path.open("rb").close()  # safetensors reports a file that it may not read as missing
        try:
            with torch.device("cpu"), safetensors.safe_open(self.path, framework="pt") as file:  # the default device
                yield file
        except safetensors.SafetensorError as error:
            raise self.error("has a corrupt header") from error

    def read(self, *, mapped: bool = True) -> list[Tensor]:
        """All its tensors as they are stored, checked."""
        with self.opened() as file:
            return [self._checked(file, number, mapped) for number in range(len(self.checksums))]

    def restored(self, stored: Sequence[Tensor], number: int) -> Tensor:
        """One tensor as it was saved, from what `read` gave."""
        return decompressed(stored[number]) if number in self.compressed else stored[number]

    def _checked(self, file: Any, number: int, mapped: bool) -> Tensor:
        """One tensor, once its checksums hold. Its bytes are read, since checking a mapping would make it resident."""
        tensor = file.get_tensor(str(number))
        ends, *_, all_bytes = (int(checksum, 16) for checksum in self.checksums[number].split())
        size = min(tensor.nbytes, _BLOCK_BYTES) if mapped else tensor.nbytes
        kept = np.empty(size + _ALIGNMENT, np.uint8)
        kept = kept[-kept.ctypes.data % _ALIGNMENT :][:size]  # on a cache line, as in the file
        checksum = 0
        with self.path.open("rb") as raw:
            header = json.loads(raw.read(int.from_bytes(raw.read(8), "little")))
            raw.seek(header[str(number)]["data_offsets"][0], os.SEEK_CUR)
            for start in range(0, tensor.nbytes, _BLOCK_BYTES):
                block = (kept[: tensor.nbytes - start] if mapped else kept[start:]).data[:_BLOCK_BYTES]
                checksum = zlib.crc32(block[: raw.readinto(block)], checksum)
        if not mapped:
            tensor = torch.from_numpy(kept).view(tensor.dtype).view(tensor.shape) if len(kept) else tensor.clone()
        if number in self.compressed:
            is_as_described = tensor.dtype == torch.uint8
        else:
            is_as_described = tensor.dtype in _DTYPES and _checksum_of_ends(tensor) == ends
        if checksum != all_bytes or not is_as_described:
            raise self.error("has changed since it was saved")
        return tensor
