"""The table and the plot of ratios: python benchmarks/report.py RESULTS.json... -o PLOT.png"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from racing import OURS


class Row(NamedTuple):
    """One job in one setting, beside its fastest peer."""

    size: str
    threads: int
    isa: str
    ours_ms: float
    worst_ms: float | None
    peer: str
    peer_ms: float

    @property
    def ratio(self):
        return self.peer_ms / self.ours_ms

    @property
    def where(self):
        return ", ".join(filter(None, [self.size, f"{self.threads} thr.", self.isa]))


def read(paths):
    """Each job's rows, from the files of `--benchmark-json`.

    Where several files hold one setting, each contestant gets its least median, since a shared
    machine only ever adds time.
    """
    groups = defaultdict(list)
    for path in paths:
        results = json.loads(path.read_text())
        machine = results["machine_info"]
        isa = machine["instruction_set"] + " (held)" * machine["peers_held"]
        for result in results["benchmarks"]:
            facts = result["extra_info"] | {"ms": 1000 * result["stats"]["median"]}
            groups[result["group"], isa].append(facts)
    jobs = defaultdict(list)
    for (_, isa), found in groups.items():
        found.sort(key=lambda facts: facts["ms"])
        ours = next((facts for facts in found if facts.get("contestant") == OURS), None)
        peer = next((facts for facts in found if facts.get("contestant") != OURS), None)
        if ours and peer:
            own = ours["size"], ours["threads"], isa, ours["ms"], ours.get("worst_ms")
            jobs[ours["job"]].append(Row(*own, peer["contestant"], peer["ms"]))
    return jobs


def plot(jobs, path):
    figure = Figure(figsize=(7.5, 1.2 + 0.3 * len(jobs)), layout="constrained")
    axes = figure.subplots()
    kinds = sorted({(row.isa, row.threads) for rows in jobs.values() for row in rows})
    for number, kind in enumerate(kinds):
        marks = [
            (row.ratio, place + 0.16 * (number - (len(kinds) - 1) / 2))
            for place, rows in enumerate(jobs.values())
            for row in rows
            if (row.isa, row.threads) == kind
        ]
        axes.plot(
            *np.transpose(marks), "os^Dv>"[number % 6], ms=3, label="{}, {} thr.".format(*kind)
        )
    axes.axvline(2, color="grey", lw=1)
    axes.set(xscale="log", xlabel="The fastest peer's time over ours; a mark for each setting")
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    axes.set_yticks(range(len(jobs)), list(jobs))
    axes.invert_yaxis()
    axes.grid(alpha=0.25)
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    figure.savefig(path, dpi=110)


def table(jobs):
    yield "| Job | Setting | Ours (ms) | Fastest peer | Peer (ms) | Ratio | Least ratio | Where |"
    yield "|---" * 8 + "|"
    for job, rows in jobs.items():
        shown = next((row for row in rows if row.size == "512x512"), rows[0])
        least = min(rows, key=lambda row: row.ratio)
        cells = job, shown.where, f"{shown.ours_ms:.3g}", shown.peer, f"{shown.peer_ms:.3g}"
        ratios = f"{shown.ratio:.1f}", f"{least.ratio:.1f}", least.where
        yield f"| {' | '.join([*cells, *ratios])} |"


def scans(jobs):
    """Every setting of the jobs that time each frame by itself."""
    yield "| Job | Setting | Ours (ms) | Our slowest frame (ms) | Peer (ms) | Ratio |"
    yield "|---" * 6 + "|"
    for job, rows in jobs.items():
        for row in (row for row in rows if row.worst_ms):
            times = (f"{ms:.2f}" for ms in (row.ours_ms, row.worst_ms, row.peer_ms))
            yield f"| {' | '.join([job, row.where, *times, f'{row.ratio:.1f}'])} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    if not (found := read(options.results)):
        parser.error("no job was timed beside a peer")
    print(*table(found), "", *scans(found), sep="\n")
    plot(found, options.output)
    print(f"\nThe plot is {options.output}.")
