"""Plans and their executors, kept while they are in use."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arguments import Frame, Settings
from .arrays import NO_INPUT, Input, describe
from .backends import Backend, Memory, backend

_KEPT_PLANS = 8
_KEPT_BYTES = 2**30
_BATCH_BYTES = 2**29
_PER_THREAD_STREAM = 2  # cudaStreamPerThread.


def _host_view(memory: Memory, size: int) -> NDArray[np.uint8]:
    return np.frombuffer(memoryview((ctypes.c_uint8 * size).from_address(memory.ptr)), np.uint8)


class Job:
    """A plan on a device, for up to `batch` frames at a time."""

    def __init__(self, device: Backend, plan: _core.Plan, frames: int) -> None:
        self.plan = plan
        self.batch = max(1, min(frames, _BATCH_BYTES // plan.frame_bytes))
        self._backend = device
        self._executor = device.executor(plan, self.batch)
        self._staging: tuple[int, Memory, Memory] | None = None

    def run(
        self,
        inputs: Sequence[Input],
        frames: int,
        settings: Settings | None,
        result: int,
        stream: int,
    ) -> None:
        """Queue the work for any number of frames, whose results follow one another."""
        first, second = [*inputs, NO_INPUT][:2]
        options = settings[1:] if settings else (None, None)
        for start in range(0, frames, self.batch):
            part = (first[0] + start * first[3], *first[1:])
            count, target = min(self.batch, frames - start), result + start * self.plan.result_bytes
            self._executor.run(self.plan.begin(part, second, count, *options, target), stream)

    def run_from_host(self, frames: Sequence[Frame], settings: Settings) -> NDArray[np.float32]:
        """Each frame's result as a row, through pinned memory that the next call reuses."""
        count, like = len(frames), frames[0]
        in_bytes, out_bytes = count * like.nbytes, count * self.plan.result_bytes
        split = -(-in_bytes // 256) * 256
        if self._staging is None or self._staging[0] < split + out_bytes:
            self._staging = None  # Frees the smaller blocks first.
            size = split + out_bytes
            self._staging = (
                size,
                self._backend.allocate(size, True),
                self._backend.allocate(size, False),
            )
        size, host, device = self._staging
        memory = _host_view(host, size)
        stack = np.stack(frames, out=memory[:in_bytes].view(like.dtype).reshape(count, *like.shape))
        source = describe(device.ptr, stack.shape, stack.strides, like.dtype.name)
        try:
            self._backend.copy(device.ptr, host.ptr, in_bytes, _PER_THREAD_STREAM)
            self.run([source], count, settings, device.ptr + split, _PER_THREAD_STREAM)
            self._backend.copy(host.ptr + split, device.ptr + split, out_bytes, _PER_THREAD_STREAM)
        finally:
            self._backend.synchronise(_PER_THREAD_STREAM)
        return memory[split : split + out_bytes].view(np.float32).reshape(count, -1)


class Runner:
    """The jobs that one thread used last."""

    def __init__(self) -> None:
        self._jobs: dict[object, Job] = {}

    def job(self, device: int, frames: int, name: str, *arguments: Any) -> Job:
        """For the plan `_core.Plan.<name>(*arguments)`, and batches of up to `frames`."""
        chosen = backend(device)
        key = chosen, frames, name, arguments
        job = self._jobs.pop(key, None)
        if job is None:
            plan = getattr(_core.Plan, name)(*arguments)
            while self._jobs and (len(self._jobs) >= _KEPT_PLANS or self._bytes() > _KEPT_BYTES):
                del self._jobs[next(iter(self._jobs))]
            job = Job(chosen, plan, frames)
        self._jobs[key] = job
        return job

    def _bytes(self) -> int:
        return sum(job.plan.arena_bytes(job.batch) for job in self._jobs.values())
