"""Arrays on the GPU. Results are made by the input's own library, on its current stream, so that
its allocator and its ordering of work hold for them too."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .backends import backend
from .cupy_backend import failures_of

_NAMES = ("uint8", "uint16", "int16", "float32", "float64")
TYPES = {name: getattr(_core.PixelType, name) for name in _NAMES} | {"bool": _core.PixelType.uint8}

#: Other libraries' arrays that queued work may still read, each with a test of whether it is done.
_borrowed: deque[tuple[Callable[[], bool], list[Any]]] = deque()


class Cupy:
    """The array library, as far as it is needed, for one array's device."""

    def __init__(self, array: Any) -> None:
        self.library = sys.modules["cupy"]
        self.device: int = array.device.id

    def stream(self) -> tuple[Any, int]:
        stream = self.library.cuda.get_current_stream(self.device)
        return stream, stream.ptr

    def memory(self, array: Any) -> tuple[int, tuple[int, ...]]:
        """The address, and the strides in bytes."""
        return array.data.ptr, array.strides

    def new(self, shape: tuple[int, ...], dtype: str = "float32", zeros: bool = False) -> Any:
        with failures_of(self.library, self.device):
            return (self.library.zeros if zeros else self.library.empty)(shape, dtype)

    def stack(self, arrays: Sequence[Any]) -> Any:
        with failures_of(self.library, self.device):
            return self.library.stack(arrays)

    def convert(self, array: Any, dtype: str) -> Any:
        with failures_of(self.library, self.device):
            return array.astype(dtype)

    def mark(self) -> Callable[[], bool]:
        """A test of whether all that is now queued on the current stream is done."""
        with failures_of(self.library, self.device):
            event = self.stream()[0].record()
        return lambda: bool(event.done)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.ascontiguousarray(array.get())

    def from_host(self, array: NDArray[Any]) -> Any:
        with failures_of(self.library, self.device):
            return self.library.asarray(array)


class Torch:
    def __init__(self, array: Any) -> None:
        self.library = sys.modules["torch"]
        self._place = array.device
        self.device: int = array.device.index or 0

    def stream(self) -> tuple[Any, int]:
        stream = self.library.cuda.current_stream(self._place)
        return stream, stream.cuda_stream

    def memory(self, array: Any) -> tuple[int, tuple[int, ...]]:
        return array.data_ptr(), tuple(step * array.element_size() for step in array.stride())

    def new(self, shape: tuple[int, ...], dtype: str = "float32", zeros: bool = False) -> Any:
        make = self.library.zeros if zeros else self.library.empty
        return make(shape, dtype=getattr(self.library, dtype), device=self._place)

    def stack(self, arrays: Sequence[Any]) -> Any:
        return self.library.stack(arrays)

    def convert(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(self.library, dtype))

    def mark(self) -> Callable[[], bool]:
        event = self.stream()[0].record_event()
        return lambda: bool(event.query())

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.ascontiguousarray(array.cpu().numpy())

    def from_host(self, array: NDArray[Any]) -> Any:
        return self.library.tensor(array, device=self._place)


Library: TypeAlias = Cupy | Torch


def type_name(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def _own_library(array: Any) -> Library | None:
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        return Torch(array)
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        return Cupy(array)
    return None


def _wrap(array: Any) -> tuple[Library, Any]:
    """Another library's array as CuPy's or PyTorch's, after the work that is queued on it."""
    name = next(
        (name for name in ("cupy", "torch") if name in sys.modules or find_spec(name)), None
    )
    if name is None:
        raise RuntimeError("cannot use the GPU: results for an array on it need CuPy or PyTorch")
    module, kind = __import__(name), Cupy if name == "cupy" else Torch
    if hasattr(array, "__dlpack_device__"):
        wrapped = module.from_dlpack(array)  # This orders the streams.
        return kind(wrapped), wrapped
    # Without a device PyTorch would copy it to the host, and it does not heed the stream.
    wrapped = module.asarray(array) if name == "cupy" else module.as_tensor(array, device="cuda")
    library = kind(wrapped)
    if stream := array.__cuda_array_interface__.get("stream"):
        backend(library.device).synchronise(stream)
    return library, wrapped


def _readable(library: Library, array: Any) -> Any:
    """In a type that kernels read; the same array if it can be."""
    kind = type_name(array)
    if "complex" in kind:
        raise TypeError(f"expected an array of real numbers, got type {kind}")
    array = array.detach() if isinstance(library, Torch) else array
    return array if kind in TYPES else library.convert(array, "float32")


def release_borrowed() -> None:
    """Let go of the arrays whose work is done. Any number of threads may call it."""
    with suppress(IndexError):
        for _ in range(len(_borrowed)):
            is_done, arrays = _borrowed.popleft()
            if not is_done():
                _borrowed.append((is_done, arrays))


@contextmanager
def adopted(arrays: Sequence[Any]) -> Iterator[tuple[Library, list[Any]]]:
    """The arrays' library, and the arrays as kernels read them, for work that is queued within.

    CuPy and PyTorch reuse memory in the order of their stream. Another library knows nothing of
    that stream, so its arrays are held until the work is done.
    """
    release_borrowed()
    pairs = [(own, array) if (own := _own_library(array)) else _wrap(array) for array in arrays]
    library = pairs[0][0]
    if any((type(other), other.device) != (type(library), library.device) for other, _ in pairs):
        raise ValueError("the arrays must be of one library and on one device")
    try:
        yield library, [_readable(library, array) for _, array in pairs]
    finally:
        if not all(map(_own_library, arrays)):
            _borrowed.append((library.mark(), [array for _, array in pairs]))


def describe(
    address: int, shape: tuple[int, ...], strides: tuple[int, ...], kind: str
) -> _core.Input:
    """A stack of frames: (frames, rows, columns), or (frames, rows, columns, channels)."""
    has_channels = len(shape) == 4
    return _core.Input(
        address=address,
        type=TYPES[kind],
        channels=shape[3] if has_channels else 1,
        frame_stride=strides[0],
        row_stride=strides[1],
        column_stride=strides[2],
        channel_stride=strides[3] if has_channels else 0,
    )


def as_input(library: Library, stack: Any) -> _core.Input:
    address, strides = library.memory(stack)
    return describe(address, tuple(stack.shape), strides, type_name(stack))
