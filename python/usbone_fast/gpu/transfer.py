"""Frames from the host to a GPU, and their surfaces back."""

import ctypes
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .._arguments import Frame, Settings
from ..surface import Surface
from .arrays import describe
from .protocols import Backend, Resource
from .runner import Job

_ALIGNMENT = 256


class Transfer:
    """A stream with pinned and device memory, which carries one batch at a time.

    Two that take turns let one batch be copied while the other is segmented.
    """

    def __init__(self, device: Backend) -> None:
        self._backend = device
        self._stream = device.new_stream()
        self._blocks: tuple[int, Resource, Resource] | None = None
        self._batch: tuple[Job, tuple[int, int], NDArray[np.float32]] | None = None

    def _reserve(self, size: int) -> tuple[Resource, Resource]:
        if self._blocks is None or self._blocks[0] < size:
            self._blocks = None  # Frees the smaller blocks first.
            host, device = (self._backend.allocate(size, pinned) for pinned in (True, False))
            self._blocks = size, host, device
        return self._blocks[1:]

    def start(self, job: Job, frames: Sequence[Frame], settings: Settings) -> None:
        """Queue frames of one shape and type. They may change once this returns."""
        self.wait()  # For a batch that was abandoned.
        count, like, stream = len(frames), frames[0], self._stream.ptr
        in_bytes, out_bytes = count * like.nbytes, count * job.plan.result_bytes
        split = -(-in_bytes // _ALIGNMENT) * _ALIGNMENT
        host, device = self._reserve(split + out_bytes)
        pinned = memoryview((ctypes.c_uint8 * (split + out_bytes)).from_address(host.ptr))
        stack = np.ndarray((count, *like.shape), like.dtype, pinned)
        np.stack(frames, out=stack)
        words = np.ndarray((count, job.plan.result_bytes // 4), np.float32, pinned, split)
        self._batch = job, (like.shape[0], like.shape[1]), words

        source = describe(device.ptr, stack.shape, stack.strides, like.dtype.name)
        self._backend.copy(device.ptr, host.ptr, in_bytes, stream)
        job.run([source], count, settings, device.ptr + split, stream)
        self._backend.copy(host.ptr + split, device.ptr + split, out_bytes, stream)

    def wait(self) -> None:
        """Until no batch is under way. Its results are dropped."""
        if self._batch is not None:
            self._backend.synchronise(self._stream.ptr)
            self._batch = None

    def finish(self) -> Iterator[Surface]:
        """The batch's surfaces, if there is one. A frame that was refused raises in its turn."""
        if self._batch is not None:
            job, shape, words = self._batch
            self.wait()
            for row in words:
                yield Surface(shape, *job.plan.decode(row))
