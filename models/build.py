"""Rebuild bundled models: python models/build.py DATA [NAME...], then reinstall the package.

DATA holds the datasets of SHARES. Options were chosen on validation data, never on a test.csv.
An interrupted run resumes when it is started again.
"""

import subprocess
import sys
from pathlib import Path

import usbone_fast as ub
from usbone_fast.model import build
from usbone_fast.parameters import Tracing
from usbone_fast.training.network.options import WORLD

MODELS = Path(__file__).parent
RELEASE = "e83425e"
#: Each dataset's share of the labelled training windows.
SHARES = {"limbs": 0.38, "spine-phantom": 0.07, "spine": 0.25, "ribs": 0.14, "soft-tissue": 0.16}
VALIDATION = ("limbs", "ribs", "soft-tissue")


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


def released(name: str) -> ub.Model:
    """A model as version 0.2.0 bundled it, which that version's script trains from scratch."""
    command = ["git", "-C", MODELS, "show", f"{RELEASE}:models/{name}.safetensors"]
    return ub.Model(subprocess.run(command, check=True, capture_output=True).stdout)


def training_sets(data: Path) -> list[Path]:
    return [data / dataset / "train.csv" for dataset in SHARES]


def continue_on_all_sets(name: str, data: Path, output: Path, **options: object) -> None:
    ub.train(
        name,
        training_sets(data),
        output,
        recipe="world",
        validation=[data / dataset / "val.csv" for dataset in VALIDATION],
        start=released(name),
        threads=1,
        shares=tuple(SHARES.values()),
        rehearsal=0,
        learning_rate=7e-4,
        weight_decay=0.05,
        bone_free=0.08,
        **options,
    )


def unet(data: Path, output: Path) -> None:
    settings = {"max_rows": WORLD.max_rows, "gates": True, **WORLD.tracing._asdict()}
    continue_on_all_sets("unet", data, output, steps=28_000, **settings)


def fusion(data: Path, output: Path) -> None:
    settings = {"max_rows": 384, "scanline_loss": WORLD.scanline_loss}
    tracing = {"no_bone_cost": 0.6, "min_probability": 0.35}
    continue_on_all_sets("fusion", data, output, steps=3000, **settings, **tracing)


def forest(data: Path, output: Path) -> None:
    ub.train("forest", training_sets(data), output, recipe="bundled", threads=1)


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
