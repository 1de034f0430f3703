"""A value on its way to another rank: an outline in JSON, and its tensors, which stay on their kind of device."""

import dataclasses
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor


def pack(value: Any) -> tuple[Tensor, list[Tensor]]:
    """A value's outline and tensors. It may hold tensors, JSON values, paths, lists, tuples, dicts and dataclasses."""
    tensors: list[Tensor] = []

    def outline(item: Any) -> Any:
        if isinstance(item, Tensor):
            tensors.append(item.detach().clone(memory_format=torch.contiguous_format) if _strided(item) else item)
            return {"tensor": [item.shape, str(item.dtype).removeprefix("torch."), item.device.type]}
        if dataclasses.is_dataclass(item) or hasattr(item, "_fields"):
            names = getattr(item, "_fields", None) or [field.name for field in dataclasses.fields(item) if field.init]
            fields = {name: outline(getattr(item, name)) for name in names}
            return {"record": [type(item).__module__, type(item).__name__, fields]}
        if isinstance(item, list | tuple):
            return {"list" if isinstance(item, list) else "tuple": [outline(part) for part in item]}
        if isinstance(item, dict):
            return {"dict": [outline(pair) for pair in item.items()]}
        return {"path": str(item)} if isinstance(item, Path) else item

    return torch.frombuffer(bytearray(json.dumps(outline(value)), "ascii"), dtype=torch.uint8), tensors


def _strided(tensor: Tensor) -> bool:
    """Whether a tensor cannot be viewed as bytes. Even a single element may have a stride."""
    return not tensor.is_contiguous() or tensor.view(-1).stride(0) != 1


def unpack(outline: Tensor, fill: Callable[[Tensor], Tensor]) -> Any:
    """The value of an outline. `fill` is given an empty tensor for each one that `pack` listed, in the same order."""

    def build(node: Any) -> Any:
        match node:
            case {"tensor": [shape, dtype, device]}:
                return fill(torch.empty(shape, dtype=getattr(torch, dtype), device=device))
            case {"record": [module, name, fields]}:
                kind: Any = getattr(sys.modules[module], name)
                if not (hasattr(kind, "__dataclass_fields__") or hasattr(kind, "_fields")):
                    raise TypeError(f"{module}.{name} is not a dataclass")
                return kind(**{field: build(part) for field, part in fields.items()})
            case {"list": parts}:
                return [build(part) for part in parts]
            case {"tuple": parts}:
                return tuple(map(build, parts))
            case {"dict": pairs}:
                return dict(map(build, pairs))
            case {"path": path}:
                return Path(path)
        return node

    return build(json.loads(outline.cpu().numpy().tobytes()))
