"""A small frame with a known contour, and datasets around it."""

import numpy as np
from PIL import Image

import usbone_fast as ub

SHAPE, SPACING = (120, 150), 0.2
#: (row, column). It is lopsided, so that a flip or a swap of axes shows.
CORNERS = np.array([[60.0, 20], [40, 60], [50, 110]])
CONTOUR = np.interp(np.arange(SHAPE[1]), CORNERS[:, 1], CORNERS[:, 0], np.nan, np.nan).round()
ROWS = np.arange(SHAPE[0])[:, None]
BAND = np.abs(ROWS - CONTOUR) <= 2
SKIN = np.broadcast_to((ROWS >= 5) & (ROWS < 10), SHAPE)
FRAME = np.where(BAND, 220, 30).astype(np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def folders(root, names=("a.png",)):
    """Writes the images, and returns the folder for their labels."""
    for name in names:
        save(root / "images" / name, FRAME)
    (root / "labels").mkdir()
    return root / "labels"


def contours(root, **options):
    """By name."""
    dataset = ub.Dataset.open(root, SPACING, **options)
    return {example.name: example.load()[1].contour for example in dataset}


def mask_contour(mask):
    """The centre of the topmost run in each column, or NaN, straight from the definition."""
    contour = np.full(mask.shape[1], np.nan)
    for column in np.flatnonzero(mask.any(axis=0)):
        rows = np.flatnonzero(mask[:, column])
        contour[column] = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)[0].mean()
    return contour


def assert_bone(contour, shift=0, tolerance=0.5):
    np.testing.assert_allclose(contour, CONTOUR + shift, atol=tolerance + 1e-6)
