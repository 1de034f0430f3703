"""What a folder gives away to one who searches it."""

import contextlib
import re
from pathlib import Path

import zstandard


def _with_frames_unpacked(data):
    yield data
    for frame in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        with contextlib.suppress(zstandard.ZstdError):
            yield from _with_frames_unpacked(zstandard.decompress(data[frame.start() :]))


def all_bytes(folder, pattern="**/*"):
    """The bytes of its files, and of all that is compressed in them."""
    files = (path.read_bytes() for path in Path(folder).glob(pattern) if path.is_file())
    return b"".join(part for data in files for part in _with_frames_unpacked(data))
