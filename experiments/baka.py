"""Baka et al.'s experiment on public limb data: python experiments/baka.py DATA [THREADS].

Prints the tables of docs/experiments.md. Every method has the paper's parameters.
"""

import sys
from functools import cache
from pathlib import Path

import usbone_fast as ub
from usbone_fast.evaluation.tables import Table
from usbone_fast.parameters import FEATURE_NAMES

TRIALS = [
    ("humerus", "humerus"),
    ("tibia", "tibia"),
    ("humerus", "tibia"),
    ("tibia", "humerus"),
    ("both", "both"),
    ("both", "fibula"),
]


def without(*names):
    return {"channels": [name for name in FEATURE_NAMES if name not in names]}


ABLATIONS = {
    "nothing": {},
    "border-to-border": without("border_to_border"),
    "centrality": without("centrality"),
    "both distances": without("border_to_border", "centrality"),
    "Gabor step": {"gabor_weight": 0},
}


def main(data, threads=None):
    threads = threads and int(threads)

    @cache
    def frames(site, part):
        if site == "fibula":
            return ub.Dataset.open(Path(data, "fibula/test.csv"))
        limbs = ub.Dataset.open(Path(data, f"limbs/{part}.csv"))
        return limbs.select(lambda example: site == "both" or site in example.name)

    @cache
    def model(method, site, removed):
        if method == "foroughi":
            return method
        options = ABLATIONS[removed]
        return ub.train(method, frames(site, "train"), threads=threads, progress=False, **options)

    def triple(scores, kind):
        return " / ".join(
            f"{scores[f'{kind}_{part}']:.2f}" for part in ("recall", "precision", "f")
        )

    rows = []
    for method in ("foroughi", "logistic", "forest"):
        for source, target in TRIALS:
            if method == "foroughi" and target not in (source, "fibula"):
                continue
            scores = ub.evaluate(
                model(method, source, "nothing"), frames(target, "test"), threads=threads
            )
            failures = round(scores["segmentation_failed"] * scores["frames"])
            trial = target if method == "foroughi" else f"{source} → {target}"
            figures = triple(scores, "segmentation"), triple(scores, "classification")
            rows.append(
                [
                    method,
                    trial,
                    *figures,
                    f"{failures} of {scores['frames']}",
                    f"{scores['f2']:.2f}",
                ]
            )
    header = ["Method", "Train → test", "Segmentation", "Classification", "Failures", "F@2"]
    print(Table("", header, rows).markdown(), end="\n\n", flush=True)

    rows = []
    for method in ("logistic", "forest"):
        models = [model(method, "both", removed) for removed in ABLATIONS]
        limbs, fibula = (
            list(ub.compare(models, frames(site, "test"), threads=threads).summary().values())
            for site in ("both", "fibula")
        )
        for removed, here, there in zip(ABLATIONS, limbs, fibula, strict=True):
            test = here["versus"].get(method, {}).get("segmentation_f")
            scores = f"{here['segmentation_f']:.3f}", f"{test['p']:.2g}" if test else ""
            rows.append([method, removed, *scores, f"{there['segmentation_f']:.3f}"])
    header = [
        "Method",
        "Without",
        "Segmentation F, limbs",
        "p against all",
        "Segmentation F, fibula",
    ]
    print(Table("", header, rows).markdown())


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
