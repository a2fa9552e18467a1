"""As much of CuPy as the library uses, on host memory, with kernels run by twin.cpp.

The library's own CuPy backend drives it, so that is tested too.
"""

import ctypes
import hashlib
import os
import subprocess
import threading
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

__version__ = "twin"
int32 = np.int32
_ROOT = Path(__file__).parents[2]
_lock = threading.Lock()
_current = threading.local()
streams_used = []


@cache
def twin():
    headers = ["cuda/*.cuh", "cpp/src/portable/*.hpp", "cpp/include/usbone/geometry.hpp"]
    sources = [Path(__file__).with_name("twin.cpp")]
    sources += [path for pattern in headers for path in sorted(_ROOT.glob(pattern))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    target = _ROOT / f"build/twin-{digest}.so"
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        flags = [
            "-std=c++20",
            "-O2",
            "-shared",
            "-fPIC",
            "-fno-semantic-interposition",
            "-fno-strict-aliasing",
            *(f"-I{_ROOT / folder}" for folder in ("cuda", "cpp/src", "cpp/include")),
        ]
        subprocess.run(
            [os.environ.get("CXX", "c++"), *flags, sources[0], "-o", target],
            check=True,
        )
    library = ctypes.CDLL(str(target))
    library.twin_launch.restype = ctypes.c_char_p
    return library


class ndarray:
    """Like CuPy's, it is no NumPy array and refuses to become one unasked."""

    device = SimpleNamespace(id=0)

    def __init__(self, host):
        self._host = host
        self.shape, self.strides, self.dtype, self.ndim = (
            host.shape,
            host.strides,
            host.dtype,
            host.ndim,
        )
        self.data = SimpleNamespace(ptr=host.ctypes.data)

    def __dlpack_device__(self):
        return 2, 0

    def __array__(self, *arguments, **options):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __len__(self):
        return len(self._host)

    def get(self):
        return self._host.copy()


def _forward(name):
    def method(self, *arguments):
        return ndarray(getattr(self._host, name)(*(getattr(a, "_host", a) for a in arguments)))

    return method


for _name in ("__getitem__", "__matmul__", "__add__", "astype", "reshape", "view", "transpose"):
    setattr(ndarray, _name, _forward(_name))


def asarray(array):
    return ndarray(np.array(array))


def zeros(shape, dtype):
    return ndarray(np.zeros(shape, dtype))


def empty(shape, dtype):
    array = np.empty(shape, dtype)
    array.view(np.uint8)[...] = 0xFF  # NaN, so that reading it shows.
    return ndarray(array)


def from_dlpack(array):
    return array.__dlpack__()


class Memory:
    def __init__(self, size):
        if size > 2**31:
            raise MemoryError
        self._block = np.full(size, 0xFF, np.uint8)
        self.ptr = self._block.ctypes.data


class Stream:
    """Work is done at once, unless it is being captured."""

    def __init__(self, non_blocking=False, ptr=None):
        self.ptr, self.captured = id(self) if ptr is None else ptr, None

    @classmethod
    def from_external(cls, handle):
        return cls(ptr=handle.__cuda_stream__()[1])

    def __enter__(self):
        _current.streams = [*getattr(_current, "streams", []), self]
        return self

    def __exit__(self, *error):
        _current.streams.pop()

    def begin_capture(self):
        self.captured = []

    def end_capture(self):
        work, self.captured = self.captured, None
        return SimpleNamespace(
            launch=lambda stream: [streams_used.append(stream.ptr), *(run() for run in work)]
        )

    def synchronize(self):
        pass

    def wait_event(self, event):
        pass


def _current_stream(device=0):
    return (getattr(_current, "streams", None) or [Stream(ptr=0)])[-1]


def RawModule(code, options):
    def get_function(name):
        def launch(grid, block, arguments, shared_mem):
            assert all(argument.size == 1 for argument in arguments)
            memory, kernel = (argument.tobytes() for argument in arguments)

            def run():
                sizes = (ctypes.c_int * 3)(*grid), *block, shared_mem
                with _lock:
                    fault = twin().twin_launch(
                        name.encode(), *sizes, memory, kernel, ctypes.c_size_t(len(kernel))
                    )
                assert fault is None, (name, fault)

            captured = _current_stream().captured
            return run() if captured is None else captured.append(run)

        assert name.removeprefix("usbone_") in code
        return launch

    return SimpleNamespace(get_function=get_function)


cuda = SimpleNamespace(
    Device=nullcontext,
    Event=lambda disable_timing: SimpleNamespace(record=lambda stream: None),
    Memory=Memory,
    PinnedMemory=Memory,
    Stream=Stream,
    get_current_stream=_current_stream,
    compiler=SimpleNamespace(CompileException=SyntaxError),
    runtime=SimpleNamespace(
        getDeviceProperties=lambda device: {"name": b"the CPU", "major": 9, "minor": 0},
        memcpyDefault=4,
        memcpyAsync=lambda to, source, size, kind, stream: ctypes.memmove(to, source, size),
        memsetAsync=lambda to, value, size, stream: ctypes.memset(to, value, size),
        streamSynchronize=lambda stream: None,
    ),
)
