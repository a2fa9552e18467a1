"""From tissue and bones to a B-mode frame: shadow, attenuation, speckle and compression."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from .._arguments import Pair
from .bones import Bone
from .section import Field, Section

_STEEPEST = np.radians(62)  # Steeper bone reflects away from the probe, and is not labelled.


class Probe(NamedTuple):
    axial_mm: float  #: The point-spread function's sigma along the beam.
    lateral_mm: Pair  #: And across it: at the probe, and 50 mm deep.
    echo_mm: float  #: The sigma of a bone's echo, which the beam's thickness widens.
    looks: int  #: Scanners average a few views, which softens the speckle.
    attenuation: Pair  #: Nepers per mm that the depth gain does not make up for: least and most.
    haze: float = 1.0  #: Scales the clutter in a bone's shadow.
    directivity: float = 1.5  #: The power of the cosine by which a tilted bone's echo weakens.
    leak: float = 0.0  #: The share of a thick beam that passes beside a bone, into its shadow.
    unevenness: float = 0.15  #: How much a bone's echo varies along it, in nepers.


LINEAR = Probe(0.06, (0.2, 0.4), 0.3, 4, (0.012, 0.022))
CURVILINEAR = Probe(0.2, (0.5, 0.9), 0.55, 2, (0.002, 0.012), haze=0.6, leak=0.15, unevenness=0.25)


def _speckle(section: Section, strength: Field, probe: Probe, random: np.random.Generator) -> Field:
    """The envelope of scatterers of this strength, through a beam that widens with depth."""
    scatterers = random.standard_normal((2 * probe.looks, *strength.shape), np.float32)
    field = scatterers * strength.astype(np.float32)
    powers = []
    for lateral in probe.lateral_mm:
        sigmas = np.divide((probe.axial_mm, lateral), section.spacing)
        power = (gaussian_filter(field, (0, *sigmas), truncate=3) ** 2).mean(axis=0)
        powers.append(power * np.maximum(2 * np.sqrt(np.pi) * sigmas, 1).prod())
    deep = np.minimum(section.y / 50, 1)
    return np.asarray(np.sqrt((1 - deep) * powers[0] + deep * powers[1]))


def _topmost(section: Section, bones: Sequence[Bone]) -> list[Bone]:
    """The bones, each in the columns where no other lies above it."""
    top = np.full(len(section.x), np.inf)
    for bone in bones:
        top = np.where(bone.covered, np.minimum(top, bone.depth), top)
    return [bone._replace(covered=bone.covered & (bone.depth <= top)) for bone in bones]


def image(
    section: Section,
    strength: Field,
    bones: Sequence[Bone],
    probe: Probe,
    noise: np.random.Generator,
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """The frame of soft tissue of this `strength` around the bones, and their contour."""
    uniform, (row_mm, column_mm) = section.random.uniform, section.spacing
    bones = _topmost(section, bones)
    surface, covered = bones[0].depth if bones else np.zeros_like(section.x), section.x < 0
    for bone in bones:
        surface, covered = np.where(bone.covered, bone.depth, surface), covered | bone.covered

    beneath = np.maximum(section.y - surface, 0)
    blocked = covered * (1 - np.exp(-beneath / 0.5))
    sharp, soft = (gaussian_filter1d(blocked, mm / column_mm, mode="nearest") for mm in (0.7, 3.5))
    # One bone's shadow blurs from its top down; among several, each blurs from its own surface.
    below = np.maximum(section.y - surface.min(), 0) if len(bones) == 1 else beneath / 3
    shadow = soft + (sharp - soft) * np.exp(-below / 7)
    # Sound that rings in the cortex shows as a haze that fades below it.
    haze = uniform(1.0, 1.8) * np.exp(-beneath / uniform(3, 6)) + uniform(0.12, 0.3)
    haze *= probe.haze * np.exp(0.25 * section.texture((2.0, 1.5), section.y))
    strength = strength * (1 - shadow * (1 - probe.leak)) + haze * shadow

    echo = uniform(6, 10) * np.exp(section.wave(probe.unevenness, 9))
    contour = np.full(len(section.x), np.nan)
    for bone in bones:
        if not bone.covered.any():
            continue
        reflected = section.reflector(bone.depth, probe.echo_mm, probe.directivity)
        strength += bone.covered * bone.echo * echo * reflected
        visible = np.abs(np.gradient(bone.depth, column_mm)) < np.tan(_STEEPEST)
        visible &= bone.covered & (bone.depth >= 0) & (bone.depth <= section.y[-1, 0])
        contour[visible] = bone.depth[visible] / row_mm
    strength *= np.exp(-uniform(*probe.attenuation) * section.y)

    knee, gain = uniform(1.6, 2.2), uniform(105, 130)
    envelope = np.hypot(
        _speckle(section, strength, probe, noise), noise.rayleigh(0.03, section.shape)
    )
    return np.round(gain * np.log1p(envelope / knee)).clip(0, 255).astype(np.uint8), contour


def strength_of(frame: Field) -> Field:
    """The echo strength that `image` would show about as this frame, whose white is 1."""
    return np.asarray(1.9 * np.expm1(frame * (255 / 118)))


def through_jpeg(frame: NDArray[np.uint8], quality: int = 50) -> NDArray[np.uint8]:
    """The frame as it is after a scanner has saved it as a JPEG."""
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))
