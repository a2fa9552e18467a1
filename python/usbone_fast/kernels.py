"""The stages of the pipeline, one at a time.

Kernels take values as given, on the grid given: nothing is cropped, resampled or rescaled.
`spacing` is mm per pixel, or (row_mm, column_mm). `threads` defaults to all cores and never
changes a result. Keyword defaults are the papers'; docs/methods.md has the definitions.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import Floats, SpacingLike, as_image, as_spacing, as_threads
from ._parallel import Shelf
from .model import Model, ModelLike
from .parameters import FeatureParameters, Tracing

__all__ = ["features", "forest", "preprocess", "trace", "weighted_distance"]

_Result = TypeVar("_Result")
_FEATURES = FeatureParameters()
_TRACING = Tracing()
_KEEP_PIXELS = 2**22  # The working memory for larger images is freed after the call.
_shelves: dict[int, Shelf[_core.Kernels]] = {}


def _run(
    kernel: Callable[..., _Result], threads: int | None, image: Floats, *arguments: Any
) -> _Result:
    count = as_threads(threads)
    shelf = _shelves.get(count) or _shelves.setdefault(count, Shelf(lambda: _core.Kernels(count)))
    workspace = shelf.take()
    result = kernel(workspace, image, *arguments)
    if image.shape[-2] * image.shape[-1] <= _KEEP_PIXELS:
        shelf.put_back(workspace)
    return result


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
) -> Floats:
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
    return _run(_core.Kernels.preprocess, threads, image, as_spacing(spacing), parameters)


def features(
    frame: ArrayLike,
    spacing: SpacingLike,
    *,
    shadow_offset_mm: float = _FEATURES.shadow_offset_mm,
    depth_scale_mm: float = _FEATURES.depth_scale_mm,
    weight_floor: float = _FEATURES.weight_floor,
    threads: int | None = None,
    **preprocessing: float,
) -> Floats:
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
    return _run(_core.Kernels.features, threads, image, as_spacing(spacing), parameters)


def weighted_distance(
    weight: ArrayLike, seeds: ArrayLike, spacing: SpacingLike = 1.0, *, threads: int | None = None
) -> Floats:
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
    mask = np.asarray(seeds)
    if mask.shape != image.shape:
        raise ValueError(f"seeds must be a mask of shape {image.shape}, got {mask.shape}")
    mask = np.ascontiguousarray(mask, dtype=np.bool_).view(np.uint8)
    return _run(_core.Kernels.weighted_distance, threads, image, mask, as_spacing(spacing))


def forest(
    features: ArrayLike,
    model: ModelLike = "forest",
    *,
    scales: Sequence[float] | None = None,
    threads: int | None = None,
) -> Floats:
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
    chosen = [] if scales is None else list(scales)
    return _run(_core.Kernels.forest, threads, image, Model(model).native, chosen)


def trace(
    probability: ArrayLike,
    *,
    no_bone_cost: float = _TRACING.no_bone_cost,
    switch_cost: float = _TRACING.switch_cost,
    step_cost: float = _TRACING.step_cost,
    max_step: int = _TRACING.max_step,
    threads: int | None = None,
) -> NDArray[np.int32]:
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
    return _run(_core.Kernels.trace, threads, image, no_bone_cost, switch_cost, step_cost, max_step)
