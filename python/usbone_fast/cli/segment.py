"""`usbone segment`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .common import (
    Device,
    Force,
    ModelName,
    Spacing,
    Threads,
    complain,
    parse_spacing,
    refuse_to_replace,
    say,
)


def segment(
    inputs: Annotated[list[Path], Argument(help="Image files, or folders of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where results go.")],
    spacing: Spacing = None,
    model: ModelName = "default",
    value_range: Annotated[
        tuple[float, float] | None,
        Option(metavar="BLACK WHITE", help="The pixel values of black and white."),
    ] = None,
    overlays: Annotated[bool, Option(help="Draw the points on each frame.")] = True,
    features: Annotated[
        bool, Option("--features", help="Draw the six features and the probability map.")
    ] = False,
    device: Device = "cpu",
    threads: Threads = None,
    force: Force = False,
) -> None:
    """Find the bone in images. Writes DIR/points.csv, DIR/frames.csv and DIR/overlays."""
    from ..batch import Batch, find_sources

    step = parse_spacing(spacing)
    if step is None:
        raise ValueError("images carry no scale: give --spacing, in mm per pixel")
    batch = Batch(
        output, model, step, value_range, overlays=overlays, features=features, device=device
    )
    refuse_to_replace(batch.outputs(), force)
    totals = batch.run(find_sources(inputs, output), threads, sys.stderr.isatty(), complain)
    say(f"Found bone in {totals.with_bone} of {totals.frames} frames. Results are in {output}.")
    if totals.failed_files:
        complain(f"{totals.failed_files} of the inputs could not be segmented")
        raise Exit(1)
