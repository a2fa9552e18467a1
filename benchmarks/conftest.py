"""Times each stage beside its peers, and ends with a table of the ratios."""

import itertools
import os
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import usbone_fast as ub

DATA = Path(os.environ.get("USBONE_DATA", Path(__file__).parents[2] / "shared" / "data"))
REAL = (DATA / "limbs/val.csv").exists()
timings = defaultdict(dict)


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def frames():
    """Eight 512 x 512 frames at 0.1 mm."""
    if not REAL:
        return [ub.simulate(seed).frame for seed in range(8)]
    return [e.load()[0] for e in ub.Dataset.open(DATA / "limbs/val.csv").examples[5::30]]


@pytest.fixture
def race(benchmark):
    """Time `function` on each of `inputs` in turn. Names that start with "ours" are ours."""

    def run(group, name, function, inputs):
        for item in inputs:
            function(item)
        cycle = itertools.cycle(inputs)
        benchmark.group = group
        result = benchmark(lambda: function(next(cycle)))
        if benchmark.stats:
            timings[group][name] = 1000 * np.percentile(benchmark.stats.stats.data, (50, 99))
        return result

    return run


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write(f"\n{'Real' if REAL else 'Simulated'} frames, {ub._core.instruction_set()}.\n")
    write("| Job | Contestant | Median (ms) | 99th percentile (ms) | Time over ours |")
    write("|---|---|---|---|---|")
    for group, entries in timings.items():
        ours = next(
            (times[0] for name, times in entries.items() if name.startswith("ours")), np.nan
        )
        for name, (median, tail) in entries.items():
            write(f"| {group} | {name} | {median:.3g} | {tail:.3g} | {median / ours:.3g} |")
