"""A made-up bone, for demonstrations and tests that have no CT."""

import numpy as np

from ..mesh import Mesh

_LENGTH_MM = 90
_SHAFT_MM = 9  # Its radius.
# Knobs and ridges: where along (mm) and around (radians), how long and wide, and how high (mm).
_KNOBS = (
    (72, 0.8, 11, 0.55, 9),
    (77, -0.7, 8, 0.5, 6),
    (70, 3.0, 12, 0.9, 5),
    (42, -0.3, 6, 0.45, 4.5),
    (14, 0.6, 7, 0.6, 5),
    (30, 2.2, 25, 0.3, 3),
)


def phantom_bone() -> Mesh:
    """A closed, knobbly bone, 90 mm long along z, with no symmetry. Its knobs face +x."""
    rings, around = 73, 64
    share = (1 - np.cos(np.linspace(0, np.pi, rings))) / 2  # Closer at the rounded ends.
    z, angle = np.meshgrid(
        _LENGTH_MM * share, 2 * np.pi * np.arange(around) / around, indexing="ij"
    )
    radius = np.full(z.shape, float(_SHAFT_MM))
    for at_z, at_angle, long, wide, high in _KNOBS:
        radius += high * np.exp((np.cos(angle - at_angle) - 1) / wide**2 - ((z - at_z) / long) ** 2)
    radius *= np.sqrt(1 - (2 * share[:, None] - 1) ** 8)
    vertices = np.stack([radius * np.cos(angle), radius * np.sin(angle), z], axis=-1)

    index = np.arange(rings * around).reshape(rings, around)
    index[0], index[-1] = index[0, 0], index[-1, 0]  # Each end's ring is one point.
    beside = np.roll(index, -1, axis=1)
    lower = np.stack([index[:-1], beside[:-1], beside[1:]], axis=-1)[1:]
    upper = np.stack([index[:-1], beside[1:], index[1:]], axis=-1)[:-1]
    return Mesh(vertices.reshape(-1, 3), np.concatenate([lower, upper]).reshape(-1, 3), space="RAS")
