"""`usbone train`, `usbone export` and `usbone info`."""

import json
from pathlib import Path

from click import argument, command, option

from .. import _core
from ..model import Model
from .common import (
    PATH,
    refuse_to_replace,
    say,
    with_force,
    with_model,
    with_seed,
    with_threads,
)
from .labels import OpenDataset, with_labels

with_output = option(
    "--output", "-o", required=True, type=PATH, metavar="FILE", help="The file to write."
)


@command(short_help="Train a model.")
@argument("method")
@argument("datasets", nargs=-1, required=True, type=PATH)
@with_output
@option(
    "--recipe", help="paper (the default for forest and logistic), bundled (for networks) or world."
)
@option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change an option, such as trees=8 or steps=500.",
)
@option(
    "--validation",
    multiple=True,
    type=PATH,
    metavar="DATASET",
    help="Frames of other subjects to validate on; may be repeated.",
)
@option("--from", "start", metavar="MODEL", help="Fine-tune this network.")
@with_labels
@with_seed
@with_threads
@with_force
def train(
    method: str,
    datasets: tuple[Path, ...],
    output: Path,
    recipe: str | None,
    settings: tuple[str, ...],
    validation: tuple[Path, ...],
    start: str | None,
    open_dataset: OpenDataset,
    seed: int,
    threads: int | None,
    force: bool,
) -> None:
    """Train a forest, logistic, fusion or unet model.

    Each of DATASETS is a manifest, or a folder of images and their labels. An
    interrupted network resumes when the command is repeated.
    """
    from .. import training
    from ..training.options import parse_settings

    refuse_to_replace([output], force)
    changes = parse_settings(settings)
    training.choose_options(method, recipe, Model(start) if start else None, changes)
    training.train(
        method,
        list(map(open_dataset, datasets)),
        output,
        recipe=recipe,
        validation=list(map(open_dataset, validation)) or None,
        start=start,
        seed=seed,
        threads=threads,
        **changes,
    )
    say(f"Wrote {output}.")


@command()
@argument("name", required=False, metavar="[MODEL]")
@with_output
@with_model
@with_force
def export(name: str | None, output: Path, model: str, force: bool) -> None:
    """Write a network as ONNX."""
    from ..export import export as write

    refuse_to_replace([output], force)
    write(name or model, output)
    say(f"Wrote {output}.")


def _describe(model: Model) -> str:
    description = model.description
    size = len(model.native.bytes()) / 1e6
    precision = description["parameters"].get("precision")
    frames = len(model.fingerprints)
    facts = [model.method, precision, f"{description['pitch_mm']:g} mm grid", f"{size:.2f} MB"]
    return ", ".join(filter(None, [*facts, f"trained on {frames} frames" if frames else None]))


@command(short_help="Show the version, the hardware in use and the models.")
@option("--model", "-m", metavar="MODEL", help="Describe this model in full.")
@option("--cmake-dir", is_flag=True, help="Print only the C++ package's folder, for usbone_DIR.")
def info(model: str | None, cmake_dir: bool) -> None:
    """Show the version, the instruction set and GPU backend in use, and the bundled models."""
    from ..gpu.backends import describe

    if cmake_dir:
        print(Path(_core.__file__).parent / "lib" / "cmake" / "usbone")
        return
    if model is not None:
        chosen = Model(model)
        description = chosen.description
        if chosen.fingerprints:
            description["training"]["fingerprints"] = f"({len(chosen.fingerprints)} frames)"
        say(json.dumps(description, indent=2))
        return
    say(f"usbone_fast {_core.version()}")
    say(f"Instruction set: {_core.instruction_set()} (of {', '.join(_core.instruction_sets())})")
    say(f"Threads: {_core.available_cores()}")
    say(f"GPU: {describe()}")
    say("Models:")
    for index, name in enumerate(Model.bundled_names()):
        say(f"  {name}{'' if index else ' (default)'}: {_describe(Model(name))}")
