"""The fallback: CuPy compiles the same kernel sources with NVRTC, and replays the same plans."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from importlib.resources import files
from typing import Any

import numpy as np

from .. import _core
from .protocols import Executor, Resource

OPTIONS = ("--std=c++17", "-DUSBONE_DEFINE_KERNELS")
_LEAST_CAPABILITY = 75
_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation.
_OWN_INCLUDE = r'#include ["<]([\w/]+\.(?:cuh|hpp))[">]'


def source() -> str:
    """All kernels as one text, so that CuPy's cache on disk sees any change in them."""
    folder, seen = files("usbone_fast") / "cuda", set()

    def expand(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = (folder / name).read_text(encoding="utf-8").replace("#pragma once", "")
        return re.sub(_OWN_INCLUDE, lambda match: expand(match[1]), text)

    return expand("kernels.cuh")


def _by_value(contents: bytes) -> Any:
    """CuPy passes a NumPy array of one item to a kernel as a struct."""
    return np.frombuffer(contents, np.dtype([("bytes", np.uint8, len(contents))]))


@contextmanager
def failures_of(cupy: Any, device: int) -> Iterator[None]:
    """Work on a device, and report CuPy's failures as the native backend does its own."""
    try:
        with cupy.cuda.Device(device):
            yield
    except (MemoryError, cupy.cuda.runtime.CUDARuntimeError) as error:
        # Its pools raise the first, and the runtime itself the second.
        is_full = isinstance(error, MemoryError) or error.status == _OUT_OF_MEMORY
        cause = "it has no memory left" if is_full else f"CuPy reports {error}"
        raise RuntimeError(f"cannot use the GPU: {cause}") from error
    except cupy.cuda.compiler.CompileException as error:
        raise RuntimeError(f"cannot use the GPU: the kernels did not compile: {error}") from error


class _Handle:
    def __init__(self, stream: int) -> None:
        self._stream = stream

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._stream


class CupyBackend:
    def __init__(self, device: int) -> None:
        self._device = device
        try:
            import cupy

            self.cupy = cupy
            properties = cupy.cuda.runtime.getDeviceProperties(device)
        except (ImportError, RuntimeError) as error:
            raise RuntimeError(f"cannot use the GPU: CuPy reports {error}") from error
        name = properties["name"].decode()
        if 10 * properties["major"] + properties["minor"] < _LEAST_CAPABILITY:
            raise RuntimeError(
                f"cannot use the GPU: {name} is too old; it needs compute capability 7.5"
            )
        self.description = f"CuPy {cupy.__version__}, on {name}"
        self.stream = lru_cache(64)(self._stream)
        with self.scope():
            module = cupy.RawModule(code=source(), options=OPTIONS)
            self.kernels = {name: module.get_function(name) for name in _core.kernel_names()}

    def scope(self) -> AbstractContextManager[None]:
        return failures_of(self.cupy, self._device)

    @contextmanager
    def current(self, stream: Any) -> Iterator[None]:
        """`with stream:` would not do: it ends by dropping a stream that was set with `use()`."""
        previous = self.cupy.cuda.get_current_stream(self._device)
        stream.use()
        try:
            yield
        finally:
            previous.use()

    def _stream(self, handle: int) -> Any:
        cuda = self.cupy.cuda
        if hasattr(cuda.Stream, "from_external"):  # From CuPy 14.
            return cuda.Stream.from_external(_Handle(handle))
        return cuda.ExternalStream(handle)

    def executor(self, plan: _core.Plan, batch: int) -> Executor:
        with self.scope():
            return _CupyExecutor(self, plan, batch)

    def allocate(self, size: int, pinned: bool) -> Resource:
        # Past CuPy's pools: these blocks outlive many streams, and freeing one waits for its users.
        with self.scope():
            block: Resource = (self.cupy.cuda.PinnedMemory if pinned else self.cupy.cuda.Memory)(
                size
            )
            return block

    def new_stream(self) -> Resource:
        with self.scope():
            stream: Resource = self.cupy.cuda.Stream(non_blocking=True)
            return stream

    def copy(self, to: int, source: int, size: int, stream: int) -> None:
        with self.scope():
            runtime = self.cupy.cuda.runtime
            runtime.memcpyAsync(to, source, size, runtime.memcpyDefault, stream)

    def synchronise(self, stream: int) -> None:
        with self.scope():
            self.cupy.cuda.runtime.streamSynchronize(stream)


class _CupyExecutor:
    """As the native one: a graph after one launch, and an event that orders uses of the arena."""

    def __init__(self, backend: CupyBackend, plan: _core.Plan, batch: int) -> None:
        cuda, size = backend.cupy.cuda, plan.arena_bytes(batch)
        self._backend, self._batch = backend, batch
        self._arena = backend.allocate(size, pinned=False)
        self._arena_argument = _by_value(plan.arena_argument(self._arena.ptr))
        self._done = cuda.Event(disable_timing=True)
        constants = np.frombuffer(plan.constants, np.uint8)
        stream = cuda.Stream(non_blocking=True)
        with backend.current(stream):
            cuda.runtime.memsetAsync(self._arena.ptr, 0, size, stream.ptr)
            backend.copy(self._arena.ptr, constants.ctypes.data, len(constants), stream.ptr)
            stream.synchronize()
            stream.begin_capture()
            try:
                for launch in plan.launches:
                    self._launch(launch)
            finally:
                self._graph = stream.end_capture()

    def _launch(self, launch: _core.Launch) -> None:
        self._backend.kernels[launch.name](
            (launch.blocks, launch.layers, self._batch),
            (launch.threads,),
            (self._arena_argument, _by_value(launch.arguments)),
            shared_mem=launch.shared_bytes,
        )

    def run(self, begin: _core.Launch, stream: int, /) -> None:
        with self._backend.scope():
            queue = self._backend.stream(stream)
            queue.wait_event(self._done)
            with self._backend.current(queue):
                self._launch(begin)
            self._graph.launch(queue)
            self._done.record(queue)
