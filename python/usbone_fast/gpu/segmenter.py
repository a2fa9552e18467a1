"""`Segmenter` on the GPU."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from .._arguments import Frame, Settings, as_frame, check_frame_shape
from .._parallel import ObjectPool
from ..model import Model
from ..surface import Surface
from .arrays import Library, adopted, as_input, type_name
from .backends import backend
from .runner import Job, Runner
from .surface import DeviceSurface
from .transfer import Transfer

_DEVICE_BATCH = 64
_HOST_BATCH = 16


def _batches(frames: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Frames of one kind, place, shape and type that follow one another go together."""

    def likeness(frame: Any) -> tuple[Any, ...]:
        return type(frame), *(getattr(frame, name, None) for name in ("device", "shape", "dtype"))

    batch: list[Any] = []
    try:
        for frame in frames:
            if batch and likeness(frame) != likeness(batch[0]):
                yield batch
                batch = []
            batch.append(frame)
            if len(batch) == size:
                yield batch
                batch = []
    except Exception:
        yield from filter(None, [batch])  # The frames before a failure keep their results.
        raise
    yield from filter(None, [batch])


class _Workspace:
    """What one thread needs."""

    def __init__(self) -> None:
        self.runner = Runner()
        self.transfers = cache(lambda device: (Transfer(device), Transfer(device)))


class GpuSegmenter:
    def __init__(self, model: Model) -> None:
        self._model = model.native
        self._workspaces = ObjectPool(_Workspace)

    def _job(
        self, runner: Runner, device: int, batch: int, shape: Sequence[int], settings: Settings
    ) -> Job:
        return runner.job(device, batch, "segment", *shape[:2], settings.spacing, self._model)

    def _queue(self, library: Library, stack: Any, settings: Settings) -> list[DeviceSurface]:
        count, shape = len(stack), tuple(stack.shape[1:3])
        check_frame_shape(tuple(stack.shape[1:]))
        if type_name(stack) == "bool":
            raise TypeError("frame must be an array of real numbers, got type bool")
        if not count:
            return []
        batch = min(_DEVICE_BATCH, 1 << (count - 1).bit_length())
        stream, handle = library.stream()
        with self._workspaces.lend() as workspace:
            job = self._job(workspace.runner, library.device, batch, shape, settings)
            results = library.new((count, job.plan.result_bytes // 4))
            job.run([as_input(library, stack)], count, settings, library.memory(results)[0], handle)
        return [DeviceSurface(library, stream, job.plan, results, i, shape) for i in range(count)]

    def on_stack(self, stack: Any, settings: Settings) -> list[DeviceSurface]:
        """Queue the frames of one array on the GPU."""
        with adopted([stack]) as (library, (array,)):
            return self._queue(library, array, settings)

    def on_frames(self, frames: Sequence[Any], settings: Settings) -> list[DeviceSurface]:
        """Queue like frames that are on the GPU. Several are first copied to one array there."""
        with adopted(frames) as (library, arrays):
            stack = library.stack(arrays) if len(arrays) > 1 else arrays[0][None]
            return self._queue(library, stack, settings)

    def on_list(self, frames: Sequence[Any], settings: Settings) -> Iterator[DeviceSurface]:
        """Queue any frames that are on the GPU, a batch at a time."""
        for batch in _batches(frames, _DEVICE_BATCH):
            yield from self.on_frames(batch, settings)

    def from_host(
        self, frames: Iterable[Any], device: int, settings: Settings
    ) -> Iterator[Surface]:
        """While one batch is segmented, the next is read and copied."""
        with self._workspaces.lend() as workspace:
            running, idle = workspace.transfers(backend(device))

            def start(transfer: Transfer, batch: list[Frame]) -> None:
                size = 1 if len(batch) == 1 else _HOST_BATCH
                job = self._job(workspace.runner, device, size, batch[0].shape, settings)
                transfer.start(job, batch, settings)

            batches = _batches(map(as_frame, frames), _HOST_BATCH)
            try:
                while True:
                    try:
                        batch = next(batches, None)
                        if batch is not None:
                            start(idle, batch)
                    except Exception:
                        yield from running.finish()  # The results before a failure come first.
                        raise
                    yield from running.finish()
                    if batch is None:
                        return
                    running, idle = idle, running
            finally:
                running.wait()
                idle.wait()
