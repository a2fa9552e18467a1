"""Plans and their executors, kept while they are in use."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._arguments import Settings
from .backends import backend
from .protocols import Backend

_KEPT_BYTES = 2**30
_BATCH_BYTES = 2**29


class Job:
    """A plan on a device, for up to `batch` frames at a time."""

    def __init__(self, device: Backend, plan: _core.Plan, batch: int) -> None:
        self.plan, self._batch = plan, batch
        self._executor = device.executor(plan, batch)

    def run(
        self,
        inputs: Sequence[_core.Input],
        frames: int,
        settings: Settings | None,
        result: int,
        stream: int,
    ) -> None:
        """Queue the work for any number of frames, whose results follow one another."""
        options = (settings.value_range, settings.geometry) if settings else (None, None)
        for start in range(0, frames, self._batch):
            parts = [stack.skip(start) for stack in inputs]
            count = min(self._batch, frames - start)
            target = result + start * self.plan.result_bytes
            self._executor.run(self.plan.begin(parts, count, *options, target), stream)


class Runner:
    """The jobs that one thread used last."""

    def __init__(self) -> None:
        self._jobs: _core.PlanCache[Job] = _core.PlanCache(max_bytes=_KEPT_BYTES)

    def job(self, device: int, frames: int, name: str, *arguments: Any) -> Job:
        """For the plan `_core.Plan.<name>(*arguments)`, and batches of up to `frames`."""
        chosen = backend(device)
        key = chosen, frames, name, arguments
        if job := self._jobs.find(key):
            return job
        plan = getattr(_core.Plan, name)(*arguments)
        batch = max(1, min(frames, _BATCH_BYTES // plan.frame_bytes))
        return self._jobs.add(key, plan.arena_bytes(batch), lambda: Job(chosen, plan, batch))
