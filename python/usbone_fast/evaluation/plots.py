"""The report's charts."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .calibration import TOLERANCE_MM
from .results import Results
from .tables import Summary

_MAX_NAMED_SUBJECTS = 30
_MAX_LEVEL_NAMES = 6  # More are turned upright.
_BEYOND_ANY_AXIS = 1e4
_FEW_POINTS = 30  # The share of fewer says little.


def _distribution(axes: Axes, results: Results, metric: str, *, count_missed: bool) -> None:
    """Missed frames have no distance, so counting them keeps a curve from reaching 1."""
    for model, values in enumerate(results.column(metric)):
        values = np.sort(values[~np.isnan(values)])
        missed = np.nansum(results.column("missed")[model]) if count_missed else 0
        shares = np.arange(len(values) + 1) / max(len(values) + missed, 1)
        ends = [0, *values, _BEYOND_ANY_AXIS]
        axes.step(ends, [*shares, shares[-1]], where="post", color=f"C{model}")


def _by_subject(axes: Axes, results: Results, summary: Summary) -> None:
    for model, name in enumerate(results.names):
        scores = [entry["f2"] for entry in summary[name]["subjects"].values()]
        offset = 0.5 * (model + 0.5) / len(results.names) - 0.25
        axes.plot(np.arange(len(scores)) + offset, scores, "o", color=f"C{model}")
    count = len(results.subjects)
    axes.set(xlabel="Subject", ylabel="F@2", xlim=(-0.6, count - 0.4), xticks=[])
    if count <= _MAX_NAMED_SUBJECTS:
        names = [subject[:12] for subject in results.subjects]
        turn = 0 if count <= _MAX_LEVEL_NAMES else 90
        axes.set_xticks(range(count), names, rotation=turn, parse_math=False)


def _calibration(axes: Axes, results: Results) -> None:
    """A model whose confidence is true follows the diagonal."""
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for model, name in enumerate(results.names):
        confidence, within, points = results.reliability(name)
        colour, solid = f"C{model}", points >= _FEW_POINTS
        axes.plot(confidence[solid], within[solid], "o-", color=colour)
        axes.plot(confidence[~solid], within[~solid], "o", color=colour, fillstyle="none")
    axes.set(
        xlabel=f"Confidence (hollow: under {_FEW_POINTS} points)",
        ylabel=f"Share of points within {TOLERANCE_MM:g} mm",
        xlim=(-0.02, 1.02),
    )


def overview(results: Results, summary: Summary) -> Figure:
    figure = Figure(figsize=(13, 3.6), layout="constrained")
    by_score, by_distance, by_subject, calibration = figure.subplots(
        ncols=4, gridspec_kw={"wspace": 0.08}
    )
    _distribution(by_score, results, "f2", count_missed=False)
    by_score.set(xlabel="F@2", ylabel="Share of frames at or below", xlim=(-0.02, 1.02))
    _distribution(by_distance, results, "aed_found_mm", count_missed=True)
    by_distance.set(
        xlabel="Average Euclidean distance (mm)",
        ylabel="Share of frames with bone at or below",
        xscale="log",
        xlim=(0.05, 50),
    )
    by_distance.set_xticks([0.1, 1, 10], ["0.1", "1", "10"])
    _by_subject(by_subject, results, summary)
    _calibration(calibration, results)
    for axes in figure.axes:
        axes.set_ylim(-0.02, 1.02)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    lines = [Line2D([], [], color=f"C{model}") for model in range(len(results.names))]
    legend = figure.legend(
        lines, [""] * len(lines), loc="outside upper center", ncols=4, frameon=False
    )
    for text, name in zip(legend.get_texts(), results.names, strict=True):
        text.set(text=name[-40:], parse_math=False)  # Matplotlib would hide a name such as "_a".
    return figure
