"""As much of CuPy as the library uses, on host memory, with kernels run by twin.cpp.

The library's own CuPy backend drives it, so that is tested too.
"""

import ctypes
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

from . import streams
from .library import twin
from .streams import Event, Stream, by_handle, get_current_stream, streams_used  # noqa: F401

__version__ = "twin"
int32 = np.int32


class ndarray:
    """Like CuPy's, it is no NumPy array and refuses to become one unasked."""

    device = SimpleNamespace(id=0)

    def __init__(self, host, lender=None):
        self._host, self._lender = host, lender
        self.shape, self.strides, self.dtype, self.ndim = (
            host.shape,
            host.strides,
            host.dtype,
            host.ndim,
        )
        self.data = SimpleNamespace(ptr=host.ctypes.data)

    def __dlpack_device__(self):
        return 2, 0

    @property
    def __cuda_array_interface__(self):
        return self._host.__array_interface__ | {"stream": get_current_stream().ptr or None}

    def __array__(self, *arguments, **options):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __len__(self):
        return len(self._host)

    def get(self):
        get_current_stream().synchronize()
        return self._host.copy()

    def __del__(self):
        # A pool hands its own memory on in the order of the stream. Borrowed memory goes at once.
        if self._lender is None:
            get_current_stream().submit(lambda host=self._host: None)


def _view(name):
    def method(self, *arguments):
        return ndarray(getattr(self._host, name)(*arguments), self._lender)

    return method


def _computed(name):
    def method(self, *arguments):
        hosts = [getattr(argument, "_host", argument) for argument in arguments]
        return ndarray(getattr(self.get(), name)(*hosts))

    return method


for _name in ("__getitem__", "reshape", "view", "transpose"):
    setattr(ndarray, _name, _view(_name))
for _name in ("__matmul__", "__add__", "astype"):
    setattr(ndarray, _name, _computed(_name))


def asarray(array):
    if interface := getattr(array, "__cuda_array_interface__", None):
        host = np.asarray(SimpleNamespace(__array_interface__=interface))
        return ndarray(host, lender=array)
    return ndarray(np.array(array))


def from_dlpack(array):
    return ndarray(array.__dlpack__()._host, lender=array)


def stack(arrays):
    return ndarray(np.stack([array.get() for array in arrays]))


def zeros(shape, dtype):
    return ndarray(np.zeros(shape, dtype))


def empty(shape, dtype):
    array = np.empty(shape, dtype)
    array.view(np.uint8)[...] = 0xFF  # NaN, so that reading it shows.
    return ndarray(array)


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUDA error {status}")
        self.status = status


class Memory:
    """Straight from the runtime, past CuPy's pools and their MemoryError."""

    def __init__(self, size):
        if size > 2**31:
            raise CUDARuntimeError(2)
        self._block = np.full(size, 0xFF, np.uint8)
        self.ptr = self._block.ctypes.data

    def __del__(self):
        streams.synchronise_device()  # As cudaFree does.


def RawModule(code, options):
    def get_function(name):
        def launch(grid, block, arguments, shared_mem):
            assert all(argument.size == 1 for argument in arguments)
            memory, kernel = (argument.tobytes() for argument in arguments)

            def run():
                sizes = (ctypes.c_int * 3)(*grid), *block, shared_mem
                with streams.lock:
                    fault = twin().twin_launch(
                        name.encode(), *sizes, memory, kernel, ctypes.c_size_t(len(kernel))
                    )
                assert fault is None, (name, fault)

            get_current_stream().submit(run)

        assert name.removeprefix("usbone_") in code
        return launch

    return SimpleNamespace(get_function=get_function)


def _copy(to, source, size, kind, stream):
    by_handle(stream).submit(lambda: ctypes.memmove(to, source, size))


def _fill(to, value, size, stream):
    by_handle(stream).submit(lambda: ctypes.memset(to, value, size))


cuda = SimpleNamespace(
    Device=nullcontext,
    Event=Event,
    Memory=Memory,
    PinnedMemory=Memory,
    Stream=Stream,
    get_current_stream=get_current_stream,
    compiler=SimpleNamespace(CompileException=SyntaxError),
    runtime=SimpleNamespace(
        getDeviceProperties=lambda device: {"name": b"the CPU", "major": 9, "minor": 0},
        memcpyDefault=4,
        memcpyAsync=_copy,
        memsetAsync=_fill,
        streamSynchronize=lambda stream: by_handle(stream).synchronize(),
        CUDARuntimeError=CUDARuntimeError,
    ),
)
