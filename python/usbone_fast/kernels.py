"""The stages of the pipeline, one at a time.

Kernels take values as given, on the grid given: nothing is cropped, resampled or rescaled.
`spacing` is mm per pixel, or (row_mm, column_mm). `threads` defaults to all cores and never
changes a result. A CuPy or PyTorch array on a GPU is processed there (docs/gpu.md).
Keyword defaults are the papers'; docs/methods.md has the definitions.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import SpacingLike, as_image, as_spacing, as_threads, on_gpu
from ._parallel import ObjectPool
from .model import Model, ModelLike
from .parameters import FEATURE_NAMES, FeatureParameters, PhaseParameters, Tracing

__all__ = [
    "features",
    "forest",
    "local_phase",
    "network",
    "phase_symmetry",
    "preprocess",
    "trace",
    "weighted_distance",
]

#: A NumPy array for input on the host; for input on the GPU, an array of its library.
Array: TypeAlias = Any

_FEATURES = FeatureParameters()
_PHASE = PhaseParameters()
_TRACING = Tracing()
_KEEP_PIXELS = 2**22  # The working memory for larger images is freed after the call.
_workspaces: dict[int, ObjectPool[_core.Kernels]] = {}


def _run(name: str, threads: int | None, images: Sequence[Any], *arguments: Any) -> Any:
    """Run a kernel where its images are."""
    count, shape = as_threads(threads), images[0].shape[-2:]
    if any(map(on_gpu, images)):
        from .gpu.kernels import run

        if not all(map(on_gpu, images)):
            raise ValueError("the arrays must all be on the GPU, or all on the host")
        return run(name, images, arguments)
    pool = _workspaces.get(count) or _workspaces.setdefault(
        count, ObjectPool(lambda: _core.Kernels(count))
    )
    workspace = pool.take()
    result = getattr(workspace, name)(*images, *arguments)
    if shape[0] * shape[1] <= _KEEP_PIXELS:
        pool.put_back(workspace)
    return result


def _like(name: str, other: Any, image: Any) -> None:
    if (shape := tuple(np.shape(other))) != tuple(image.shape):
        raise ValueError(f"{name} must have the shape {tuple(image.shape)}, got {shape}")


def preprocess(
    frame: ArrayLike,
    spacing: SpacingLike,
    *,
    sigma_mm: float = _FEATURES.sigma_mm,
    gabor_wavelength_mm: float = _FEATURES.gabor_wavelength_mm,
    gabor_sigma_mm: float = _FEATURES.gabor_sigma_mm,
    gabor_threshold: float = _FEATURES.gabor_threshold,
    gabor_weight: float = _FEATURES.gabor_weight,
    threads: int | None = None,
) -> Array:
    """Blur a frame and brighten its oblique interfaces (Baka et al. 2016).

    Parameters
    ----------
    frame
        (H, W), with values in 0-255.
    sigma_mm
        The Gaussian blur.
    gabor_wavelength_mm, gabor_sigma_mm
        The wavelength and envelope of the Gabor filters at +-45 degrees.
    gabor_threshold
        Weaker Gabor responses are dropped.
    gabor_weight
        The paper's delta: how much of the responses is added. 0 leaves only the blur.

    Returns
    -------
    (H, W) float32.
    """
    parameters = FeatureParameters(
        sigma_mm, gabor_wavelength_mm, gabor_sigma_mm, gabor_threshold, gabor_weight
    )
    image = as_image("frame", frame)
    return _run("preprocess", threads, [image], as_spacing(spacing), parameters)


def features(
    frame: ArrayLike,
    spacing: SpacingLike,
    *,
    shadow_offset_mm: float = _FEATURES.shadow_offset_mm,
    depth_scale_mm: float = _FEATURES.depth_scale_mm,
    weight_floor: float = _FEATURES.weight_floor,
    threads: int | None = None,
    **preprocessing: float,
) -> Array:
    """Compute the six features of Baka et al. (2016).

    Parameters
    ----------
    frame
        (H, W), with values in 0-255.
    shadow_offset_mm
        The shadow feature sums the intensity from this far below each pixel.
    depth_scale_mm
        The depth at which the depth feature is 1.
    weight_floor
        The distances use the weight ``1 / (max(0, LoG) + weight_floor)``.
    **preprocessing
        The keywords of `preprocess`; `sigma_mm` is also the scale of the LoG.

    Returns
    -------
    (6, H, W) float32: intensity, LoG, shadow, depth, border-to-border and centrality. All but
    depth are divided by their maximum, or are 0 where that is not positive.
    """
    parameters = FeatureParameters(
        shadow_offset_mm=shadow_offset_mm,
        depth_scale_mm=depth_scale_mm,
        weight_floor=weight_floor,
        **preprocessing,
    )
    image = as_image("frame", frame)
    return _run("features", threads, [image], as_spacing(spacing), parameters)


def weighted_distance(
    weight: ArrayLike, seeds: ArrayLike, spacing: SpacingLike = 1.0, *, threads: int | None = None
) -> Array:
    """The exact cost of the cheapest 8-connected path from any seed to each pixel.

    A step costs its length times the mean of the weights at its two ends.

    Parameters
    ----------
    weight
        (H, W), not negative. An infinite weight is a wall.
    seeds
        (H, W) boolean mask.

    Returns
    -------
    (H, W) float32, infinite where no seed can be reached.
    """
    image = as_image("weight", weight)
    _like("seeds", seeds, image)
    mask = seeds if on_gpu(seeds) else np.ascontiguousarray(seeds, dtype=np.bool_).view(np.uint8)
    return _run("weighted_distance", threads, [image, mask], as_spacing(spacing))


def forest(
    features: ArrayLike,
    model: ModelLike = "forest",
    *,
    scales: Sequence[float] | None = None,
    threads: int | None = None,
) -> Array:
    """Run a structured forest over feature images (Dollar and Zitnick 2013).

    Parameters
    ----------
    features
        (6, H, W), from `features`, at the model's pitch.
    scales
        The factors by which the features are resized; the model's own by default.

    Returns
    -------
    (H, W) float32: the share of its possible votes that each pixel gets, averaged over the
    scales. A `Segmenter` scales this up before tracing.
    """
    if scales is not None and len(scales) == 0:
        raise ValueError("scales is empty")
    image = as_image("features", features, ndim=3)
    if len(image) != len(FEATURE_NAMES):
        raise ValueError(
            f"features must have the shape (6, rows, columns), got {tuple(image.shape)}"
        )
    chosen = () if scales is None else tuple(scales)
    return _run("forest", threads, [image], Model(model).native, chosen)


def phase_symmetry(
    frame: ArrayLike,
    scales: int = 5,
    orientations: int | None = 6,
    min_wavelength: float = 3.0,
    polarity: int = 1,
    *,
    multiplier: float = 2.1,
    sigma_on_f: float = _PHASE.sigma_on_f,
    noise_sigmas: float = 2.0,
    threads: int | None = None,
) -> Array:
    """Measure how ridge-like each pixel is, whatever its contrast (Kovesi's phase symmetry).

    As in phasepack, the frame wraps round at its borders. A side with a prime factor above 5 is
    instead padded by mirroring, so results then differ from phasepack's near the borders.

    Parameters
    ----------
    frame
        (H, W).
    scales, min_wavelength, multiplier
        The log-Gabor filters have the wavelengths ``min_wavelength * multiplier**s`` pixels.
    orientations
        How many directions are filtered, or None for the monogenic form.
    polarity
        1 for bright features, -1 for dark ones, 0 for both.
    sigma_on_f
        The filters' bandwidth; smaller is wider.
    noise_sigmas
        How many standard deviations above the noise's mean energy the threshold lies.

    Returns
    -------
    (H, W) float32 in [0, 1].
    """
    if orientations is not None and orientations < 1:
        raise ValueError(f"orientations must be at least 1, or None, got {orientations}")
    filters = (scales, orientations or 0, min_wavelength, multiplier, sigma_on_f)
    image = as_image("frame", frame)
    return _run("phase_symmetry", threads, [image], (*filters, noise_sigmas, polarity))


def local_phase(
    frame: ArrayLike,
    spacing: SpacingLike,
    *,
    fine_wavelength_mm: float = _PHASE.fine_wavelength_mm,
    coarse_wavelength_mm: float = _PHASE.coarse_wavelength_mm,
    sigma_on_f: float = _PHASE.sigma_on_f,
    threads: int | None = None,
) -> Array:
    """Compute the local phase image LPT * LPE * LwPA, in which bone stands out.

    This is a reconstruction of the image that Alsinan et al. use; see docs/methods.md.

    Parameters
    ----------
    frame
        (H, W).
    fine_wavelength_mm, coarse_wavelength_mm, sigma_on_f
        The wavelengths and the bandwidth of the two log-Gabor filters.

    Returns
    -------
    (H, W) float32, scaled to a peak of 1; all 0 for a frame without contrast.
    """
    parameters = PhaseParameters(fine_wavelength_mm, coarse_wavelength_mm, sigma_on_f)
    image = as_image("frame", frame)
    return _run("local_phase", threads, [image], as_spacing(spacing), parameters)


def network(
    image: ArrayLike,
    phase: ArrayLike | None = None,
    model: ModelLike = "fusion",
    *,
    threads: int | None = None,
) -> Array:
    """Run a network at its own precision; ``Model.replace(precision="float32")`` changes that.

    Parameters
    ----------
    image
        (H, W), with values in 0-255, at the model's pitch.
    phase
        (H, W), from `local_phase`, for a network that reads it.

    Returns
    -------
    (H, W) float32: the probability of bone.
    """
    first, native = as_image("image", image), Model(model).native
    if phase is None and native.reads_phase:
        raise ValueError("this network needs phase, the local phase image")
    second = first if phase is None else as_image("phase", phase)
    _like("phase", second, first)
    return _run("network", threads, [first, second], native)


def trace(
    probability: ArrayLike,
    *,
    no_bone_cost: float = _TRACING.no_bone_cost,
    switch_cost: float = _TRACING.switch_cost,
    step_cost: float = _TRACING.step_cost,
    max_step: int = _TRACING.max_step,
    threads: int | None = None,
) -> Array:
    """Find the cheapest left-to-right path by dynamic programming (Baka et al. 2016).

    Parameters
    ----------
    probability
        (H, W), in [0, 1]. A pixel on the path costs ``1 - probability``.
    no_bone_cost
        The cost of a column without bone.
    switch_cost
        The cost of starting or ending a stretch of bone, except at the borders.
    step_cost, max_step
        Moving `d` rows between columns costs ``step_cost * d**2``, up to `max_step` rows.

    Returns
    -------
    (W,) int32: the path's row in each column, or -1 where there is no bone.
    """
    image = as_image("probability", probability)
    return _run("trace", threads, [image], (no_bone_cost, switch_cost, step_cost, max_step))
