"""Comparing methods by retraining each on several subject-wise splits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from ._arguments import SpacingLike, as_threads
from .datasets import Dataset, DatasetLike
from .evaluation import Comparison
from .evaluation.predictors import ModelPredictor
from .evaluation.scoring import score
from .model import Model
from .training import METHODS, choose_options, train
from .training.options import parse_settings

_FOLDS = 5


def held_out_subjects(subjects: Sequence[str], splits: int, seed: int) -> Iterator[set[str]]:
    """Folds of about a fifth of the subjects. Once all have been tested they are dealt again."""
    if len(subjects) < 2:
        raise ValueError("splitting by subject needs at least two subjects")
    folds, random = min(len(subjects), _FOLDS), np.random.default_rng(seed)
    for first in range(0, splits, folds):
        dealt = np.array_split(random.permutation(len(subjects)), folds)
        yield from ({subjects[i] for i in fold} for fold in dealt[: splits - first])


def _split(dataset: Dataset, held_out: set[str]) -> tuple[Dataset, Dataset]:
    return (
        dataset.select(lambda example: example.subject not in held_out),
        dataset.select(lambda example: example.subject in held_out),
    )


def cross_validate(
    methods: Iterable[str] | Mapping[str, str],
    manifest: DatasetLike,
    *,
    splits: int = 5,
    spacing: SpacingLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
) -> Comparison:
    """Train each method on each split, and score it on the subjects that the split holds out.

    Parameters
    ----------
    methods
        Each is a method and its options, such as "forest recipe=bundled trees=8". "foroughi"
        needs no training. A mapping gives each a shorter name.
    splits
        Each holds out about a fifth of the subjects, so five test every subject once.
    """
    if isinstance(methods, str):
        raise TypeError("methods must be a list")
    named = dict(methods) if isinstance(methods, Mapping) else {text: text for text in methods}
    plans = {}
    for name, text in named.items():
        method, *settings = text.split() or [""]
        options = parse_settings(settings)
        recipe = options.pop("recipe", None)
        if method != "foroughi" or settings:
            choose_options(method, recipe, None, options)
        plans[name] = method, recipe, options
    if not plans or splits < 1:
        raise ValueError("cross-validation needs at least one method and one split")
    dataset, count = Dataset.open(manifest, spacing), as_threads(threads)
    held_out = list(held_out_subjects(dataset.subjects, splits, seed))
    dataset.check(count)

    parts = []
    for split, subjects in enumerate(held_out):
        known, unseen = _split(dataset, subjects)
        predictors = []
        for name, (method, recipe, options) in plans.items():
            common = {
                "recipe": recipe,
                "seed": seed + split,
                "threads": count,
                "progress": progress,
            }
            model = (
                train(method, known, **common, **options) if method in METHODS else Model(method)
            )
            predictors.append(ModelPredictor(model))
            predictors[-1].name = name
        parts.append(score(predictors, unseen, count, progress))
    return Comparison(parts)
