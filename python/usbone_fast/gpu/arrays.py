"""Arrays on the GPU. Results are made by the input's own library, on its current stream, so that
its allocator and its ordering of work hold for them too."""

import sys
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

#: (address, type, channels, frame stride, row stride, column stride, channel stride).
Input: TypeAlias = tuple[int, int, int, int, int, int, int]

NO_INPUT: Input = (0, 0, 1, 0, 0, 0, 0)
TYPES = {"uint8": 0, "bool": 0, "uint16": 1, "int16": 2, "float32": 3, "float64": 4}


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
        try:
            with self.library.cuda.Device(self.device):
                return (self.library.zeros if zeros else self.library.empty)(shape, dtype)
        except MemoryError as error:
            raise RuntimeError("cannot use the GPU: it has no memory left") from error

    def convert(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.ascontiguousarray(array.get())

    def from_host(self, array: NDArray[Any]) -> Any:
        with self.library.cuda.Device(self.device):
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

    def convert(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(self.library, dtype))

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.ascontiguousarray(array.cpu().numpy())

    def from_host(self, array: NDArray[Any]) -> Any:
        return self.library.tensor(array, device=self._place)


Library: TypeAlias = Cupy | Torch


def type_name(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def adopt(array: Any) -> tuple[Library, Any]:
    """An array's library, and the array in a type that kernels read; the same one if it can be.

    Arrays of any other library are taken over through DLPack, which orders the streams.
    """
    library: Library
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        library, array = Torch(array), array.detach()
    elif "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        library = Cupy(array)
    elif name := next((name for name in ("cupy", "torch") if find_spec(name)), None):
        return adopt(__import__(name).from_dlpack(array))
    else:
        raise RuntimeError("cannot use the GPU: results for an array on it need CuPy or PyTorch")
    kind = type_name(array)
    if "complex" in kind:
        raise TypeError(f"expected an array of real numbers, got type {kind}")
    return library, array if kind in TYPES else library.convert(array, "float32")


def describe(address: int, shape: tuple[int, ...], strides: tuple[int, ...], kind: str) -> Input:
    """A stack of frames: (frames, rows, columns), or (frames, rows, columns, channels)."""
    channels, channel_stride = (shape[3], strides[3]) if len(shape) == 4 else (1, 0)
    return address, TYPES[kind], channels, strides[0], strides[1], strides[2], channel_stride


def as_input(library: Library, stack: Any) -> Input:
    address, strides = library.memory(stack)
    return describe(address, tuple(stack.shape), strides, type_name(stack))
