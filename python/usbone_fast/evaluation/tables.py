"""A comparison's summary as tables of text, for the terminal and the report alike."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

from ..datasets.paths import plural
from .metrics import METRICS

Summary: TypeAlias = Mapping[str, Mapping[str, Any]]

_GROUPS = {
    "surface": "Surface",
    "baka": "Baka et al.",
    "alsinan": "Alsinan et al.",
    "missed": "Counting a missed frame as its diagonal",
}
_TESTED = ("f2", "f05", "error_mm", "segmentation_f", "f_score", "aed_found_mm")


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def number(value: float | None, metric: str = "", sign: str = "") -> str:
    if value is None:
        return "-"
    return f"{value:{sign}.{4 if metric in ('hamming_loss', 'rand_error') else 3}f}"


def _with_interval(entry: Mapping[str, Any], metric: str) -> str:
    text, interval = number(entry[metric], metric), entry["ci95"][metric]
    return f"{text} [{', '.join(number(end, metric) for end in interval)}]" if interval else text


def _with_count(entry: Mapping[str, Any], metric: str) -> str:
    """A share says how many frames it is, and a mean says so if it leaves some out."""
    text, count = _with_interval(entry, metric), entry["counts"][metric]
    if count and METRICS[metric].is_share:
        return f"{text} ({round(entry[metric] * count)} of {count})"
    return f"{text} ({plural(count, 'frame')})" if 0 < count < entry["frames"] else text


def scores(summary: Summary, title: str, metrics: Iterable[str]) -> Table:
    rows = [
        [METRICS[metric].title, *(_with_count(entry, metric) for entry in summary.values())]
        for metric in metrics
    ]
    return Table(f"{title}: mean over frames [95% interval]", ["", *summary], rows)


def subjects(summary: Summary) -> Table:
    entries = [entry["subjects"] for entry in summary.values()]
    rows = [
        [subject, str(first["frames"]), *(number(entry[subject]["f2"]) for entry in entries)]
        for subject, first in entries[0].items()
    ]
    return Table("F@2 by subject", ["Subject", "Frames", *summary], rows)


def splits(summary: Summary) -> Table:
    columns = [entry.get("splits", []) for entry in summary.values()]
    rows = [
        [str(i), *(number(split["f2"]) for split in row)]
        for i, row in enumerate(zip(*columns, strict=True), start=1)
    ]
    return Table("F@2 by split", ["Split", *summary], rows)


def paired_tests(summary: Summary, metrics: Iterable[str] = _TESTED) -> Table:
    pairs = list(combinations(summary, 2))

    def cell(test: Mapping[str, Any], metric: str) -> str:
        p = "" if test["p"] is None else f" (p = {test['p']:.2g})"
        return number(test["difference"], metric, "+") + p

    rows = [
        [METRICS[metric].title, *(cell(summary[a]["versus"][b][metric], metric) for a, b in pairs)]
        for metric in (metrics if pairs else ())
    ]
    header = ["", *(f"{a} minus {b}" for a, b in pairs)]
    return Table("Paired t-tests on the subjects' means", header, rows)


def _group(summary: Summary, group: str) -> Table:
    metrics = (name for name, metric in METRICS.items() if metric.group == group)
    return scores(summary, _GROUPS[group], metrics)


def headline(summary: Summary) -> Table:
    table = _group(summary, "surface")
    for title, key in (
        ("Calibration error", "calibration_error"),
        ("Median time (ms, one thread)", "time_ms"),
    ):
        table.rows.append([title, *(number(entry[key]) for entry in summary.values())])
    return table


def all_tables(summary: Summary) -> list[Table]:
    """The headline first."""
    tables = [headline(summary), _group(summary, "baka"), _group(summary, "alsinan")]
    if any(entry["missed"] for entry in summary.values()):
        tables.append(_group(summary, "missed"))
    tables += [subjects(summary), splits(summary), paired_tests(summary)]
    return [table for table in tables if table.rows]


def notes(summary: Summary) -> list[str]:
    return list(dict.fromkeys(note for entry in summary.values() for note in entry["notes"]))
