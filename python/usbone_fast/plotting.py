"""Matplotlib figures of surfaces, for notebooks and reports. Importing this is slow."""

import base64
import io
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ._arguments import Pair
from .drawing import confidence_colours

CONFIDENCE = ListedColormap(confidence_colours(np.linspace(0, 1, 256)) / 255, "confidence")


def draw_surface(
    axes: Axes,
    grey: NDArray[np.uint8],
    points: NDArray[Any],
    confidence: NDArray[Any],
    spacing: Pair,
) -> None:
    """Points over a picture, in its true proportions. The axes count pixels, as the points do."""
    row_mm, column_mm = spacing
    axes.imshow(grey, cmap="gray", vmin=0, vmax=255, aspect=row_mm / column_mm)
    rows, columns = points.T
    dots = axes.scatter(
        columns, rows, c=confidence, s=6, linewidths=0, cmap=CONFIDENCE, vmin=0, vmax=1
    )
    axes.set(xlabel="Column", ylabel="Row")
    axes.figure.colorbar(dots, cax=axes.inset_axes((1.03, 0, 0.03, 1)), label="Confidence")


def png(figure: Figure, dpi: int = 100) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A name may have letters that the font lacks.
        figure.savefig(buffer, format="png", dpi=dpi, bbox_inches="tight")
    return buffer.getvalue()


def data_uri(picture: bytes, kind: str = "png") -> str:
    """A picture as the `src` of an HTML image."""
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
