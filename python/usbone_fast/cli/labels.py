"""The options of every command that reads labels."""

from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from click import Choice, option

from .common import parse_spacing, with_depth, with_spacing

if TYPE_CHECKING:
    from ..datasets import Dataset

OpenDataset: TypeAlias = Callable[[Path], "Dataset"]

FILLED = Choice(["top", "centre"])

_with_classes = option(
    "--class",
    "classes",
    multiple=True,
    metavar="CLASS",
    help="Which value, colour or name in the labels is bone; may be repeated.",
)
_with_filled = option(
    "--filled", type=FILLED, help="Where the surface lies in labels that are filled regions."
)


def with_labels(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading datasets, as one argument, `open_dataset`."""

    @with_spacing
    @with_depth
    @_with_classes
    @_with_filled
    @wraps(function)
    def command(spacing: str | None, **given: Any) -> None:
        from ..datasets import Dataset

        options = {name: given.pop(name) for name in ("depth", "classes", "filled")}
        open_dataset = partial(Dataset.open, spacing=parse_spacing(spacing), **options)
        function(open_dataset=open_dataset, **given)

    return command
