"""Training Baka's structured forest. Python draws the patches; C++ grows the trees."""

from threading import Event
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .. import _core
from .._parallel import ordered_map
from .._progress import progress_bar
from ..datasets.labels import Contour, Mask, near_contour
from ..model import Model, build
from ..parameters import FEATURE_NAMES, FeatureParameters, Tracing
from . import scenes
from .job import Job, Scene, View, channel_indices, draw
from .options import flatten, require_between

_LABEL = 16  # The side of a patch's label, in the pixels of its scale.
_NO_BONE = 127  # In place of a contour's row within a label.
_RIDGE = 0.2  # The normalised LoG above which a negative is a hard one.
_SAMPLE_BYTES = 3 * 2**30  # Trees are trained in groups whose patches fit in this.


class ForestOptions(NamedTuple):
    """The defaults are those of Baka et al. (2016); docs/training.md explains each."""

    pitch_mm: float = 0.1
    scales: tuple[float, ...] = (0.5, 1.0, 2.0)
    train_scales: tuple[float, ...] = (1.0,)
    trees: int = 4
    positives: int = 100_000
    negatives: int = 200_000
    feature_fraction: float = 0.25
    min_child: int = 8
    max_depth: int = 64
    log_threshold: float = 0.3
    hard_negatives: float = 0.0
    positive_radius_px: float = 8.0
    border_px: int = 16
    band_px: int = 5
    channels: tuple[str, ...] = FEATURE_NAMES
    local_trees: bool = False
    augment: bool = False
    min_ridge: float = 8.0
    min_contrast: float = 0.4
    peak_floor: float = 0.06
    features: FeatureParameters = FeatureParameters()
    tracing: Tracing = Tracing()


RECIPES = {
    "paper": ForestOptions(),
    "bundled": ForestOptions(
        pitch_mm=0.2,
        scales=(0.4, 0.6),
        train_scales=(0.4, 0.6),
        min_child=10,
        log_threshold=0.0,
        hard_negatives=0.5,
        positive_radius_px=4.0,
        border_px=0,
        band_px=8,
        trees=8,
        local_trees=True,
        augment=True,
        peak_floor=0.09,
        tracing=Tracing(no_bone_cost=0.55, switch_cost=2.0, step_cost=0.005, max_step=8),
    ),
}


class _Patches:
    """One tree's training set. A label is held as the contour's row in each of its columns."""

    def __init__(self, feature_ids: NDArray[np.int64], capacity: int) -> None:
        self.feature_ids = feature_ids
        self.values = np.empty((len(feature_ids), capacity), np.int16)
        self.rows = np.empty((capacity, _LABEL), np.int8)
        self.count = 0

    def add(self, values: NDArray[np.int16], rows: NDArray[np.int8]) -> None:
        span = slice(self.count, self.count + len(rows))
        self.values[:, span], self.rows[span], self.count = values, rows, span.stop


def _label_words(rows: NDArray[np.int8], thickness: int) -> NDArray[np.uint16]:
    """16x16 binary labels, a word for each row: the contour, `thickness` pixels downward."""
    y = np.arange(_LABEL, dtype=np.int8)[:, None]
    inside = (rows[:, None, :] <= y) & (rows[:, None, :] > y - thickness)
    return np.packbits(inside, axis=2, bitorder="little").view("<u2")[..., 0]


def _draw_features(job: Job, options: ForestOptions, tree: int) -> NDArray[np.int64]:
    ids = np.arange(_core.PATCH_FEATURES)
    pixels = len(FEATURE_NAMES) * _LABEL**2
    pairs = (len(ids) - pixels) // len(FEATURE_NAMES)
    channel = np.where(ids < pixels, ids // _LABEL**2, (ids - pixels) // pairs)
    channels = channel_indices(options.channels)
    if options.local_trees and tree % 2:
        # The distances depend on the whole frame, and mislead where its layout is unusual.
        channels = [i for i in channels if i < FEATURE_NAMES.index("border_to_border")] or channels
    allowed = ids[np.isin(channel, channels)]
    return draw(job.random(tree), allowed, max(1, round(len(allowed) * options.feature_fraction)))


def _candidates(
    view: View, scale: float, options: ForestOptions
) -> tuple[Mask, Mask, Mask, Contour]:
    """Select a scale. Returns where positives, negatives and hard ones lie, and the contour."""
    rows, columns = view.sampler.select_scale(scale)
    contour = view.contour(2 * rows, 2 * columns)
    near = near_contour(contour, 2 * rows, (1, 1), options.positive_radius_px - 1e-6)[::2, ::2]
    allowed = np.zeros((rows, columns), np.bool_)
    margin = options.border_px // 2
    allowed[margin : rows - margin, margin : columns - margin] = True
    log = view.sampler.features()[FEATURE_NAMES.index("log")]
    y, x = (np.arange(n) * size // n for n, size in zip(near.shape, log.shape, strict=True))
    log = log[np.ix_(y, x)]
    if options.log_threshold > 0:
        allowed &= log > options.log_threshold
    return allowed & near, allowed & ~near, allowed & ~near & (log > _RIDGE), contour


def _scenes(scene: Scene, random: np.random.Generator) -> list[Scene]:
    varied = [scenes.varied(view, random) for view in (scene, scenes.mirrored(scene))]
    return [scene, *varied, scenes.bone_free(scene, random)]


def _sample(job: Job, options: ForestOptions, trees: range) -> list[_Patches]:
    """Draw the patches of several trees in one pass over the frames, evenly from each."""
    capacity = options.positives + options.negatives
    sets = [_Patches(_draw_features(job, options, tree), capacity) for tree in trees]
    ids = [patches.feature_ids.tolist() for patches in sets]
    # How a frame's quotas are shared among its scenes, cumulatively. The last scene is bone-free.
    positive, negative = [0, 0.3, 0.65, 1, 1], [0, 0.2, 0.45, 0.7, 1]
    shares = np.array([positive, negative, negative] if options.augment else [[0, 1]] * 3)
    per_frame = shares.shape[1] - 1
    hard = round(options.negatives * options.hard_negatives)
    totals = np.array([options.positives, options.negatives - hard, hard])

    def take(
        number: int, view: View, random: np.random.Generator
    ) -> list[tuple[NDArray[np.int16], NDArray[np.int8]]]:
        frame, scene = divmod(number, per_frame)
        ends = (frame + shares[:, scene : scene + 2]) / len(job.dataset) * totals[:, None]
        quotas = np.diff(ends.astype(int))[:, 0]
        scale = options.train_scales[(frame + scene) % len(options.train_scales)]
        *masks, contour = _candidates(view, scale, options)
        pools = [np.flatnonzero(mask) for mask in masks]
        padded = np.pad(np.floor(contour + 0.5), _LABEL // 2, constant_values=np.nan)
        windows = sliding_window_view(padded, _LABEL)[::2]
        drawn = []
        for feature_ids in ids:
            chosen = [draw(random, pool, n) for pool, n in zip(pools, quotas, strict=True)]
            y, x = np.divmod(np.concatenate(chosen), masks[0].shape[1])
            rows = windows[x] - (2 * y[:, None] - _LABEL // 2)
            rows = np.where(np.abs(rows) < 2 * _LABEL, rows, _NO_BONE).astype(np.int8)
            positions = np.column_stack([y, x]).astype(np.int32)
            drawn.append((view.sampler.patch_features(positions, feature_ids), rows))
        return drawn

    vary = _scenes if options.augment else lambda scene, random: [scene]
    for drawn in job.visit(
        "Drawing patches", options.pitch_mm, options.features, take, vary, stream=trees.start
    ):
        for patches, (values, rows) in zip(sets, drawn, strict=True):
            patches.add(values, rows)
    if not all((patches.rows[: patches.count] != _NO_BONE).any() for patches in sets):
        raise ValueError(
            f"{job.dataset.name} gave no patch with bone: its labels are empty or too few lie on "
            "bright ridges (log_threshold) away from the borders (border_px)"
        )
    return sets


class _Tree(NamedTuple):
    feature: NDArray[np.int32]
    threshold: NDArray[np.float32]
    child: NDArray[np.int32]  # For a leaf, its row of `votes`.
    votes: NDArray[np.uint16]


def _grow(job: Job, options: ForestOptions, trees: range, sets: list[_Patches]) -> list[_Tree]:
    stopped = Event()
    with progress_bar("Growing trees", sum(p.count for p in sets), job.progress) as advance:

        def grow(index: int) -> _Tree:
            patches, reported = sets[index], 0

            def report(settled: int) -> None:
                nonlocal reported
                if stopped.is_set():
                    raise KeyboardInterrupt
                advance(settled - reported)
                reported = settled

            rows = patches.rows[: patches.count]
            seed = int(job.random(trees[index], 0, 0).integers(2**63))
            labels = _label_words(rows, options.band_px + 1)
            feature, threshold, child = _core.grow_tree(
                patches.values, labels, options.min_child, options.max_depth, seed, report
            ).T
            report(patches.count)
            leaf = feature < 0
            # Leaves vote for the contour alone, never for the lower edge of the band.
            votes = _label_words(rows[child[leaf]], 1)
            child[leaf] = np.arange(len(votes))
            feature = np.where(leaf, -1, patches.feature_ids[feature]).astype(np.int32)
            return _Tree(feature, (threshold / _core.FEATURE_UNIT).astype(np.float32), child, votes)

        return list(ordered_map(grow, range(len(sets)), job.threads, on_stop=stopped.set))


def _tensors(trees: list[_Tree]) -> dict[str, NDArray[Any]]:
    """All trees in one set of arrays, with each distinct leaf once."""
    votes, leaf_ids = np.unique(np.vstack([t.votes for t in trees]), axis=0, return_inverse=True)
    roots = np.cumsum([0] + [len(tree.feature) for tree in trees[:-1]], dtype=np.int32)
    feature = np.concatenate([tree.feature for tree in trees])
    child = np.concatenate([tree.child + root for tree, root in zip(trees, roots, strict=True)])
    child[feature < 0] = leaf_ids.ravel()
    threshold = np.concatenate([tree.threshold for tree in trees])
    return {
        "feature": feature,
        "threshold": threshold,
        "child": child,
        "root": roots,
        "votes": votes,
    }


def _build(options: ForestOptions, trees: list[_Tree], training: dict[str, Any]) -> Model:
    parameters = {
        "features": options.features._asdict(),
        "scales": options.scales,
        "min_ridge": options.min_ridge,
        "min_contrast": options.min_contrast,
        "peak_floor": options.peak_floor,
    }
    return build(
        "forest",
        pitch_mm=options.pitch_mm,
        parameters=parameters,
        tracing=options.tracing,
        tensors=_tensors(trees),
        training=training,
    )


def check(options: ForestOptions) -> None:
    """Refuse bad options now, and not once the trees are grown."""
    require_between(options, "trees", 1, 256)
    require_between(options, "positives", 1, 10**7)
    require_between(options, "negatives", 1, 10**7)
    require_between(options, "feature_fraction", 1e-4, 1)
    require_between(options, "min_child", 1, 10**6)
    require_between(options, "max_depth", 1, 256)
    require_between(options, "log_threshold", 0, 1)
    require_between(options, "hard_negatives", 0, 1)
    require_between(options, "positive_radius_px", 1, 32)
    require_between(options, "border_px", 0, 1024)
    require_between(options, "band_px", 0, _LABEL)
    channel_indices(options.channels)
    leaf = np.zeros(1, np.int32)
    stump = _Tree(leaf - 1, leaf.astype(np.float32), leaf, np.zeros((1, _LABEL), np.uint16))
    for scales in (options.scales, options.train_scales):
        _build(options._replace(scales=scales), [stump], {})


def train(job: Job, options: ForestOptions) -> Model:
    feature_count = len(_draw_features(job, options, 0))
    tree_bytes = 2 * feature_count * (options.positives + options.negatives)
    group = max(1, _SAMPLE_BYTES // tree_bytes)
    trees: list[_Tree] = []
    for first in range(0, options.trees, group):
        indices = range(first, min(first + group, options.trees))
        trees += _grow(job, options, indices, _sample(job, options, indices))
    return _build(options, trees, job.record(flatten(options)))
