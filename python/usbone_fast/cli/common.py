"""Options and messages that the commands share."""

import math
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from click import BadParameter, Context, FloatRange, IntRange, Parameter, option
from click import Path as PathType

from .. import _core
from .._arguments import Pair, as_spacing

PATH = PathType(path_type=Path, readable=False)  # Each reader says why it cannot read a file.


def refuse_nan(context: Context, parameter: Parameter, value: float | None) -> float | None:
    """Click's ranges let it through."""
    if value is not None and math.isnan(value):
        raise BadParameter("it must be a number")
    return value


with_force = option("--force", is_flag=True, help="Replace earlier results.")
with_threads = option("--threads", type=IntRange(1), help="Threads to use.  [default: all cores]")
with_device = option("--device", default="cpu", help="cpu, cuda or cuda:N.")
with_config = option(
    "--config", type=PATH, metavar="XML", help="A PLUS configuration, with the calibration."
)
with_reference = option(
    "--reference", metavar="FRAME", help="The frame of 3D points.  [default: Reference, or Tracker]"
)
with_seed = option("--seed", type=IntRange(0), default=0, help="Seeds every random choice.")
with_model = option(
    "--model",
    "-m",
    default="default",
    metavar="MODEL",
    help="A bundled model's name, or a model file.",
)
with_spacing = option("--spacing", metavar="MM", help="Millimetres per pixel, or ROW_MM,COLUMN_MM.")
with_depth = option(
    "--depth",
    type=FloatRange(0, min_open=True),
    metavar="MM",
    help="In place of --spacing: the field's depth, as the scanner's screen states it.",
)
with_poses = option("--poses", type=PATH, metavar="CSV", help="Each image's matrix, in m00 to m33.")
with_region = option("--region", type=IntRange(0), help="Which of several DICOM tissue regions.")
with_ct_label = option(
    "--label", help="The bone's value or name in a label map.  [default: all labels]"
)
with_value_range = option(
    "--value-range",
    type=(float, float),
    metavar="BLACK WHITE",
    help="The pixel values of black and white.",
)
with_min_confidence = option(
    "--min-confidence",
    type=FloatRange(0, 1),
    callback=refuse_nan,
    default=0.0,
    metavar="P",
    help="Leave out the points with less confidence than this.",
)


def parse_spacing(text: str | None) -> float | Pair | None:
    """One number stays one, since it leaves a pixel's shape open."""
    if text is None:
        return None
    try:
        values = [float(part) for part in re.split("[,x]", text.casefold().removesuffix("mm"))]
    except ValueError:
        values = []
    # With a decimal comma, "0,1" would be a row spacing of 0, and "1,5" a column spacing of 5.
    if len(values) not in (1, 2) or re.fullmatch(r"\d+,\d+", text):
        raise ValueError(
            f"--spacing must be like 0.1 or 0.1,0.15, with decimal points; got {text!r}"
        )
    spacing = as_spacing(values[0] if len(values) == 1 else values)
    _core.check_spacing(spacing)
    return values[0] if len(values) == 1 else spacing


def printable(text: str) -> str:
    """A file's name may hold control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def say(message: str) -> None:
    print(printable(message), flush=True)


def complain(message: str, kind: str = "error") -> None:
    print(f"usbone: {kind}: {printable(message)}", file=sys.stderr)


def refuse_to_replace(paths: Iterable[Path], force: bool) -> None:
    for path in paths:
        if path.exists() and not force:
            raise FileExistsError(f"{path} already exists; choose another place, or pass --force")
