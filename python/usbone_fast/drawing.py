"""Pictures of frames, surfaces and features."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from . import _core
from ._arguments import Frame, Pair, as_frame
from .geometry import FanField, Grid, as_geometry
from .model import Model
from .parameters import FEATURE_NAMES, FeatureParameters

if TYPE_CHECKING:
    from .surface import Surface

#: Confidence 0, 0.5 and 1. It grows lighter all the way, so the order survives colour blindness.
_CONFIDENCE_STOPS = ((200, 0, 120), (255, 110, 0), (255, 240, 0))
_ORANGE, _BLUE = (255, 140, 0), (0, 190, 255)
_CONFIDENCE_STEPS = 11
_MASK_REACH_MM = 0.5
_TITLES = ("Intensity", "LoG", "Shadow", "Depth", "Border-to-border", "Centrality")
_PANEL_PX = 320


def confidence_colours(confidence: NDArray[Any]) -> NDArray[np.uint8]:
    """(n, 3) RGB: magenta at 0, through orange, to yellow at 1."""
    stops = np.linspace(0, 1, len(_CONFIDENCE_STOPS))
    channels = [np.interp(confidence, stops, levels) for levels in np.transpose(_CONFIDENCE_STOPS)]
    return np.round(np.column_stack(channels)).astype(np.uint8)


# Palette images, whose lightest greys give way to colours, are a third of the cost of RGB.
_COLOURS = np.vstack([_BLUE, _ORANGE, confidence_colours(np.linspace(0, 1, _CONFIDENCE_STEPS))])
_GREYS = 256 - len(_COLOURS)
_TRUTH, _FOUND, _LEAST_CONFIDENT = range(_GREYS, _GREYS + 3)
_PALETTE = [*np.repeat(np.arange(_GREYS), 3).tolist(), *_COLOURS.ravel().tolist()]


def _field_mask(shape: tuple[int, ...], grid: Grid) -> NDArray[np.bool_]:
    inside = np.zeros(shape, np.bool_)
    area = np.s_[grid.top : grid.top + grid.height, grid.left : grid.left + grid.width]
    inside[area] = True
    if isinstance(grid.geometry, FanField):
        from PIL import ImageDraw  # It is slow to import, and most frames do without.

        row, column, inner, outer, first, last = grid.fan
        angles = np.linspace(first, last, 64)
        radii, angles = (
            np.repeat((inner, outer), len(angles)),
            np.concatenate([angles, angles[::-1]]),
        )
        x, y = (
            column + radii * np.sin(angles) / grid.spacing[1],
            row + radii * np.cos(angles) / grid.spacing[0],
        )
        fan = Image.new("L", (shape[1], shape[0]))
        ImageDraw.Draw(fan).polygon(np.column_stack([x, y]).ravel().tolist(), fill=1)
        inside &= np.asarray(fan).view(np.bool_)
    return inside


def mask(surface: "Surface") -> NDArray[np.uint8]:
    """(H, W): 1 within half a millimetre above and below the surface, as in a label, else 0."""
    pixels = np.zeros(surface.shape, np.uint8)
    reach = max(0, round(_MASK_REACH_MM / surface.grid.spacing[0])) if len(surface.points) else 0
    for segment in surface.segments:
        rows, columns = segment[np.argsort(segment[:, 1])].T
        x = np.arange(round(columns[0]), round(columns[-1]) + 1)
        y = (
            np.round(np.interp(x, columns, rows)).astype(int)
            + np.arange(-reach, reach + 1)[:, None]
        )
        pixels[y.clip(0, len(pixels) - 1), x] = 1
    return pixels


def _mark(pixels: NDArray[np.uint8], points: NDArray[Any], colours: Any, radius: int) -> None:
    """A square around each point, in one palette entry or in one for each."""
    square = np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius
    centres = np.round(points).astype(int)[:, None]
    # The centres come last, so that each shows its own colour and not its neighbour's.
    for marks in (centres + square, centres):
        at = marks.clip(0, np.subtract(pixels.shape, 1))
        pixels[at[..., 0], at[..., 1]] = np.reshape(colours, (-1, 1))


def overlay(
    frame: Frame,
    points: NDArray[Any],
    truth: NDArray[Any] | None = None,
    value_range: Pair | None = None,
    grid: Grid | None = None,
    confidence: NDArray[Any] | None = None,
) -> Image.Image:
    """The frame, with `points` (row, column) over the `truth` in blue.

    Points take the colours of their `confidence`, to the nearest tenth, or else orange. With a
    `grid`, what lies outside its field is blacked out, since text there may name a patient.
    """
    pixels = np.minimum(_core.to_grey(as_frame(frame), value_range), _GREYS - 1)
    if grid is not None:
        pixels *= _field_mask(pixels.shape, grid)
    radius = max(1, min(pixels.shape) // 400)
    if truth is not None:
        _mark(pixels, truth, _TRUTH, radius + 1)
    if confidence is None:
        _mark(pixels, points, _FOUND, radius)
    else:
        steps = np.round(np.clip(confidence, 0, 1) * (_CONFIDENCE_STEPS - 1)).astype(int)
        _mark(pixels, points, _LEAST_CONFIDENT + steps, radius)
    image = Image.fromarray(pixels)
    image.putpalette(_PALETTE)
    return image


def feature_sheet(
    frame: Frame, value_range: Pair | None, model: Model, surface: "Surface"
) -> Image.Image:
    """The frame, its six features on the model's grid, and the probability map, side by side."""
    from PIL import ImageDraw

    description = model.description
    parameters = FeatureParameters(**description["parameters"].get("features", {}))
    sampler = _core.FrameSampler(
        description["pitch_mm"], parameters, description.get("max_rows", 0)
    )
    grey = _core.to_grey(as_frame(frame), value_range)
    rows = Grid.of(sampler.load(grey, surface.grid.spacing, as_geometry(surface.geometry))).rows
    image = sampler.image() if rows else np.zeros(grey.shape, np.float32)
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
