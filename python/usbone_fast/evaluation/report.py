"""The HTML report and the CSV of per-frame scores."""

import math
from pathlib import Path

from .. import _core
from .._output import OutputFolder
from .._pages import render
from ..datasets.paths import plural
from ..io.tables import text_cell, write_table
from . import tables
from .metrics import COLUMNS
from .results import Results

REPORT_FILES = ("report.html", "scores.csv")


def _render(template: str, **values: object) -> str:
    return render(Path(__file__).with_name(template), **values)


def notebook_table(results: Results) -> str:
    summary = results.summary()
    return _render(
        "notebook.html.jinja", table=tables.headline(summary), notes=tables.notes(summary)
    )


def _page(results: Results) -> str:
    from ..plotting import data_uri, png
    from .gallery import gallery
    from .plots import overview

    summary = results.summary()
    headline, *details = tables.all_tables(summary)
    return _render(
        "report.html.jinja",
        dataset=results.parts[0].dataset.name,
        frames=plural(len(results.examples), "frame"),
        subjects=plural(len(results.subjects), "subject"),
        version=_core.version(),
        notes=tables.notes(summary),
        headline=headline,
        details=details,
        plots=data_uri(png(overview(results, summary), dpi=130)),
        galleries={name: gallery(results, model) for model, name in enumerate(results.names)},
    )


def _write_scores(results: Results, path: Path) -> None:
    with write_table(path, ("model", "image", "subject", "split", *COLUMNS)) as file:
        for name, table in zip(results.names, results.values, strict=True):
            for example, split, row in zip(results.examples, results.splits, table, strict=True):
                texts = map(text_cell, (name, example.name, example.subject))
                numbers = ("" if math.isnan(value) else f"{value:.6g}" for value in row)
                file.write(",".join([*texts, str(split + 1), *numbers]) + "\n")


def write_report(results: Results, output: OutputFolder) -> None:
    page, scores = (output.stage / name for name in REPORT_FILES)
    page.write_text(_page(results), encoding="utf-8", errors="backslashreplace")
    _write_scores(results, scores)
    output.publish(last=page.name)
