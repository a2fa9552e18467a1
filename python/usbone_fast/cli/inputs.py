"""The inputs and options of the commands that segment recordings, and their messages."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import argument, option

from ..model import Model
from ..segmenter import Segmenter
from .common import (
    PATH,
    complain,
    parse_spacing,
    say,
    with_config,
    with_depth,
    with_device,
    with_min_confidence,
    with_model,
    with_poses,
    with_reference,
    with_region,
    with_spacing,
    with_threads,
    with_value_range,
)

if TYPE_CHECKING:
    from ..batch import Job, Totals

_SHOWN = 20  # Messages of one kind; frames.csv has every fault.
_SCALES_SHOWN = 3
_PARAMETERS = (
    argument("inputs", nargs=-1, required=True, type=PATH),
    with_spacing,
    with_depth,
    with_config,
    with_poses,
    with_reference,
    with_region,
    with_model,
    with_value_range,
    with_min_confidence,
    with_device,
    with_threads,
    option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)


def _take_job(given: dict[str, Any]) -> "Job":
    """Remove our parameters from a command's. A bad one is refused now, and not for every file."""
    from ..batch import Job, Options
    from ..io.placement import Choices
    from ..io.transforms import Config

    model, config = given.pop("model"), given.pop("config")
    scheduler = given.pop("scheduler", None)  # A command may leave this option out.
    is_bundled = model in ("default", *Model.bundled_names())
    options = Options(
        model=model if is_bundled else str(Path(model).absolute()),
        spacing=parse_spacing(given.pop("spacing")),
        depth=given.pop("depth"),
        value_range=given.pop("value_range"),
        config=config and config.absolute(),
        reference=given.pop("reference"),
        region=given.pop("region"),
        min_confidence=given.pop("min_confidence"),
        device=given.pop("device"),
    )
    Choices(spacing=options.spacing, depth=options.depth, config=config and Config(config))
    segmenter = Segmenter(model, threads=1, device="cpu" if scheduler else options.device)
    segmenter([[0]], spacing=1.0, value_range=options.value_range)
    return Job(
        inputs=given.pop("inputs"),
        poses=given.pop("poses"),
        options=options,
        threads=given.pop("threads"),
        scheduler=scheduler,
        progress=sys.stderr.isatty(),
    )


def with_job(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command INPUTS and the options for segmenting them, as one argument, `job`."""

    @wraps(function)
    def command(**given: Any) -> None:
        job = _take_job(given)
        function(job=job, **given)

    decorated: Callable[..., None] = command
    for parameter in reversed(_PARAMETERS):
        decorated = parameter(decorated)
    return decorated


def _tell(messages: list[str], kind: str) -> None:
    for message in messages[:_SHOWN]:
        complain(message, kind)
    if len(messages) > _SHOWN:
        complain(f"and {len(messages) - _SHOWN} more", kind)


def _tell_scales(scales: list[str]) -> None:
    """Many scales of one origin, as when each image's depth is measured, take one line."""
    by_origin: dict[str, list[str]] = {}
    for scale in scales:
        by_origin.setdefault(scale.partition(", from ")[2], []).append(scale)
    for alike in by_origin.values():
        if len(alike) > _SCALES_SHOWN:
            say(f"Scale: {len(alike)} different ones, such as {alike[0]}.")
        else:
            say("\n".join(f"Scale: {scale}." for scale in alike))


def report(totals: "Totals") -> None:
    """Tell the notes, faults, scales and space of a run. It is a ValueError if it has no frames."""
    from ..batch.totals import sentences

    _tell(list(sentences(totals.notes)), "note")
    _tell(list(sentences(totals.faults)), "error")
    if not totals.frames:
        raise ValueError("no input could be segmented, so nothing was written")
    _tell_scales(list(totals.scales))
    for space in totals.spaces:
        say(f"The 3D points are in the coordinate frame {space}.")
    if totals.is_tracked:
        say(f"{totals.unposed} frames have no valid pose, and are left out of the 3D points.")


def exit_on_faults(totals: "Totals") -> None:
    if failed := sum(map(len, totals.faults.values())):
        complain(f"{failed} of the inputs could not be segmented to their end")
        sys.exit(1)
