"""`Segmenter` on the GPU."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any

from .._arguments import Frame, Settings, as_frame, check_frame_shape
from .._parallel import ObjectPool
from ..model import Model
from ..surface import Surface
from .arrays import adopt, as_input, type_name
from .runner import Runner
from .surface import DeviceSurface, host_surface

_DEVICE_BATCH = 64
_HOST_BATCH = 16


class GpuSegmenter:
    def __init__(self, model: Model) -> None:
        self._model = model.native
        self._runners = ObjectPool(Runner)

    def on_device(self, frames: Any, settings: Settings, *, stacked: bool) -> list[DeviceSurface]:
        """Queue a frame, or a stack of them, that is on the GPU."""
        library, array = adopt(frames)
        stack = array if stacked else array[None]
        count, shape = len(stack), tuple(stack.shape[1:3])
        check_frame_shape(tuple(stack.shape[1:]))
        if type_name(stack) == "bool":
            raise TypeError("frame must be an array of real numbers, got type bool")
        if not count:
            return []
        batch = min(_DEVICE_BATCH, 1 << (count - 1).bit_length())
        stream, handle = library.stream()
        runner = self._runners.take()
        try:
            job = runner.job(
                library.device, batch, "segment", *shape, settings.spacing, self._model
            )
            results = library.new((count, job.plan.result_bytes // 4))
            job.run([as_input(library, stack)], count, settings, library.memory(results)[0], handle)
        finally:
            self._runners.put_back(runner)
        return [DeviceSurface(library, stream, job.plan, results, i, shape) for i in range(count)]

    def from_host(self, frames: list[Frame], device: int, settings: Settings) -> list[Surface]:
        """Segment frames of one shape and type, and wait."""
        shape, batch = frames[0].shape[:2], 1 if len(frames) == 1 else _HOST_BATCH
        runner = self._runners.take()
        try:
            job = runner.job(device, batch, "segment", *shape, settings.spacing, self._model)
            return [
                host_surface(job.plan, row, shape) for row in job.run_from_host(frames, settings)
            ]
        finally:
            self._runners.put_back(runner)

    def stream_from_host(
        self, frames: Iterable[Any], device: int, settings: Settings
    ) -> Iterator[Surface]:
        """Frames of one shape and type that follow one another go together."""
        for _, alike in groupby(map(as_frame, frames), lambda frame: (frame.shape, frame.dtype)):
            while batch := list(islice(alike, _HOST_BATCH)):
                yield from self.from_host(batch, device, settings)
