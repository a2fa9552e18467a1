"""What fine-tuning gains and loses: python experiments/fine_tuning.py DATA EARLIER.

Prints the table of docs/training.md. EARLIER is version 0.2.0's default model, which has seen no
ribs and no spines in vivo: git show e83425e:models/unet.safetensors > EARLIER
"""

import sys
import time
from pathlib import Path

import numpy as np

import usbone_fast as ub
from usbone_fast.evaluation import mean_f2
from usbone_fast.evaluation.tables import Table

TESTS = ("ribs", "spine", "limbs", "fibula", "spine-phantom")


def frames(data, name, count):
    """`count` frames of a manifest, evenly spread."""
    examples = ub.Dataset.open(Path(data, name)).examples
    return ub.Dataset(examples[i] for i in np.linspace(0, len(examples) - 1, count, dtype=int))


def main(data, earlier):
    starts = {"0.2.0": ub.Model(earlier), "default": ub.Model()}
    runs = [("0.2.0", "ribs/train.csv", 10), ("0.2.0", "spine/train.csv", 71)]
    runs += [("default", "ribs/val.csv", 10), ("default", "ribs/train.csv", 72)]
    tests = [ub.Dataset.open(Path(data, name, "test.csv")) for name in TESTS]
    before = {name: [mean_f2(model, test, 1) for test in tests] for name, model in starts.items()}
    rows = []
    for start, name, count in runs:
        began = time.process_time()
        chosen = frames(data, name, count)
        model = ub.train("unet", chosen, start=starts[start], threads=1, progress=False)
        seconds = time.process_time() - began
        changes = np.subtract([mean_f2(model, test, 1) for test in tests], before[start])
        cells = [f"{change:+.3f}" for change in changes]
        rows.append([start, f"{count} of `{name}`", *cells, f"{seconds:.0f}"])
    print(Table("", ["From", "Frames", *TESTS, "Seconds"], rows).markdown())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
