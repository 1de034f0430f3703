"""Every test runs under two checks that stand in for a GPU, and tensor tests also run on CUDA where there is one.

`pytest -m cuda` runs only those on CUDA. With PIVOTMT_SIMULATE=orderly or disturbed, they get the simulated device.
"""

import importlib.util
import os
import sys
from pathlib import Path

import pytest
import torch
from torch.overrides import TorchFunctionMode

from tests.simulated import installing

SIMULATION = os.environ.get("PIVOTMT_SIMULATE")
# A rented GPU may lack Hydra, which these import.
collect_ignore = (
    [] if importlib.util.find_spec("hydra") else ["experiment/test_interface.py", "experiment/test_launchers.py"]
)


def cuda_devices():
    marks = [pytest.mark.cuda]
    if SIMULATION:
        if SIMULATION not in ("orderly", "disturbed"):
            raise pytest.UsageError(f"PIVOTMT_SIMULATE must be orderly or disturbed, not {SIMULATION}")
        try:
            installing.install(disturb=SIMULATION == "disturbed")
        except installing.Unavailable as reason:
            marks.append(pytest.mark.skip(str(reason)))
    return [pytest.param("cuda:0", marks=marks)] if SIMULATION or torch.cuda.is_available() else []


class RejectUnmovedNumpy(TorchFunctionMode):
    """Fails `.numpy()` in the package on a tensor that did not come from `.cpu()`, as CUDA would."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.cpu:
            moved = function(*args, **(kwargs or {})).view_as(args[0])
            moved.was_moved = True
            return moved
        if function in (torch.Tensor.numpy, torch.Tensor.__array__) and not getattr(args[0], "was_moved", False):
            frame = sys._getframe(1)
            while frame.f_globals["__name__"].startswith("torch"):
                frame = frame.f_back
            assert not frame.f_globals["__name__"].startswith("pivotmt"), "call .cpu() before .numpy()"
        return function(*args, **(kwargs or {}))


@pytest.fixture(autouse=True, scope="session")
def device_checks():
    """A tensor made without `device=` lands on `meta` and fails. Modes are per thread, so work stays on this one."""
    torch.set_num_threads(1)
    with torch.device("meta"), RejectUnmovedNumpy():
        yield


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def one_thread():
    yield
    torch.set_num_threads(1)


@pytest.fixture(scope="session", params=["cpu", *cuda_devices()])
def device(request):
    return torch.device(request.param)


@pytest.fixture(scope="session")
def real_data():
    """The folder of benchmark corpora that PIVOTMT_DATA names."""
    if "PIVOTMT_DATA" not in os.environ:
        pytest.skip("PIVOTMT_DATA is not set")
    return Path(os.environ["PIVOTMT_DATA"])
