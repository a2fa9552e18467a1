"""What can be chosen about a network and its training; docs/training.md explains each."""

import math
from typing import NamedTuple

from ...parameters import PhaseParameters, Tracing
from ..options import require_between


class NetworkOptions(NamedTuple):
    """The defaults are those of the bundled `fusion`."""

    pitch_mm: float = 0.2
    max_rows: int = 0
    block: int = 2
    widths: tuple[int, ...] = (16, 32, 48, 64, 80, 96)
    phase_widths: tuple[int, ...] = (8, 8, 16)
    inputs: tuple[str, ...] = ("image",)
    convs: int = 2
    skips: bool = True
    steps: int = 20_000
    batch: int = 8
    window_px: int = 224
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    anneal: bool = True
    optimiser: str = "adamw"
    dice: float = 1.0
    scanline_loss: float = 0.0
    augment: str = "full"
    shares: tuple[float, ...] = ()
    extra_zoom: tuple[float, ...] = (1.0, 1.0)
    bone_free: float = 0.08
    rehearsal: float = 0.0
    band_mm: float = 1.0
    precision: str = "int8"
    gates: bool = False
    device: str = "auto"
    phase: PhaseParameters = PhaseParameters()
    tracing: Tracing = Tracing(no_bone_cost=0.75, switch_cost=1.5, step_cost=0.01, max_step=8)


#: Alsinan et al.'s network and protocol, as far as they are known.
PAPER = NetworkOptions(
    block=1,
    widths=(16, 32, 64, 128, 256),
    phase_widths=(16, 32, 64, 128, 256),
    convs=1,
    skips=False,
    window_px=256,
    learning_rate=2e-4,
    weight_decay=0.0,
    anneal=False,
    dice=0.0,
    augment="rotation",
    bone_free=0.0,
    tracing=Tracing(max_step=8, refine_mm=0.0, localisation="centre"),
)

#: That of the bundled `unet`, for scanners and anatomy that the labels do not show.
WORLD = NetworkOptions(
    pitch_mm=0.3,
    max_rows=320,
    widths=(16, 48, 64, 96, 128),
    steps=56_000,
    window_px=160,
    learning_rate=2.5e-3,
    weight_decay=0.08,
    optimiser="muon",
    scanline_loss=0.3,
    augment="world",
    band_mm=1.5,
    gates=True,
    tracing=Tracing(
        no_bone_cost=0.8,
        switch_cost=2.0,
        step_cost=0.01,
        max_step=8,
        refine_mm=1.8,
        min_probability=0.35,
        min_peak=0.7,
    ),
)

#: What a trained model fixes.
ARCHITECTURE = frozenset({"block", "widths", "phase_widths", "inputs", "convs", "skips"})
#: What changes when training starts from a trained model.
FINE_TUNING = {
    "steps": 180,
    "learning_rate": 4e-4,
    "weight_decay": 0.0,
    "window_px": 160,
    "augment": "world",
    "bone_free": 0.04,
    "rehearsal": 0.5,
}


def check(options: NetworkOptions) -> None:
    """The checks that loading a model does not make."""
    require_between(options, "block", 1, 2)
    require_between(options, "convs", 1, 4)
    require_between(options, "steps", 1, 10**8)
    require_between(options, "batch", 1, 1024)
    require_between(options, "window_px", 32, 1024)
    require_between(options, "learning_rate", 1e-9, 1)
    require_between(options, "weight_decay", 0, 10)
    require_between(options, "dice", 0, 100)
    require_between(options, "scanline_loss", 0, 100)
    require_between(options, "bone_free", 0, 0.9)
    require_between(options, "rehearsal", 0, 0.9)
    if options.rehearsal and options.augment != "world":
        raise ValueError("rehearsal needs augment=world; set rehearsal=0 to do without it")
    if not all(0 < share < math.inf for share in options.shares):
        raise ValueError(f"shares must be positive numbers, got {options.shares}")
    require_between(options, "band_mm", 0.1, 10)
    for name in ("widths", "phase_widths"):
        widths = getattr(options, name)
        if not 1 <= len(widths) <= 8 or not all(1 <= width <= 512 for width in widths):
            raise ValueError(f"{name} must be 1 to 8 numbers between 1 and 512, got {widths}")
    if len(options.extra_zoom) != 2 or not all(0.25 <= zoom <= 4 for zoom in options.extra_zoom):
        raise ValueError(f"extra_zoom must be two numbers from 0.25 to 4, got {options.extra_zoom}")
    if options.inputs not in (("image",), ("phase",), ("image", "phase")):
        raise ValueError(f"inputs must be image, phase or image,phase; got {options.inputs}")
    if options.augment not in ("world", "full", "rotation", "none"):
        raise ValueError(f"augment must be world, full, rotation or none, got {options.augment!r}")
    if options.optimiser not in ("adamw", "muon"):
        raise ValueError(f"optimiser must be adamw or muon, got {options.optimiser!r}")
