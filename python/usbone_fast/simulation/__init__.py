"""Simulated B-mode frames, with the exact position of the bone.

Random scatterers and smooth reflectors are blurred by a point-spread function, attenuated,
shadowed by the bone, and log-compressed. docs/methods.md describes the model.
"""

from .frames import Simulation, simulate, sweep
from .phantom import phantom_bone
from .tracked import TrackedSweep, Tracker, tracked_sweep

__all__ = [
    "Simulation",
    "TrackedSweep",
    "Tracker",
    "phantom_bone",
    "simulate",
    "sweep",
    "tracked_sweep",
]
