"""Pictures of frames, surfaces and features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from . import _core
from ._arguments import Frame, Pair, as_frame
from .model import Model
from .parameters import FEATURE_NAMES, FeatureParameters
from .surface import Surface

# Palette images, whose last two greys give way to colours, are a third of the cost of RGB.
_FOUND, _TRUTH = 255, 254
_PALETTE = [*np.repeat(np.arange(_TRUTH), 3).tolist(), 0, 190, 255, 255, 140, 0]
_TITLES = ("Intensity", "LoG", "Shadow", "Depth", "Border-to-border", "Centrality")
_PANEL_PX = 320


def overlay(
    frame: Frame,
    points: NDArray[Any],
    truth: NDArray[Any] | None = None,
    value_range: Pair | None = None,
) -> Image.Image:
    """The frame, with `points` (row, column) in orange over the `truth` in blue."""
    pixels = np.minimum(_core.to_grey(as_frame(frame), value_range), _TRUTH - 1)
    reach = max(1, min(pixels.shape) // 400)
    for marks, colour, radius in ((truth, _TRUTH, reach + 1), (points, _FOUND, reach)):
        if marks is not None:
            square = np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius
            at = (np.round(marks).astype(int)[:, None] + square).clip(
                0, np.subtract(pixels.shape, 1)
            )
            pixels[at[..., 0], at[..., 1]] = colour
    image = Image.fromarray(pixels)
    image.putpalette(_PALETTE)
    return image


def feature_sheet(
    frame: Frame, spacing: Pair, value_range: Pair | None, model: Model, surface: Surface
) -> Image.Image:
    """The frame, its six features on the model's grid, and the probability map, side by side."""
    description = model.description
    parameters = FeatureParameters(**description["parameters"].get("features", {}))
    sampler = _core.FrameSampler(description["pitch_mm"], parameters)
    grey = _core.to_grey(as_frame(frame), value_range)
    *_, rows, _ = sampler.load(grey, spacing)
    image = sampler.image() if rows else grey.astype(np.float32)
    blank = np.zeros(image.shape, np.float32)
    features = list(sampler.features()) if rows else [blank] * len(FEATURE_NAMES)
    panels = {"B-mode": image / 255} | dict(zip(_TITLES, features, strict=True))
    panels["Depth"] = panels["Depth"] / max(panels["Depth"].max(), 1e-6)
    panels["Probability"] = surface.grid_probability if surface.grid.rows else blank

    height, width = (max(1, side * _PANEL_PX // max(image.shape)) for side in image.shape)
    cell = (max(width, 140) + 4, height + 24)
    sheet = Image.new("L", (4 * cell[0], 2 * cell[1]), 255)
    for index, (title, values) in enumerate(panels.items()):
        left, top = index % 4 * cell[0] + 2, index // 4 * cell[1]
        panel = Image.fromarray(np.round(values.clip(0, 1) * 255).astype(np.uint8))
        sheet.paste(panel.resize((width, height), Image.Resampling.BILINEAR), (left, top + 22))
        ImageDraw.Draw(sheet).text((left, top + 3), title, fill=0, font_size=15)
    return sheet
