import csv
import os
import re
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import oracles
import pytest
from PIL import Image

import usbone_fast as ub
from usbone_fast.datasets import Label
from usbone_fast.evaluation.metrics import Truth
from usbone_fast.model import serialise
from usbone_fast.training.network import trainer
from usbone_fast.training.network.options import NetworkOptions

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # It would like pyfftw.
    import phasepack  # noqa: F401

ROOT = Path(__file__).parents[1]
MODELS = ub.Model.bundled_names()
#: Odd, prime, tiny and one-pixel sizes, and some that fill whole tiles.
SHAPES = [(1, 1), (1, 37), (40, 1), (3, 5), (17, 33), (64, 64), (61, 131), (150, 47)]
SMALL_FOREST = {"recipe": "bundled", "trees": 2, "positives": 3000, "negatives": 6000}


def real_data(name):
    path = Path(os.environ.get("USBONE_DATA", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        pytest.skip(f"needs the public data set {name}; set USBONE_DATA")
    return path


@cache
def scene(seed, **options):
    return ub.simulate(seed, **options)


def small_scene(seed):
    return scene(seed, shape=(192, 176), spacing=0.2)


#: In frames of 340 x 440 pixels of 0.2 mm.
FANS = {
    "curvilinear": ub.FanField((-170.0, 220.0), (40.0, 98.0), (-26.0, 26.0)),
    "sector": ub.FanField((4.0, 215.0), (1.0, 64.0), (-40.0, 40.0)),
    "steered": ub.FanField((-70.0, 170.0), (18.0, 78.0), (-22.0, 38.0)),
    "cut off": ub.FanField((-25.0, 220.0), (10.0, 70.0), (-55.0, 55.0)),
}


def fan_scene(name, seed=0):
    return scene(seed, shape=(340, 440), spacing=0.2, fan=FANS[name])


def speckle(shape, seed=0):
    """Noise with a few bright ridges, in 0-255."""
    random = np.random.default_rng(seed)
    y, x = np.indices(shape)
    image = random.rayleigh(25, shape)
    for row, slope in random.uniform((0, -1), (shape[0], 1), (3, 2)):
        image += 150 * np.exp(-(((y - row - slope * x) / 3) ** 2))
    return image.clip(0, 255).astype(np.float32)


def arch(seed=0):
    """A small frame in which Foroughi's method, the cheapest, finds bone at 0.1 mm."""
    y, x = np.indices((110, 48))
    below = y - 72 - seed - (x - 24) ** 2 / 90
    return np.round(
        speckle(y.shape, seed).clip(0, 50) * (below < 0) + 200 * np.exp(-(below**2) / 20)
    )


def point_scores(points, contour, spacing, rows=512):
    label = Label(np.zeros((rows, len(contour)), bool), contour)
    return Truth(label, spacing).point_scores(points, 1)


def assert_same(first, second):
    np.testing.assert_array_equal(first.points, second.points)
    np.testing.assert_array_equal(first.confidence, second.confidence)
    np.testing.assert_array_equal(first.grid_probability, second.grid_probability)


def agreement(first, second, spacing=0.1):
    """F@0.5 between two sets of points."""
    if not len(first) or not len(second):
        return float(len(first) == len(second))
    distances = np.linalg.norm((first[:, None] - second) * spacing, axis=2)
    precision, recall = ((distances.min(axis=axis) <= 0.5).mean() for axis in (0, 1))
    return 2 * precision * recall / (precision + recall)


def random_forest(seed, depths=(0, 3, 6)):
    """Trees whose thresholds lie where features do, and some of whose leaves are silent."""
    random = np.random.default_rng(seed)
    feature, child, root = [], [], []
    for depth in depths:
        root.append(len(feature))
        splits = 2**depth - 1
        child += [root[-1] + 2 * i + 1 for i in range(splits)] + [
            *random.integers(8, size=splits + 1)
        ]
        feature += [*random.integers(3336, size=splits)] + [-1] * (splits + 1)
    feature = np.array(feature, np.int32)
    votes = random.integers(2**16, size=(8, 16), dtype=np.uint16)
    votes[:3] = 0
    threshold = np.where(feature < 1536, 0.5, 0) + random.normal(0, 0.02, len(feature))
    tensors = {"feature": feature, "child": np.int32(child), "root": np.int32(root), "votes": votes}
    tensors["threshold"] = threshold.astype(np.float32)
    return ub.Model(serialise(ub.Model("forest").description, tensors))


ARCHITECTURES = {
    "fusion": NetworkOptions(widths=(8, 12, 16), phase_widths=(4, 8)),
    "odd widths": NetworkOptions(widths=(3, 5, 9, 2), phase_widths=(1, 6), block=1),
    "no skips": NetworkOptions(widths=(6, 20), inputs=("image", "phase"), skips=False, convs=1),
}


def random_network(options):
    layers = trainer.graph("fusion", options)
    return trainer.assemble(
        "fusion", options, layers, trainer.random_tensors(layers, options.block), {}
    )


def network_oracle(model, image, phase):
    parameters = model.description["parameters"]
    return oracles.network(parameters["layers"], model.tensors(), parameters["block"], image, phase)


def write_dataset(folder, seeds):
    lines = ["image,label,subject,spacing_mm"]
    for kind in ("images", "labels"):
        (folder / kind).mkdir(parents=True)
    for seed in seeds:
        Image.fromarray(small_scene(seed).frame).save(folder / f"images/{seed}.png")
        Image.fromarray(small_scene(seed).label).save(folder / f"labels/{seed}.png")
        lines.append(f"images/{seed}.png,labels/{seed}.png,s{seed % 4},0.2")
    (folder / "manifest.csv").write_text("\n".join(lines) + "\n")
    return folder / "manifest.csv"


def blocks(page, language):
    """A page's examples in one language."""
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def files(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def python(*arguments, cwd=None, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment, timeout=600
    )


def usbone(*arguments, status=0, **options):
    result = python("-m", "usbone_fast", *arguments, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result
