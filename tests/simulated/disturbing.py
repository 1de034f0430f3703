"""Kernels that use the freedom which CUDA has: the order of writes and of ties, and what new memory holds."""

import torch

from tests.simulated.rules import name_of

SCATTERS = {"scatter", "scatter_add", "scatter_reduce"}
ROW_WRITES = {"index_add", "index_copy"}
JUNK = 101

_dice = torch.Generator()


def disturbed(operation, args, kwargs):
    name = name_of(operation)
    if name in SCATTERS | ROW_WRITES and torch.is_tensor(args[3]) and args[2].dim() and args[3].dim():
        args = *args[:2], *_shuffled(*args[1:4], name in SCATTERS), *args[4:]
    elif name == "index_put" and _overwrites_rows(*args):
        args = args[0], [args[1][0].flip(0)], args[2].flip(0)
    elif name == "sort" and not kwargs.get("stable") and args[0].dim():
        dim = args[1] if len(args) > 1 else kwargs.get("dim", -1)
        values, order = operation(args[0].flip(dim), *args[1:], **kwargs)
        return values, args[0].shape[dim] - 1 - order
    result = operation(*args, **kwargs)
    return result.fill_(torch.nan if result.is_floating_point() else JUNK) if "empty" in name else result


def _shuffled(dim, index, source, is_scatter):
    if is_scatter:
        source = source[tuple(map(slice, index.shape))]
    order = torch.randperm(source.shape[dim], generator=_dice, device="cpu")
    return index.index_select(dim if is_scatter else 0, order), source.index_select(dim, order)


def _overwrites_rows(target, indices, values, accumulate=False):
    is_one_list = len(indices) == 1 and indices[0].dim() == 1 and indices[0].dtype != torch.bool
    return is_one_list and values.dim() == target.dim() and not accumulate
