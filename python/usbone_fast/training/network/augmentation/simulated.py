"""Whole scenes from the simulator, seen through a probe of any frequency."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....simulation import imaging
from ....simulation.bones import ANATOMIES
from ....simulation.section import Section
from ....simulation.tissue import soft_tissue
from .picture import Canvas, Picture, ramp, warp
from .placement import spread_with_depth
from .tissue import fading, tissue


def _decoys(
    canvas: Canvas, section: Section, strength: NDArray[Any], echo_mm: float
) -> NDArray[Any]:
    """Bright things that cast no shadow: fascia, ligaments and the walls of vessels."""
    for _ in range(canvas.random.integers(3)):
        sheet = canvas.depth * canvas.between(0.05, 0.9) + section.wave(canvas.between(0, 3), 45)
        sheet = sheet + canvas.between(-0.3, 0.3) * (section.x - canvas.width / 2)
        reach = canvas.factor(4, 80) - np.abs(section.x - canvas.width * canvas.between(0, 1))
        bright = canvas.between(2, 9) * ramp(reach, 4) * np.exp(section.wave(0.25, 12))
        strength = strength + bright * section.reflector(
            sheet, echo_mm * canvas.between(0.5, 1.1), 3
        )
    if canvas.chance(0.25):
        radius, stretch = (
            canvas.between(1.5, 7),
            canvas.factor(1, 1.6 if canvas.chance(0.7) else 30),
        )
        y = section.y - canvas.depth * canvas.between(0.15, 0.75)
        x = (section.x - canvas.width * canvas.between(0.1, 0.9)) / stretch
        distance = np.hypot(y, x) + 1e-6
        wall = np.exp(-0.5 * ((distance - radius) / echo_mm) ** 2) * (y / distance) ** 2
        behind = ramp(radius - np.abs(x), 2) * (y > 0)  # Blood weakens sound less than tissue does.
        strength = strength * np.maximum(ramp(distance - radius, 0.6), 0.08) * (1 + 0.4 * behind)
        strength = strength + canvas.between(2, 8) * wall
    return strength


def _back(
    canvas: Canvas, section: Section, strength: NDArray[Any], level: NDArray[Any], echo_mm: float
) -> NDArray[Any]:
    """Bright fascia over dark muscle, and ligaments at about the bones' `level`."""
    cover = level.mean() * canvas.between(0.15, 0.55) + section.wave(canvas.between(0, 2), 70)
    muscle = ramp(section.y - cover, 2) * ramp(level - 1 - section.y, 6)
    strength = strength * (1 - canvas.between(0, 0.65) * muscle) * fading(canvas, level)
    for depth, echo in (
        (cover, 8),
        (level + canvas.between(3, 9), 3),
        (level + canvas.between(10, 25), 3),
    ):
        if canvas.chance(0.55):
            sheet = section.reflector(
                depth + section.wave(1, 30), echo_mm * canvas.between(0.7, 1.5), 3
            )
            strength = (
                strength + echo * canvas.between(0.2, 1) * np.exp(section.wave(0.3, 25)) * sheet
            )
    return np.asarray(strength)


def simulated(canvas: Canvas, pieces: Sequence[Picture], anatomy: str) -> Picture:
    """Simulated bones, or none, in real or simulated tissue, through a probe of any frequency."""
    random, pitch = canvas.random, canvas.pitch_mm
    section = Section(random, canvas.shape, (pitch, pitch))
    skeleton = ANATOMIES[anatomy](section)
    if pieces and canvas.chance(0.7):
        real = tissue(canvas, pieces).image
        strength = imaging.strength_of(
            real * min(canvas.between(0.16, 0.36) / (real.mean() + 0.01), 2)
        )
    else:
        strength = soft_tissue(section, skeleton.outline)
    coarse = canvas.between(0.2, 1) if anatomy == "spine" else canvas.between(0, 0.7)
    lateral = 0.2 + coarse * canvas.between(0.15, 0.6)
    probe = imaging.Probe(
        axial_mm=0.06 + 0.22 * coarse,
        lateral_mm=(lateral, lateral * canvas.between(1, 1.9)),
        echo_mm=0.25 + coarse * canvas.between(0.1, 0.95),
        looks=int(random.integers(1, 4)),
        attenuation=(0, 0.9 / max(canvas.depth, 50)),
        haze=canvas.factor(0.2, 1.2),
        directivity=canvas.between(1, 3.5),
        leak=0.45 * coarse * canvas.between(0, 1) ** 2,
        unevenness=canvas.between(0.1, 0.35),
    )
    bones = skeleton.bones if canvas.chance(0.87) else []
    if bones and anatomy == "spine":
        strength = _back(canvas, section, strength, skeleton.outline, probe.echo_mm)
    strength = _decoys(canvas, section, strength, probe.echo_mm)
    return Picture(*imaging.image(section, strength, bones, probe, random), pitch)


def muscle(canvas: Canvas) -> Picture:
    """Slanted fibres between bright sheets, with no bone."""
    section = Section(canvas.random, canvas.shape, (canvas.pitch_mm, canvas.pitch_mm))
    slanted = section.y + canvas.between(-0.4, 0.4) * section.x
    strength = np.exp(canvas.between(0.4, 1.1) * section.texture((0.25, 3), slanted) - 0.5)
    for share in canvas.random.uniform(0.05, 0.85, 3):
        sheet = share * canvas.depth + canvas.between(-0.15, 0.15) * section.x + section.wave(1, 60)
        strength = strength * (1 - canvas.between(0, 0.45) * ramp(section.y - sheet, 1))
        strength += canvas.between(2, 8) * section.reflector(sheet, canvas.between(0.25, 0.7), 3)
    image, contour = imaging.image(section, strength, [], imaging.LINEAR, canvas.random)
    return Picture(image, contour, canvas.pitch_mm)


def cropped(canvas: Canvas, source: Picture) -> Picture:
    """A window on a simulated scene, which is made once and shown many times."""
    depth, width = map(float, source.size_mm)
    zoom = min(canvas.factor(0.8, 1.3), 1.1 * depth / canvas.depth)
    across = zoom * canvas.factor(0.85, 1.2)
    x = (canvas.x - canvas.width / 2) * across * (1 if canvas.chance(0.5) else -1)
    if canvas.chance(0.5):
        x = spread_with_depth(canvas, x)
    middle = width / 2 + (width - across * canvas.width) * canvas.between(-0.5, 0.5)
    top = max(depth - zoom * canvas.depth, 0) * canvas.between(0, 0.8)
    y = top + canvas.y * zoom + canvas.between(0, 0.03) * canvas.y * canvas.wave(canvas.x, 50)
    return warp(source, y, x + middle, canvas.pitch_mm)
