"""Training Baka's logistic cascade: C++ makes the features, scikit-learn fits the regression."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arguments import Floats
from ..datasets.labels import near_contour
from ..model import Model, build
from ..parameters import FEATURE_NAMES, FeatureParameters, Tracing
from .job import Job, View, channel_indices, draw
from .options import flatten, require_between


class LogisticOptions(NamedTuple):
    """The defaults are those of Baka et al. (2016); docs/training.md explains each."""

    pitch_mm: float = 0.1
    low_threshold: float = 0.03
    high_threshold: float = 0.2
    negatives_per_frame: int = 5000
    clearance_mm: float = 2.0
    regularisation: float = 1.0
    channels: tuple[str, ...] = FEATURE_NAMES
    min_ridge: float = 8.0
    min_contrast: float = 0.4
    features: FeatureParameters = FeatureParameters()
    tracing: Tracing = Tracing()


RECIPES = {
    "paper": LogisticOptions(),
    "bundled": LogisticOptions(
        pitch_mm=0.2, tracing=Tracing(no_bone_cost=0.2, switch_cost=3.0, step_cost=0.02)
    ),
}


def _build(
    options: LogisticOptions, weight: NDArray[Any], bias: float, training: dict[str, Any]
) -> Model:
    parameters = {
        "features": options.features._asdict(),
        "low_threshold": options.low_threshold,
        "high_threshold": options.high_threshold,
        "min_ridge": options.min_ridge,
        "min_contrast": options.min_contrast,
    }
    return build(
        "logistic",
        pitch_mm=options.pitch_mm,
        parameters=parameters,
        tracing=options.tracing,
        tensors={"weight": weight.astype(np.float32), "bias": np.array([bias], np.float32)},
        training=training,
    )


def check(options: LogisticOptions) -> None:
    require_between(options, "negatives_per_frame", 1, 10**7)
    require_between(options, "clearance_mm", 0, 50)
    require_between(options, "regularisation", 1e-9, 1e9)
    channel_indices(options.channels)
    _build(options, np.zeros(len(FEATURE_NAMES)), 0, {})


def train(job: Job, options: LogisticOptions) -> Model:
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    channels = channel_indices(options.channels)

    def take(number: int, view: View, random: np.random.Generator) -> tuple[Floats, Floats]:
        rows, columns = view.grid.rows, view.grid.columns
        features = view.sampler.features().reshape(len(FEATURE_NAMES), -1)
        contour = view.contour(rows, columns)
        x = np.flatnonzero(~np.isnan(contour))
        positives = np.floor(contour[x] + 0.5).astype(int) * columns + x
        step = (options.pitch_mm, options.pitch_mm)
        far = ~near_contour(contour, rows, step, options.clearance_mm)
        survivors = view.sampler.survivors(options.low_threshold, options.high_threshold)
        negatives = draw(random, np.flatnonzero(survivors & far), options.negatives_per_frame)
        return features[:, positives][channels].T, features[:, negatives][channels].T

    drawn = list(job.visit("Drawing pixels", options.pitch_mm, options.features, take))
    counts = [sum(len(pair[side]) for pair in drawn) for side in (0, 1)]
    if not all(counts):
        raise ValueError(f"{job.dataset.name} must show both labelled bone and other bright ridges")
    samples = np.concatenate([pair[side] for side in (0, 1) for pair in drawn], dtype=np.float64)
    regression = LogisticRegression(
        C=1 / options.regularisation, class_weight="balanced", solver="newton-cholesky"
    )
    with threadpool_limits(1):  # Threads would change the order of sums, and so the model.
        regression.fit(samples, np.repeat(np.array([1, 0], np.int8), counts))
    weight = np.zeros(len(FEATURE_NAMES))
    weight[channels] = regression.coef_[0]
    return _build(options, weight, regression.intercept_[0], job.record(flatten(options)))
