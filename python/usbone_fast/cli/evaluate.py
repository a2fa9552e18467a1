"""`usbone evaluate` and `usbone cross-validate`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from click import IntRange, argument, command, option

from .._output import OutputFolder
from .common import (
    PATH,
    complain,
    printable,
    say,
    with_force,
    with_seed,
    with_threads,
)
from .labels import FILLED, OpenDataset, with_labels

if TYPE_CHECKING:
    from ..datasets.marks import Filled
    from ..evaluation import Comparison
    from ..evaluation.tables import Table

with_manifest = argument("manifest", type=PATH, metavar="DATASET")
with_json = option(
    "--json", "as_json", is_flag=True, help="Print all figures as JSON, keyed by model."
)
with_report = option(
    "--report", type=PATH, metavar="DIR", help="Write report.html and scores.csv here."
)


def _print_table(table: "Table") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, name in enumerate(table.header):
        shown.add_column(
            Text(printable(name)), justify="right" if index else "left", overflow="fold"
        )
    for row in table.rows:
        shown.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(Text(table.title, "bold"), shown)


def _print(comparison: "Comparison", as_json: bool) -> None:
    from ..evaluation import tables

    summary = comparison.summary()
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        say(f"Frames: {len(comparison.examples)}. Subjects: {len(comparison.subjects)}.\n")
        for table in tables.all_tables(summary):
            _print_table(table)
    sys.stdout.flush()
    for note in tables.notes(summary):
        complain(note, "note")


def _run(
    compare: Callable[[], "Comparison"], *, as_json: bool, report: Path | None, force: bool
) -> None:
    from ..evaluation.report import REPORT_FILES, write_report

    if report is None:
        _print(compare(), as_json)
        return
    with OutputFolder(report, "report", force=force, names=REPORT_FILES) as output:
        comparison = compare()
        write_report(comparison, output)  # First, since a closed pipe would end the command.
    _print(comparison, as_json)
    complain(f"The report is {report / REPORT_FILES[0]}.", "note")


@command()
@with_manifest
@option(
    "--model",
    "-m",
    "models",
    multiple=True,
    metavar="MODEL",
    help="A bundled model or a file; may be repeated.",
)
@option(
    "--masks",
    multiple=True,
    type=PATH,
    metavar="DIR",
    help="Another tool's masks, named like the images; may be repeated.",
)
@option(
    "--masks-class", "masks_classes", multiple=True, metavar="CLASS", help="--class, for --masks."
)
@option("--masks-filled", type=FILLED, help="--filled, for --masks.")
@with_labels
@with_json
@with_report
@with_threads
@with_force
def evaluate(
    manifest: Path,
    models: tuple[str, ...],
    masks: tuple[Path, ...],
    masks_classes: tuple[str, ...],
    masks_filled: "Filled | None",
    open_dataset: OpenDataset,
    as_json: bool,
    report: Path | None,
    threads: int | None,
    force: bool,
) -> None:
    """Score and compare models on labelled frames.

    DATASET is a manifest, or a folder of images and their labels.
    """
    from ..evaluation import compare

    _run(
        lambda: compare(
            models or ([] if masks else ["default"]),
            open_dataset(manifest),
            masks=masks,
            masks_classes=masks_classes,
            masks_filled=masks_filled,
            threads=threads,
            progress=sys.stderr.isatty(),
        ),
        as_json=as_json,
        report=report,
        force=force,
    )


@command("cross-validate", short_help="Compare methods by retraining them.")
@with_manifest
@option(
    "--method",
    "methods",
    multiple=True,
    required=True,
    help='Such as logistic or "forest recipe=bundled"; may be repeated.',
)
@option("--splits", type=IntRange(1), default=5, help="Each holds out a fifth of the subjects.")
@with_labels
@with_seed
@with_json
@with_report
@with_threads
@with_force
def cross_validate(
    manifest: Path,
    methods: tuple[str, ...],
    splits: int,
    open_dataset: OpenDataset,
    seed: int,
    as_json: bool,
    report: Path | None,
    threads: int | None,
    force: bool,
) -> None:
    """Compare methods by retraining each on several subject-wise splits."""
    from ..crossvalidation import cross_validate as run

    _run(
        lambda: run(
            methods,
            open_dataset(manifest),
            splits=splits,
            seed=seed,
            threads=threads,
            progress=sys.stderr.isatty(),
        ),
        as_json=as_json,
        report=report,
        force=force,
    )
