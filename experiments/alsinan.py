"""Alsinan et al.'s experiment on public limb data: python experiments/alsinan.py DATA [THREADS].

Prints the tables of docs/experiments.md. The three networks get the same steps, batches and
augmentation, and nearly the same arithmetic, on five splits of the 16 subjects outside test.csv.
"""

import sys
from pathlib import Path

import usbone_fast as ub
from usbone_fast.evaluation import tables

BUDGET = "steps=800 localisation=centre refine_mm=0"
NETWORKS = {
    "U-Net": f"unet widths=16,24,32,48,64 {BUDGET}",
    "U-Net with phase": f"unet widths=16,24,32,48,64 inputs=image,phase {BUDGET}",
    "Fusion": f"fusion widths=12,16,24,32,48 phase_widths=12,16,24,32,48 {BUDGET}",
}
METRICS = ("f_score", "iou", "hamming_loss", "rand_error", "aed_mm", "aed_found_mm", "f2")


def main(data, threads=None):
    parts = [ub.Dataset.open(Path(data, f"limbs/{name}.csv")) for name in ("train", "val")]
    dataset = ub.Dataset([example for part in parts for example in part], "limbs")
    summary = ub.cross_validate(
        NETWORKS, dataset, splits=5, threads=threads and int(threads)
    ).summary()
    for table in (
        tables.scores(summary, "", METRICS),
        tables.paired_tests(summary, METRICS),
        tables.splits(summary),
    ):
        print(table.markdown(), end="\n\n")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
