"""Pictures of a bone and of points on it, from several sides. Importing this is slow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .plotting import CONFIDENCE, png

if TYPE_CHECKING:
    from .mesh import Doubles, Mesh
    from .registration import Registration

_SIDES = ("From the scanned side", "Turned by 90°", "From behind", "Turned by 270°")
_PIXELS = 420  # Along the longest side.
_SAMPLES_PER_PIXEL = 9
_MAX_SAMPLES = 1_500_000
_MAX_DOTS = 20_000
_MAX_DISTANCE_MM = 4.0  # Also how deep a dot may lie in the bone and still be drawn.
_MARGIN = 0.06


class Dots(NamedTuple):
    """Points, coloured by values from 0 to `top`."""

    points: Doubles
    values: NDArray[Any]
    label: str
    top: float
    colours: Any = CONFIDENCE


def distance_dots(fit: Registration) -> Dots:
    return Dots(fit.points, fit.distances_mm, "Distance to the CT (mm)", _MAX_DISTANCE_MM, "plasma")


def _first_axes(shape: Doubles, scanned: Doubles | None) -> Doubles:
    """Rows: to the right along the shape's length, upwards, and towards the viewer."""
    toward, _, right = np.linalg.eigh(np.cov(shape.T, bias=True))[1].T
    if scanned is not None:
        from scipy.spatial import KDTree

        # The scanned side is the one on which points lie, relative to the bone around them.
        some = scanned[:: len(scanned) // 200 + 1]
        around = KDTree(shape).query(some, len(shape) // 8)[1]
        side = np.mean(some - shape[around].mean(axis=1), axis=0)
        side -= side @ right * right
        if side.any():
            toward = side / np.linalg.norm(side)
    return np.array([right, np.cross(toward, right), toward])


def _draw_bone(
    axes: Axes, points: Doubles, light: Doubles, half: Doubles, pixel_mm: float, dots: Doubles
) -> NDArray[np.bool_]:
    """Shade the nearest sample in each pixel, and return which dots the bone does not hide."""
    width, height = np.ceil(2 * half / pixel_mm).astype(int)

    def pixels(at: Doubles) -> NDArray[np.intp]:
        column, row = ((at[:, :2] + half) / pixel_mm).astype(np.intp).T
        return np.asarray(np.ravel_multi_index((row, column), (height, width), mode="clip"))

    depth, shade = np.full(height * width, -np.inf), np.ones(height * width)
    where = pixels(points)
    np.maximum.at(depth, where, points[:, 2])
    front = points[:, 2] == depth[where]
    shade[where[front]] = 0.35 + 0.53 * light[front]
    right, top = np.array([width, height]) * pixel_mm - half
    extent = -half[0], right, -half[1], top
    axes.imshow(shade.reshape(height, -1), "gray", vmin=0, vmax=1, origin="lower", extent=extent)
    return dots[:, 2] > depth[pixels(dots)] - _MAX_DISTANCE_MM


def figure_of(mesh: Mesh | None = None, dots: Dots | None = None) -> Figure:
    """Four views of a mesh, of dots or of both, each a quarter turn about the long axis."""
    step = len(dots.points) // _MAX_DOTS + 1 if dots else 1
    spots = dots.points[::step] if dots else np.empty((0, 3))
    shape = spots if mesh is None else mesh.surface_samples(2000)[0]
    first = _first_axes(shape, spots if mesh and dots else None)
    local = (spots if mesh is None else mesh.vertices[mesh.faces.ravel()]) @ first.T
    centre = (local.min(axis=0) + local.max(axis=0)) / 2 @ first
    size = np.ptp(local, axis=0)
    half = np.array([size[0], size[1:].max()]) / 2 + _MARGIN * size.max() + 1
    pixel_mm = 2 * half.max() / _PIXELS
    if mesh:
        count = int(min(_SAMPLES_PER_PIXEL * mesh.area_mm2 / pixel_mm**2, _MAX_SAMPLES))
        samples, normals = mesh.surface_samples(count + 1)

    figure = Figure(figsize=(9, 1.3 + 8.6 * half[1] / half.max()), layout="constrained")
    panels = figure.subplots(2, 2)
    right, up, toward = first
    for quarter, axes in enumerate(panels.flat):
        view = np.array([right, up, toward]).T
        at = (spots - centre) @ view
        shown = np.full(len(at), True)
        if mesh:
            light = np.abs(normals @ toward)
            shown = _draw_bone(axes, (samples - centre) @ view, light, half, pixel_mm, at)
        if dots:
            order = np.flatnonzero(shown)[np.argsort(at[shown, 2])]
            style = {"s": 2.5, "linewidths": 0, "cmap": dots.colours, "vmin": 0, "vmax": dots.top}
            axes.scatter(*at[order, :2].T, c=dots.values[::step][order], **style)
        axes.set(xlim=(-half[0], half[0]), ylim=(-half[1], half[1]), aspect=1)
        axes.set_title(_SIDES[quarter] if mesh and dots else f"{90 * quarter}°", fontsize="medium")
        axes.set_axis_off()
        up, toward = -toward, up
    if dots:
        scale = ScalarMappable(Normalize(0, dots.top), dots.colours)
        beyond = "max" if dots.values.max() > dots.top else "neither"
        figure.colorbar(
            scale,
            ax=panels,
            location="bottom",
            label=dots.label,
            extend=beyond,
            shrink=0.5,
            aspect=35,
        )
    return figure


def picture(title: str, *, mesh: Mesh | None = None, dots: Dots | None = None) -> bytes:
    """`figure_of` as a PNG file, for notebooks."""
    figure = figure_of(mesh, dots)
    figure.suptitle(title.strip("<>"), wrap=True)
    return png(figure, dpi=80)
