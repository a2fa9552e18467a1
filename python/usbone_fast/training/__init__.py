"""Training models on labelled frames."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from .._arguments import SpacingLike, as_threads
from .._files import check_writable, locked
from ..datasets import Dataset, DatasetLike
from ..evaluation import mean_f2
from ..model import Model, ModelLike, PathLike
from . import forest, logistic
from .gains import what_changed
from .job import Job
from .network import options as network_options
from .network import trainer as network
from .options import override

__all__ = ["METHODS", "train"]

Datasets: TypeAlias = "DatasetLike | list[DatasetLike] | tuple[DatasetLike, ...]"


class Method(NamedTuple):
    recipes: Mapping[str, Any]  #: Options by name, the default first.
    check: Callable[[Any], None]
    train: Callable[[Job, Any], Model]


def _network_method(name: str, paper: network_options.NetworkOptions) -> Method:
    recipes = {
        "bundled": network_options.NetworkOptions(),
        "paper": paper,
        "world": network_options.WORLD,
    }
    return Method(recipes, partial(network.check, name), partial(network.train, name))


METHODS = {
    "forest": Method(forest.RECIPES, forest.check, forest.train),
    "logistic": Method(logistic.RECIPES, logistic.check, logistic.train),
    "fusion": _network_method("fusion", network_options.PAPER),
    "unet": _network_method("unet", network_options.PAPER._replace(convs=2, skips=True)),
}


def choose_options(
    method: str, recipe: str | None, start: Model | None, changes: dict[str, Any]
) -> Any:
    """A recipe with `changes`. Raises ValueError if it could not be trained."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, got {method!r}")
    recipes = METHODS[method].recipes
    if recipe is not None and recipe not in recipes:
        raise ValueError(f"recipe must be one of {', '.join(recipes)}, got {recipe!r}")
    if start is not None:
        defaults = network.inherited(start) | network_options.FINE_TUNING
        if changes.get("augment", "world") != "world":
            defaults["rehearsal"] = 0.0
        if start.method != method:
            raise ValueError(
                f"{start.name} is a {start.method} model, and cannot become a {method}"
            )
        if fixed := changes.keys() & network_options.ARCHITECTURE:
            raise ValueError(f"{min(fixed)} cannot change when a model is fine-tuned")
        changes = defaults | changes
    elif changes.get("rehearsal"):
        raise ValueError("rehearsal needs a model to start from")
    options = override(recipes[recipe or next(iter(recipes))], changes)
    METHODS[method].check(options)
    return options


def _open(sources: Datasets, spacing: SpacingLike | None) -> tuple[Dataset, list[int]]:
    """The frames of one dataset or several, and the number of the dataset that each came from."""
    several = sources if isinstance(sources, list | tuple) else [sources]
    parts = [Dataset.open(source, spacing) for source in several]
    name = " and ".join(part.name for part in parts) or "the list of datasets"
    numbers = [number for number, part in enumerate(parts) for _ in part]
    joined = Dataset([example for part in parts for example in part], name)
    joined.notes = [note for part in parts for note in part.notes]
    return joined, numbers


@contextmanager
def _holding(output: PathLike | None) -> Iterator[Path | None]:
    """Keep other runs away from `output`, and yield the path of its checkpoint."""
    if output is None:
        yield None
        return
    check_writable(path := Path(output))
    with locked(path.with_name(f".{path.name}.lock"), path):
        yield path.with_name(path.name + ".checkpoint")


def train(
    method: str,
    manifest: Datasets,
    output: PathLike | None = None,
    *,
    recipe: str | None = None,
    validation: "Datasets | None" = None,
    start: "ModelLike | None" = None,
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
        "forest", "logistic", "fusion" or "unet".
    manifest
        A manifest's path, a folder of images and their labels, or a `Dataset`; or a list of
        them, one for each scanner or anatomy.
    output
        Where to save the model. A file there is replaced only once training has finished.
        A network keeps a checkpoint beside it, from which the same call resumes.
    recipe
        "paper" (the default for the forest and the logistic cascade), or "bundled" for the
        options of the bundled models of that method. Networks default to "bundled", that of
        `fusion`; "world" is that of the default model.
    validation
        Frames of other subjects, on which F@2 is reported. A network also chooses its
        localisation and precision on them, and calibrates its confidence.
    start
        A network to fine-tune.
    spacing
        Millimetres per pixel, for frames whose manifest gives none.
    seed
        The same seed and data give the same model; for a network, on the same hardware and threads.
    **options
        Changes to the recipe; docs/training.md lists them.
    """
    first = None if start is None else Model(start)
    chosen = choose_options(method, recipe, first, options)
    if seed < 0:
        raise ValueError(f"seed must not be negative, got {seed}")
    is_network = isinstance(chosen, network_options.NetworkOptions)
    with _holding(output) as checkpoint:
        held_out = None if validation is None else _open(validation, spacing)[0]
        dataset, sources = _open(manifest, spacing)
        if is_network and len(chosen.shares) not in (0, sources[-1] + 1):
            raise ValueError(f"shares needs one number for each of the {sources[-1] + 1} datasets")
        job = Job(
            dataset, seed, as_threads(threads), progress, held_out, first, checkpoint, sources
        )
        for note in [*dataset.notes, *(held_out.notes if held_out else ())]:
            job.say(f"note: {note}")
        if held_out is not None:  # The training frames are checked as they are first read.
            held_out.check(job.threads)
        model = METHODS[method].train(job, chosen)
        if output is not None:
            model.save(output)
        if is_network and checkpoint is not None:
            checkpoint.unlink(missing_ok=True)
    if first is not None and progress:
        job.say(what_changed(first, model, job))
    elif not is_network and held_out is not None:
        job.say(f"validation F@2 {mean_f2(model, held_out, job.threads):.4f}")
    return model
