"""Both papers' comparisons on spines in vivo: python experiments/spine.py DATA [THREADS].

Prints the table of docs/experiments.md. Every method is trained on spine/train.csv alone, on a grid
that suits those frames' coarse detail.
"""

import sys
from pathlib import Path

from alsinan import NETWORKS

import usbone_fast as ub
from usbone_fast.evaluation.tables import Table
from usbone_fast.training.options import parse_settings

METHODS = {
    "logistic": "logistic pitch_mm=0.3",
    "forest": "forest pitch_mm=0.3",
    **{name: f"{text} pitch_mm=0.6 window_px=128" for name, text in NETWORKS.items()},
}
METRICS = {
    "segmentation_recall": "Recall",
    "segmentation_precision": "Precision",
    "f_score": "F-score",
    "aed_found_mm": "Distance, where bone was reported (mm)",
    "f2": "F@2",
}


def main(data, threads=None):
    threads = threads and int(threads)
    models = {"foroughi": ub.Model("foroughi")}
    for name, text in METHODS.items():
        method, *settings = text.split()
        frames, options = Path(data, "spine/train.csv"), parse_settings(settings)
        models[name] = ub.train(method, frames, threads=threads, progress=False, **options)
    rows = []
    for name, model in models.items():
        scores = ub.evaluate(model, Path(data, "spine/test.csv"), threads=threads)
        failures = round(scores["segmentation_failed"] * scores["frames"])
        rows.append([name, *(f"{scores[key]:.2f}" for key in METRICS), str(failures)])
    print(Table("", ["Method", *METRICS.values(), "Failures"], rows).markdown())


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
