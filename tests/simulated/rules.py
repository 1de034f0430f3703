"""What CUDA refuses and the CPU allows."""

import functools

import torch

PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "mv", "addmv", "dot"}
COPIES = {"copy", "_to_copy"}
INDEXING = {"index", "index_put"}
TAKING_SCALARS = ("fill", "masked_fill", "index_fill", "index_put", "where", "floor_div", "bitwise", "__")


@functools.cache
def name_of(operation):
    """The same in place and out of place."""
    return operation._opname.rstrip("_")


def check_devices(operation, args, kwargs, strangers):
    """Beside the device's tensors, the host's may only be copied, be indices, or stand for a number."""
    name = name_of(operation)
    if not strangers or name in COPIES:
        return
    indices = args[1] if name in INDEXING and args[0].device.type == "cuda" else []
    written = kwargs.get("out", args[0] if operation._schema.is_mutable else None)
    takes_scalars = torch.Tag.pointwise in operation.tags or name.startswith(TAKING_SCALARS)
    for tensor in strangers:
        is_number = takes_scalars and tensor.dim() == 0 and tensor is not written
        if not is_number and not any(tensor is index for index in indices):
            raise RuntimeError(f"{operation} has tensors on different devices: cuda:0 and {tensor.device}")


def check_kernel(operation, tensors):
    if name_of(operation) in PRODUCTS and not tensors[0].is_floating_point():
        raise RuntimeError(f"CUDA has no {operation} for {tensors[0].dtype}")
