"""Makes torch believe in the simulated device, for the rest of the process. This needs torch's private hooks."""

import ctypes
import operator
import threading
from pathlib import Path

import torch

MEMORY = 78 << 30  # an H100's
HOOKS = (
    "_acc.DeviceGuard",
    "_acc.register_python_privateuseone_device_guard",
    "_autograd.DeviceType",
    "_disabled_torch_function_impl",
    "_pop_torch_dispatch_stack",
    "_push_on_torch_dispatch_stack",
    "_set_only_lift_cpu_tensors",
    "_SetExcludeDispatchKeyGuard",
)
GUARDS = "_ZN3c104impl26device_guard_impl_registryE"  # c10's array, with a place for each type of device
CUDA_PLACE, PRIVATE_PLACE = 1, 20
ANSWERS = {"is_available": True, "device_count": 1, "mem_get_info": (MEMORY, MEMORY)}
ANSWERS |= dict.fromkeys(("current_device", "memory_allocated", "memory_reserved"), 0)
ANSWERS |= dict.fromkeys(("_lazy_init", "empty_cache", "manual_seed_all", "set_device", "synchronize"))
ANSWERS |= {"get_device_name": "simulated, so its times mean nothing"}

_kept = []  # c10 holds only the guard's address


class Unavailable(Exception):
    """This torch cannot have the simulated device."""


def install(disturb=False):
    _install_guard()
    from tests.simulated import device, disturbing

    if disturb:
        device.simulator.kernel = disturbing.disturbed
    for name, answer in ANSWERS.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    real_grad, real_start = torch.autograd.grad, threading.Thread._bootstrap_inner

    def grad(output, point, **options):
        if not isinstance(output, device.CudaTensor):
            return real_grad(output, point, **options)
        return device.map_tensors(device.CudaTensor, real_grad(output.host, point.host, **options))

    def tolist(tensor):
        return torch._C.TensorBase.tolist(tensor.cpu() if isinstance(tensor, device.CudaTensor) else tensor)

    def intercept():
        torch._C._set_only_lift_cpu_tensors(True)  # or torch.tensor(..., device="cuda") would pass the mode by
        torch._C._push_on_torch_dispatch_stack(device.Interception())

    def start(thread):
        intercept()  # a mode holds for one thread
        real_start(thread)
        torch._C._pop_torch_dispatch_stack(None)

    torch.Generator, torch.autograd.grad, threading.Thread._bootstrap_inner = device.Generator, grad, start
    torch.Tensor.tolist = tolist
    intercept()


def _install_guard():
    """torch enters a device through its guard. Python may give one for a private device, so that one is moved."""
    if torch.backends.cuda.is_built():
        raise Unavailable("the simulated device needs a CPU build of torch")
    try:
        operator.attrgetter(*HOOKS)(torch._C)
        library = ctypes.CDLL(str(Path(torch.__file__).parent / "lib" / "libc10.so"))
        guards = (ctypes.c_void_p * (PRIVATE_PLACE + 1)).in_dll(library, GUARDS)
    except (AttributeError, OSError, ValueError) as error:
        raise Unavailable(f"torch {torch.__version__} lacks a hook of the simulated device: {error}") from error

    class Guard(torch._C._acc.DeviceGuard):
        def type_(self):
            return torch._C._autograd.DeviceType.CUDA

    _kept.append(Guard())
    torch._C._acc.register_python_privateuseone_device_guard(_kept[-1])
    if not guards[PRIVATE_PLACE]:
        raise Unavailable(f"torch {torch.__version__} numbers its types of device in another way")
    guards[CUDA_PLACE], guards[PRIVATE_PLACE] = guards[PRIVATE_PLACE], None
