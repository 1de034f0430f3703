"""Tensors as compressed bytes: a line of JSON that says how to restore them, and a Zstandard frame."""

import json

import numpy as np
import torch
import zstandard
from torch import Tensor

_SAMPLE_ROWS = 4096


def compressed(tensor: Tensor) -> bytes:
    """Integers are first narrowed, and replaced by the steps from row to row where those are smaller."""
    values = tensor.cpu().numpy()
    dtype, steps = values.dtype, False
    if dtype.kind == "i" and values.ndim and values.size and values.min() >= 0:
        sample = values[:_SAMPLE_ROWS].astype(np.float64)
        steps = bool(2 * np.abs(np.diff(sample, axis=0)).sum() < sample.sum())
        values = values.astype(np.min_scalar_type(values.max()))
        if steps:  # they wrap around, as their sums will
            values = np.diff(values, axis=0, prepend=np.zeros_like(values[:1]))
    header = json.dumps([dtype.name, values.dtype.name, values.shape, steps])
    return f"{header}\n".encode() + zstandard.compress(values.reshape(-1).data)


def decompressed(data: Tensor) -> Tensor:
    """The tensor, on the CPU, from the [bytes] that `compressed` gave."""
    header, _, frame = data.cpu().numpy().tobytes().partition(b"\n")
    dtype, narrow, shape, steps = json.loads(header)
    values = np.frombuffer(zstandard.decompress(frame), narrow).reshape(shape)
    tensor = torch.empty(shape, dtype=getattr(torch, dtype), device="cpu")
    tensor.cpu().numpy()[...] = values.cumsum(0, dtype=narrow) if steps else values
    return tensor
