"""Fine-tuning that keeps a model's old skill, without the data that taught it.

Part of each batch shows simulated bones and tissue, on which the network must go on doing what the
starting model does (Li and Hoiem's learning without forgetting).
"""

from copy import deepcopy
from functools import cache

import numpy as np
import torch
from scipy.ndimage import gaussian_filter, uniform_filter
from torch import Tensor
from torch.nn import functional

from ..job import Job
from .augmentation import VariedBatches, placement, reflectors, scanner, simulated
from .augmentation.picture import Canvas, Maybe, Picture, compose
from .batches import Batch
from .module import GraphModule
from .options import NetworkOptions

_PIXELS, _PEAKS, _LAYERS = 40.0, 1.2, 3.0  # The weights of the loss's parts.
_SCENES = 160
_ANATOMIES = ("limb", "limb", "shaft", "spine", "spine")


def _saturated(canvas: Canvas, picture: Picture) -> Picture:
    """Thick, white echoes on black, as in a phantom in water."""
    image = gaussian_filter(picture.image, canvas.between(0.2, 0.8) / canvas.pitch_mm)
    black, white = np.quantile(image, (canvas.between(0.5, 0.85), canvas.between(0.93, 0.98)))
    return canvas.picture(((image - black) / (white - black + 1e-3)).clip(0, 1), picture.contour)


def _hazy(canvas: Canvas, picture: Picture) -> Picture:
    """Faint echoes and shadows under coarse clutter, as deep in a back."""
    image = gaussian_filter(picture.image, canvas.between(0.3, 0.7) / canvas.pitch_mm)
    around = uniform_filter(image, round(canvas.between(8, 25) / canvas.pitch_mm))
    image = (image + (around - image) * canvas.between(0.2, 0.6)) * canvas.between(1, 1.8)
    return canvas.picture((image * (1 + 0.1 * canvas.noise(0.3, 0.8))).clip(0, 1), picture.contour)


_ALTERATIONS = (
    Maybe(0.1, reflectors.bones),
    Maybe(0.07, reflectors.chest),
    Maybe(0.07, reflectors.gas),
    Maybe(0.1, reflectors.cyst),
    Maybe(0.3, _hazy),
    Maybe(0.15, _saturated),
)


class Rehearsal:
    """Batches that start with simulated windows, and a loss that holds a network still there."""

    def __init__(
        self, job: Job, options: NetworkOptions, frames: VariedBatches, start: GraphModule
    ) -> None:
        self._job, self._options = job, options
        self._frames, self._start = frames, deepcopy(start).eval()
        self._scene = cache(self._simulate)

    def _simulate(self, number: int) -> Picture:
        random, pitch = self._job.random(number, 0, 1), self._options.pitch_mm
        depth, width = random.uniform((40, 40), (75, 60)) / pitch
        canvas = Canvas((int(depth), int(width)), pitch, random)
        if canvas.chance(0.2):
            return simulated.muscle(canvas)
        return simulated.simulated(canvas, [], canvas.pick(_ANATOMIES))

    def _rehearsed(self, canvas: Canvas) -> Picture:
        picture = placement.varied(canvas, self._scene(int(canvas.random.integers(_SCENES))))
        return scanner.vary(canvas, compose(canvas, picture, _ALTERATIONS))

    def count(self, windows: int) -> int:
        """How many of a batch's windows are rehearsed."""
        return min(max(round(self._options.rehearsal * windows), 1), windows - 1)

    def __call__(self, step: int) -> Batch:
        canvases = self._frames.canvases(step)
        count = self.count(len(canvases))
        old, new = map(self._rehearsed, canvases[:count]), canvases[count:]
        return self._frames.batch_of([*old, *map(self._frames.labelled, new)])

    def loss(self, image: Tensor, phase: Tensor, activations: list[Tensor]) -> Tensor:
        """How far the activations on the rehearsed windows are from the starting model's."""
        count = self.count(len(image))
        with torch.no_grad():
            before = self._start.activations(image[:count], phase[:count])
        # The output is nearly empty, so it alone would leave most of the network free to drift.
        drifts = [
            functional.mse_loss(now[:count], then) / then.float().square().mean().clamp(min=1e-6)
            for layer, now, then in zip(self._start.layers, activations, before, strict=True)
            if layer.get("relu")
        ]
        logits, answers = activations[-1][:count].float(), torch.sigmoid(before[-1].float())
        pixels = functional.binary_cross_entropy_with_logits(logits, answers)
        peaks = functional.binary_cross_entropy_with_logits(logits.amax(dim=2), answers.amax(dim=2))
        return _PIXELS * pixels + _PEAKS * peaks + _LAYERS * torch.stack(drifts).mean()
