"""Rebuild bundled models: python models/build.py DATA [NAME...], then reinstall the package.

DATA holds the datasets of SHARES. Options were chosen on validation data, never on a test.csv.
An interrupted run resumes when it is started again.
"""

import csv
import subprocess
import sys
from pathlib import Path

import usbone_fast as ub
from usbone_fast.datasets import Example
from usbone_fast.datasets.labels import ControlPoints
from usbone_fast.model import build, serialise
from usbone_fast.parameters import Tracing
from usbone_fast.training.network.options import WORLD

MODELS = Path(__file__).parent
START = "e83425e"  # Version 0.2.0, whose script trains both networks from scratch.
SIBLING = "12958da"  # Its script trains `unet` on from START, with fewer decoys than today's.
#: Each dataset's share of the labelled training windows.
SHARES = {
    "limbs": 0.37,
    "spine-phantom": 0.06,
    "spine": 0.31,
    "ribs": 0.11,
    "soft-tissue": 0.11,
    "unlabelled": 0.04,
}
VALIDATION = ("limbs", "ribs", "soft-tissue")
UNET_GRID_AND_TRACING = {"max_rows": WORLD.max_rows, **WORLD.tracing._asdict()}
#: The nerve blocks of `unlabelled` that are model-labelled as free of bone. Many show vessels.
BONE_FREE_NERVES = (
    *(1, 3, 5, 6, 7, 8, 9, 10, 12, 13, 17, 18, 22, 23, 24, 25, 26, 29, 31, 32, 34, 38, 40, 41, 42),
    *(43, 44, 45, 46, 48, 49, 50, 51, 52, 57, 60, 61, 62, 63, 66, 67, 68, 74, 76, 77, 79, 82, 83),
    *(86, 96),
)


def foroughi() -> ub.Model:
    """The PLUS toolkit's settings, whose pixels are taken to be 0.1 mm. Nothing is trained."""
    parameters = {
        "sigma_mm": 0.5,
        "ridge_gain_mm2": 2.0,
        "shadow_sigma_mm": 0.6,
        "bone_threshold": 0.4,
        "margin_mm": 6.0,
        "min_brightness": 25.0,
        "peak_floor": 0.01,
    }
    return build(
        "foroughi", pitch_mm=0.1, parameters=parameters, tracing=Tracing(), tensors={}, training={}
    )


def committed(name: str, commit: str) -> ub.Model:
    command = ["git", "-C", MODELS, "show", f"{commit}:models/{name}.safetensors"]
    return ub.Model(subprocess.run(command, check=True, capture_output=True).stdout)


def training_set(data: Path, name: str) -> ub.Dataset:
    folder = data / name
    if name != "unlabelled":
        return ub.Dataset.open(folder / "train.csv")
    rows = csv.DictReader((folder / "frames.csv").read_text("utf-8").splitlines())
    spacings = {row["image"]: (float(row["spacing_mm"]),) * 2 for row in rows}
    images = [f"images/nerve_{number:03}.jpg" for number in BONE_FREE_NERVES]
    return ub.Dataset(
        [Example(i, "nerve blocks", spacings[i], folder / i, ControlPoints()) for i in images], name
    )


def continue_training(
    name: str, data: Path, output: Path | None, shares: dict[str, float] = SHARES, **options: object
) -> ub.Model:
    defaults = {"start": committed(name, START), "learning_rate": 7e-4}
    return ub.train(
        name,
        [training_set(data, dataset) for dataset in shares],
        output,
        recipe="world",
        validation=[data / dataset / "val.csv" for dataset in VALIDATION],
        threads=1,
        shares=tuple(shares.values()),
        rehearsal=0,
        weight_decay=0.05,
        bone_free=0.08,
        **(defaults | options),
    )


def averaged(first: ub.Model, second: ub.Model) -> ub.Model:
    """`first`, with the mean of two networks' weights. They must descend from one network."""
    own, other = first.tensors(), second.tensors()
    means = {name: (own[name] + other[name]) / 2 for name in own if name.startswith("layer")}
    return ub.Model(serialise(first.description, own | means))


def unet(data: Path, output: Path) -> None:
    """A long run learns its frames by heart. The mean of two keeps what they have in common."""
    settings, long = {"gates": True, **UNET_GRID_AND_TRACING}, output.with_suffix(".long")
    if not long.exists():
        continue_training("unet", data, long, steps=44_000, **settings)
    mean = averaged(ub.Model(long), committed("unet", SIBLING))
    continue_training("unet", data, output, start=mean, steps=400, learning_rate=3e-5, **settings)
    long.unlink()


def fusion(data: Path, output: Path) -> None:
    settings = {"max_rows": 384, "scanline_loss": WORLD.scanline_loss}
    tracing = {"no_bone_cost": 0.6, "min_probability": 0.35, "min_peak": 0.7}
    continue_training("fusion", data, output, steps=5000, **settings, **tracing)


def forest(data: Path, output: Path) -> None:
    labelled = [training_set(data, name) for name in SHARES if name != "unlabelled"]
    ub.train("forest", labelled, output, recipe="bundled", threads=1)


def logistic(data: Path, output: Path) -> None:
    ub.train("logistic", data / "limbs" / "train.csv", output, recipe="bundled", threads=1)


def main(data: str, *names: str) -> None:
    trained = {"logistic": logistic, "forest": forest, "fusion": fusion, "unet": unet}
    for name in names or ("foroughi", *trained):
        output = MODELS / f"{name}.safetensors"
        if name == "foroughi":
            foroughi().save(output)
        else:
            trained[name](Path(data), output)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
