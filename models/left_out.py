"""How the default's recipe does on a source that it never saw: python models/left_out.py DATA.

Prints a table of docs/accuracy.md. The starting weights know only `limbs` and `spine-phantom`.
"""

import sys
from pathlib import Path

from build import SHARES, UNET_GRID_AND_TRACING, continue_training
from card import on_pleura

import usbone_fast as ub
from usbone_fast.evaluation.tables import Table

STEPS = 3000
LEFT_OUT = ((), ("spine",), ("ribs",), ("soft-tissue", "unlabelled"))


def scores(model, data):
    tests = {n: ub.Dataset.open(data / n / "test.csv") for n in ("spine", "ribs", "soft-tissue")}
    spine, ribs, soft = (ub.evaluate(model, frames, threads=1) for frames in tests.values())
    pleura = on_pleura(ub.Segmenter(model), data / "ribs", tests["ribs"])
    return (
        f"{spine['f2']:.2f}",
        f"{ribs['f2']:.2f}",
        f"{pleura:.1%}",
        f"{soft['false_surface']:.1%}",
    )


def main(data):
    rows = []
    for names in LEFT_OUT:
        shares = {name: share for name, share in SHARES.items() if name not in names}
        options = {"steps": STEPS, "gates": False, **UNET_GRID_AND_TRACING}
        model = continue_training("unet", data, None, shares, **options)
        rows.append([" and ".join(f"`{n}`" for n in names) or "Nothing", *scores(model, data)])
    titles = ["`spine`, F@2", "`ribs`, F@2", "Points on the pleura", "`soft-tissue` with a point"]
    print(Table("", ["Left out", *titles], rows).markdown())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
