"""Whole commands, from start to finish, beside scripts that do the same with the peers."""

import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import peers
import pytest
import runtimes
from PIL import Image
from racing import OURS, against

import usbone_fast as ub
from usbone_fast.io.meshes import write_mesh
from usbone_fast.simulation import phantom_bone, tracked_sweep

USBONE = (sys.executable, "-m", "usbone_fast")
PEER = (sys.executable, Path(__file__).with_name("peer_command.py"))

pytestmark = pytest.mark.benchmark(min_rounds=3, max_time=1)


def _run(command):
    """`register` exits with 3 if it does not trust its fit, which is the same work."""
    result = subprocess.run([*map(str, command)], capture_output=True, text=True)
    assert result.returncode in (0, 3), result.stderr


@pytest.fixture(scope="session")
def folder(setting, pytestconfig):
    """Holds `one` and `many` PNGs, and a manifest whose label is only there to be scored."""
    folder, frames = setting.scratch / "commands", setting.frames
    count = 8 if pytestconfig.getoption("benchmark_disable") else 200
    rows, columns = frames[0].shape
    label = np.zeros((rows, columns), bool)
    label[rows // 2 : rows // 2 + 5, columns // 4 : -columns // 4] = True
    for name in ("one", "many"):
        (folder / name).mkdir(parents=True)
    Image.fromarray(label).save(folder / "label.png")
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{number}.png")
    (folder / "one/0.png").hardlink_to(folder / "0.png")
    lines = ["image,label,subject,spacing_mm"]
    for copy, number in enumerate(islice(cycle(range(len(frames))), count)):
        (folder / f"many/{copy}.png").hardlink_to(folder / f"{number}.png")
        lines.append(f"many/{copy}.png,label.png,s{number},{setting.spacing}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder


def _export(frames, spacing, folder):
    """The default network, at 8 bits, for the scripts."""
    pytest.importorskip("openvino")
    model = ub.Model()
    pitch, block = model.description["pitch_mm"], model.description["parameters"]["block"]
    images = [peers.resized(frame, spacing, pitch, block) for frame in frames]
    return runtimes.quantised(runtimes.fixed(model, images[0].shape, folder / "a.onnx"), images)


@pytest.fixture(scope="session")
def exported(setting, folder):
    return _export(setting.frames, setting.spacing, folder)


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    """The demo's sweep: a folder with `frames`, their poses and a CT; and the scripts' network."""
    folder = tmp_path_factory.mktemp("sweep")
    scan = tracked_sweep(phantom_bone(), frames=80, beam=(-1, 0, 0))
    scenes = list(scan.frames())
    (folder / "frames").mkdir()
    lines = [",".join(["image", *(f"m{row}{column}" for row, column in np.ndindex(4, 4))])]
    for number, (scene, pose) in enumerate(zip(scenes, scan.poses, strict=True)):
        Image.fromarray(scene.frame).save(folder / f"frames/{number}.png", compress_level=1)
        lines.append(",".join([f"frames/{number}.png", *map(str, pose.flat)]))
    (folder / "poses.csv").write_text("\n".join(lines))
    write_mesh(folder / "ct.ply", scan.bone)
    return folder, _export([scene.frame for scene in scenes[::20]], scenes[0].spacing[0], folder)


@pytest.fixture
def duel(race, contestant, threads):
    def run(ours, job, *arguments):
        ours = *USBONE, *ours, "--threads", threads, "--force"
        race(_run, [ours if contestant == OURS else (*PEER, job, threads, *arguments)])

    return run


@pytest.mark.parametrize("images", ["one", "many"])
@against("A script")
def test_usbone_segment(duel, setting, folder, exported, images):
    ours = "segment", folder / images, "-o", folder / f"out-{images}", "--spacing", setting.spacing
    duel(ours, "segment", folder / images, folder / "peer", exported)


@against("A script")
def test_usbone_suggest(duel, setting, folder, exported):
    ours = "suggest", folder / "many", "-o", folder / "to-label", "--spacing", setting.spacing
    duel((*ours, "-n", 4), "suggest", folder / "many", folder / "peer", exported)


@against("A script")
def test_usbone_register(duel, sweep):
    pytest.importorskip("open3d")
    folder, network = sweep
    poses, ct = folder / "poses.csv", folder / "ct.ply"
    ours = "register", folder / "frames", "--poses", poses, "--ct", ct, "-o", folder / "out"
    duel(ours, "register", poses, ct, folder / "peer", network)


@against("A script")
def test_usbone_evaluate(duel, folder, exported):
    duel(("evaluate", folder / "manifest.csv"), "evaluate", folder / "manifest.csv", exported)


@against("A script")
def test_usbone_train_logistic(duel, folder):
    manifest = folder / "manifest.csv"
    ours = "train", "logistic", manifest, "--recipe", "bundled", "-o", folder / "model"
    duel(ours, "train", manifest)


@pytest.mark.parametrize("contestant", ["import numpy", "import usbone_fast", "usbone info"])
def test_start(race, contestant):
    imports = contestant.startswith("import")
    race(_run, [(sys.executable, "-c", contestant) if imports else (*USBONE, "info")])
