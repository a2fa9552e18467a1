"""Training models on labelled frames."""

from importlib import import_module
from pathlib import Path
from typing import Any

from .._arguments import SpacingLike, as_threads
from .._files import check_writable
from ..datasets import Dataset, DatasetLike
from ..model import Model, PathLike
from .job import Job
from .options import override

__all__ = ["METHODS", "train"]

#: Each is a module here with RECIPES (options by name, the default first), check and train.
METHODS = ("forest",)


def train(
    method: str,
    manifest: DatasetLike,
    output: PathLike | None = None,
    *,
    recipe: str | None = None,
    spacing: SpacingLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Model:
    """Train a model.

    Parameters
    ----------
    method
        One of `METHODS`.
    manifest
        A manifest's path, a folder that holds `images` and `labels`, or a `Dataset`.
    output
        Where to save the model. A file there is replaced only once training has finished.
    recipe
        "paper" (the default), or "bundled" for the options of the bundled model.
    spacing
        Millimetres per pixel, for frames whose manifest gives none.
    seed
        The same seed and data give the same model, on any number of threads.
    **options
        Changes to the recipe; docs/training.md lists them.
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, got {method!r}")
    trainer = import_module(f".{method}", __name__)
    recipe = recipe or next(iter(trainer.RECIPES))
    if recipe not in trainer.RECIPES:
        raise ValueError(f"recipe must be one of {', '.join(trainer.RECIPES)}, got {recipe!r}")
    if seed < 0:
        raise ValueError(f"seed must not be negative, got {seed}")
    chosen = override(trainer.RECIPES[recipe], options)
    trainer.check(chosen)
    if output is not None:
        check_writable(Path(output))

    job = Job(Dataset.open(manifest, spacing), seed, as_threads(threads), progress)
    job.dataset.check(job.threads)
    model: Model = trainer.train(job, chosen)
    if output is not None:
        model.save(output)
    return model
