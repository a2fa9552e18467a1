"""The scores of several models on the same frames, and what can be concluded from them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..datasets import Dataset, Example
from .calibration import Reliability
from .metrics import COLUMNS, METRICS
from .predictors import Predictor
from .statistics import Totals, Values, paired_t_test


class Part(NamedTuple):
    """One test set: all frames, or one split of a cross-validation."""

    dataset: Dataset
    predictors: Sequence[Predictor]
    values: Values  #: (predictors, frames, COLUMNS).
    tallies: Values  #: For each predictor, the `calibration.tally` of all its points.


def _plain(value: float) -> float | None:
    """A number that JSON can hold."""
    return None if math.isnan(value) else float(value)


def _named(values: Values) -> dict[str, float | None]:
    return {name: _plain(value) for name, value in zip(METRICS, values, strict=False)}


class Results:
    """The figures of a `Comparison`, which its tables and its report are made from."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self.names = [predictor.name for predictor in parts[0].predictors]
        self.examples: list[Example] = [example for part in parts for example in part.dataset]
        self.values = np.concatenate([part.values for part in parts], axis=1)
        self.splits = np.repeat(np.arange(len(parts)), [len(part.dataset) for part in parts])
        subjects, self._subject_of = np.unique(
            [e.subject for e in self.examples], return_inverse=True
        )
        self.subjects: list[str] = subjects.tolist()

    def column(self, name: str) -> Values:
        """(models, frames): one metric, NaN where it does not apply."""
        return self.values[..., COLUMNS.index(name)]

    def reliability(self, name: str) -> Reliability:
        """How often a model's points are right, by their confidence. Empty for masks."""
        model = self.names.index(name)
        return Reliability.of(np.sum([part.tallies[model] for part in self.parts], axis=0))

    def _notes(self, model: int) -> list[str]:
        notes = [*self.parts[0].dataset.notes, *self.parts[0].predictors[model].notes]
        seen = self.column("trained_on")[model] > 0
        if seen.any():
            subjects = np.unique(self._subject_of[seen])
            related = np.isin(self._subject_of, subjects).sum() - seen.sum()
            more = f", and {related} more are of the same subjects" if related else ""
            notes.append(
                f"{self.names[model]} was trained on {seen.sum()} of these {len(seen)} frames"
                f"{more}. Its scores here overstate how it does on new subjects."
            )
        if len(self.subjects) < 2:
            notes.append("With a single subject there are no confidence intervals or tests.")
        return notes

    def summary(self) -> dict[str, dict[str, Any]]:
        """For each model, its figures as plain data: what `usbone evaluate --json` prints."""
        totals = [Totals.of(table[:, : len(METRICS)], self._subject_of) for table in self.values]
        means = [total.means() for total in totals]
        frames = np.bincount(self._subject_of)
        summary: dict[str, dict[str, Any]] = {}
        for model, name in enumerate(self.names):
            intervals = zip(METRICS, totals[model].interval(), strict=True)
            entry: dict[str, Any] = {
                **_named(totals[model].overall()),
                "frames": len(self.examples),
                "bone_free_frames": int((~np.isnan(self.column("false_surface")[model])).sum()),
                "trained_on_frames": int(self.column("trained_on")[model].sum()),
                "time_ms": _plain(float(np.median(self.column("time_ms")[model]))),
                "calibration_error": _plain(self.reliability(name).error),
                "counts": dict(zip(METRICS, map(int, totals[model].counts.sum(0)), strict=True)),
                "notes": self._notes(model),
                "ci95": {m: None if np.isnan(ci[0]) else ci.tolist() for m, ci in intervals},
                "subjects": {
                    subject: {"frames": int(frames[i]), **_named(means[model][i])}
                    for i, subject in enumerate(self.subjects)
                },
                "versus": {
                    other: _tests(means[model], means[i])
                    for i, other in enumerate(self.names)
                    if i != model
                },
            }
            if len(self.parts) > 1:
                entry["splits"] = list(
                    map(_named, Totals.of(self.values[model], self.splits).means())
                )
            summary[name] = entry
        return summary


def _tests(first: Values, second: Values) -> dict[str, dict[str, float | None]]:
    tests = zip(METRICS, map(paired_t_test, first.T, second.T), strict=True)
    return {
        metric: {"difference": _plain(test.difference), "p": _plain(test.p), "subjects": test.pairs}
        for metric, test in tests
    }
