"""Fine-tuning that keeps a model's old skill, without the data that taught it.

Part of each batch shows simulated bones and tissue, and the target there is what the starting model
answers (Li and Hoiem's learning without forgetting).
"""

from functools import cache

import torch

from ..job import Job
from .augmentation import VariedBatches, placement, scanner, simulated
from .augmentation.picture import Canvas, Picture
from .batches import Batch
from .module import GraphModule
from .options import NetworkOptions

_SCENES = 160
_ANATOMIES = ("limb", "limb", "limb", "shaft", "spine")


class RehearsalBatches:
    """The user's frames, with the `rehearsal` share of the windows given to the starting model."""

    def __init__(
        self, job: Job, options: NetworkOptions, frames: VariedBatches, teacher: GraphModule
    ) -> None:
        self._job, self._options = job, options
        self._frames, self._teacher = frames, teacher.eval()
        self._scene = cache(self._simulate)

    def _simulate(self, number: int) -> Picture:
        random, pitch = self._job.random(number, 0, 1), self._options.pitch_mm
        depth, width = random.uniform((40, 40), (65, 60)) / pitch
        canvas = Canvas((int(depth), int(width)), pitch, random)
        return simulated.simulated(canvas, [], canvas.pick(_ANATOMIES))

    def _rehearsed(self, canvas: Canvas) -> Picture:
        if canvas.chance(0.3):
            return self._frames.painted(canvas)
        picture = placement.varied(canvas, self._scene(int(canvas.random.integers(_SCENES))))
        return scanner.vary(canvas, picture)

    def __call__(self, step: int) -> Batch:
        canvases = self._frames.canvases(step)
        count = min(round(self._options.rehearsal * len(canvases)), len(canvases) - 1)
        pictures = [
            *map(self._rehearsed, canvases[:count]),
            *map(self._frames.labelled, canvases[count:]),
        ]
        batch = self._frames.batch_of(pictures)
        if count:
            device = next(self._teacher.parameters()).device
            image, phase = (torch.from_numpy(part[:count]).to(device) for part in batch[:2])
            with torch.no_grad():
                batch.target[:count] = torch.sigmoid(self._teacher(image, phase)).cpu().numpy()
        return batch
