"""The frames that the contestants are given. `python frames.py FILE` writes those of the soak."""

import csv
import sys
from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np
from racing import DATA, SIZES, real_data

import usbone_fast as ub
from usbone_fast import kernels
from usbone_fast.geometry import Grid

#: Sets of frames as their scanners made them, and two that need no data.
SCANS = ("limbs", "fibula", "spine", "ribs", "soft-tissue", "simulated-line", "simulated-fan")


@cache
def _fields(count=4):
    """Of a scanner that nothing was trained or tuned on, or else simulated."""
    if not (DATA / "cadavers").exists():
        return [ub.simulate(1000 + seed).frame for seed in range(count)]
    frames = ub.io.read(DATA / "cadavers").frames
    found = [(f, ub.Segmenter()(f, 0.054).grid) for f in frames[:: len(frames) // count][:count]]
    return [f[g.top : g.top + g.height, g.left : g.left + g.width] for f, g in found]


class Setting:
    """Frames resized to one of `SIZES`, and how they are to be run."""

    def __init__(self, size, threads, scratch):
        shape = tuple(map(int, size.split("x")))
        self.frames = [cv2.resize(f, shape, interpolation=cv2.INTER_AREA) for f in _fields()]
        self.floats = [frame.astype(np.float32) for frame in self.frames]
        self.spacing, self.threads, self.scratch = SIZES[size], threads, scratch

    @cached_property
    def features(self):
        return [kernels.features(frame, self.spacing) for frame in self.floats]


class Scan(NamedTuple):
    frames: list
    spacing: float
    grid: Grid  #: What we find in one of them, and the peer is told.


def _candidates(name, count=48):
    if name == "simulated-line":
        return [(ub.simulate(1000 + seed).frame, 0.1) for seed in range(2)]
    if name == "simulated-fan":
        fan = ub.FanField((-170.0, 220.0), (40.0, 98.0), (-26.0, 26.0))
        return [(ub.simulate(s, shape=(340, 440), spacing=0.2, fan=fan).frame, 0.2) for s in (0, 1)]
    folder = real_data(name)
    rows = list(csv.DictReader((folder / "test.csv").read_text().splitlines()))
    return [
        (cv2.imread(folder / row["image"], cv2.IMREAD_GRAYSCALE), float(row["spacing_mm"]))
        for row in rows[:: max(len(rows) // count, 1)]
    ]


@cache
def scan(name, most=16):
    """Frames from all over a set. They share a grid within 3%, since the peer's is compiled in."""
    segmenter = ub.Segmenter(threads=1)
    found = [(frame, step, segmenter(frame, step).grid) for frame, step in _candidates(name)]

    def like(frame, spacing, grid):
        frames = [
            other
            for other, step, own in found
            if (other.shape, step, type(own.geometry))
            == (frame.shape, spacing, type(grid.geometry))
            and np.allclose((own.rows, own.columns), (grid.rows, grid.columns), rtol=0.03)
        ]
        return Scan(frames, spacing, grid)

    best = max((like(*item) for item in found), key=lambda group: len(group.frames))
    return best._replace(frames=best.frames[:: -(-len(best.frames) // most)])


if __name__ == "__main__":
    np.array([cv2.resize(field, (512, 512)) for field in _fields(40)]).tofile(sys.argv[1])
