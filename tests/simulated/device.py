"""The simulated device's tensors, and the one function through which all their operations pass."""

import functools

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from tests.simulated.rules import check_devices, check_kernel

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")


class CudaTensor(Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host):
        with torch.inference_mode(host.is_inference()):
            layout = host.shape, host.stride(), host.storage_offset()
            tensor = Tensor._make_wrapper_subclass(cls, *layout, dtype=host.dtype, device=CUDA)
        tensor.host = host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return simulator.run(operation, args, kwargs or {})

    def requires_grad_(self):
        """Autograd's engine needs a real accelerator, so the graph is built on the host's data."""
        self.host = self.host.detach().requires_grad_()
        return self

    def numpy(self, **_):
        raise TypeError("a tensor on cuda:0 cannot become an array; call .cpu() first")

    def __repr__(self):
        return f"cuda:{self.host!r}"


class Generator(torch.Generator):
    """Draws on the host, and remembers which device it was made for."""

    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        if torch.device(device).type == "cuda":
            simulator.generators[generator._cdata] = generator
        return generator


def on_host(tensor):
    return getattr(tensor, "host", tensor)


def map_tensors(change, value):
    if type(value) in (list, tuple):
        return type(value)([map_tensors(change, each) for each in value])
    return change(value) if isinstance(value, Tensor) else value


def tensors_in(value):
    found = []
    map_tensors(found.append, value)
    return found


class Interception(TorchDispatchMode):
    """Catches the operations that make a tensor on the device out of nothing, or out of the host's."""

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # or the first operation would import the compiler

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return simulator.run(operation, args, kwargs or {})


class Simulator:
    def __init__(self):
        self.kernel = lambda operation, args, kwargs: operation(*args, **kwargs)  # on the host's tensors
        self.observers = []  # each is called with an operation, its arguments and its result
        self.generators = {}  # those of the device, by their address

    def run(self, operation, args, kwargs):
        if _is_composite(operation):
            with Interception():  # inference mode leaves these whole
                return operation.decompose(*args, **kwargs)
        tensors, target = tensors_in((*args, *kwargs.values())), kwargs.get("device")
        reads_device = any(isinstance(tensor, CudaTensor) for tensor in tensors)
        writes_device = target.type == "cuda" if target else reads_device
        if (generator := kwargs.get("generator")) and (generator._cdata in self.generators) != writes_device:
            raise RuntimeError(f"{operation}: the generator and the tensor are on different devices")
        if not (reads_device or writes_device):
            return operation(*args, **kwargs)
        if reads_device:
            check_devices(operation, args, kwargs, [own for own in tensors if not isinstance(own, CudaTensor)])
            check_kernel(operation, tensors)
        named = {name: CPU if name == "device" else map_tensors(on_host, value) for name, value in kwargs.items()}
        autograd = torch._C.DispatchKey.AutogradFunctionality
        with torch._C._SetExcludeDispatchKeyGuard(autograd, torch.is_inference_mode_enabled()):
            result = self.kernel(operation, map_tensors(on_host, tuple(args)), named)
        for observe in self.observers:
            observe(operation, args, kwargs, result)
        if operation._schema.is_mutable:
            return map_tensors(lambda written: _argument_holding(written, tensors), result)
        return map_tensors(CudaTensor, result) if writes_device else result


@functools.cache
def _is_composite(operation):
    return operation.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd)


def _argument_holding(written, arguments):
    """An operation in place returns its own argument, whose shape `out=` may have changed."""
    tensor = next(own for own in arguments if on_host(own) is written)
    if (tensor.shape, tensor.stride()) != (written.shape, written.stride()):
        tensor.data = CudaTensor(written)
    return tensor


simulator = Simulator()
