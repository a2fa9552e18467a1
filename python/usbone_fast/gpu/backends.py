"""The two ways of reaching a GPU: the library's own CUDA code, or CuPy."""

import os
from functools import cache
from importlib.util import find_spec

from .. import _core
from .cupy_backend import CupyBackend
from .protocols import Backend, Executor, Resource


class NativeBackend:
    def __init__(self, device: int) -> None:
        self._device = device
        self.description = f"native, on {_core.gpu_name(device)}"

    def executor(self, plan: _core.Plan, batch: int) -> Executor:
        return _core.Executor(plan, batch, self._device)

    def allocate(self, size: int, pinned: bool) -> Resource:
        return _core.gpu_allocate(size, pinned, self._device)

    def new_stream(self) -> Resource:
        return _core.gpu_stream(self._device)

    def copy(self, to: int, source: int, size: int, stream: int) -> None:
        _core.gpu_copy(to, source, size, stream, self._device)

    def synchronise(self, stream: int) -> None:
        _core.gpu_synchronise(stream, self._device)


def _choice() -> tuple[str, str]:
    """The backend's name, and the reason for it."""
    forced = os.environ.get("USBONE_GPU", "")
    if forced not in ("", "native", "cupy"):
        raise ValueError(f"USBONE_GPU must be native or cupy, got {forced!r}")
    if forced:
        return forced, "USBONE_GPU asks for it"
    if _core.gpu_built_in():
        return "native", "the package was built with nvcc"
    return "cupy", "the package was built without nvcc"


@cache
def _open(name: str, reason: str, device: int) -> Backend:
    if name == "native":
        return NativeBackend(device)
    if find_spec("cupy") is None:
        raise RuntimeError(
            f"cannot use the GPU: it needs CuPy, since {reason}; install the CuPy package for "
            "your CUDA version, such as cupy-cuda13x"
        )
    return CupyBackend(device)


def backend(device: int) -> Backend:
    """Raises RuntimeError, with the cause, if the device cannot be used."""
    return _open(*_choice(), device)


def describe() -> str:
    """Which backend would be used and why, or why none can be."""
    name, reason = _choice()
    try:
        return f"{backend(0).description}, since {reason}"
    except RuntimeError as error:
        return f"none. The backend would be {name}, since {reason}, but it {error}"
