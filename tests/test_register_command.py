"""From simulated frames to a registered bone, by each program that does so."""

import json
import re
import sys

import numpy as np
import pytest
import SimpleITK
import test_embedding as embedding
from helpers import read_csv
from in_process import run
from PIL import Image
from scans import bone, errors_mm, simulated, tube
from scipy.spatial import KDTree

from usbone_fast.io.meshes import read_mesh, write_mesh
from usbone_fast.io.transform_files import write_transform
from usbone_fast.mesh import transformed
from usbone_fast.simulation import Tracker

LPS = np.array([-1, -1, 1])


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, (scan, frames) = tmp_path_factory.mktemp("sweep"), simulated()
    (folder / "frames").mkdir()
    rows = ["image," + ",".join(f"m{i}{k}" for i in range(4) for k in range(4))]
    for number, (frame, pose) in enumerate(zip(frames, scan.poses, strict=True)):
        Image.fromarray(frame.frame).save(folder / f"frames/{number:02}.png")
        rows.append(",".join([f"frames/{number:02}.png", *map(str, pose.ravel())]))
    (folder / "poses.csv").write_text("\n".join(rows))
    write_mesh(folder / "<b>&.stl", bone())
    write_mesh(folder / "tube.stl", tube())
    return folder


def summary(folder):
    return json.loads((folder / "registration.json").read_text())


def test_simulated_contours_lie_on_the_mesh_and_the_tracker_lags():
    (scan, frames), surface = simulated(), KDTree(bone().surface_samples(100_000)[0])
    for frame, pose in list(zip(frames, scan.true_poses, strict=True))[2::7]:
        pixels = np.column_stack([frame.points[:, ::-1], np.zeros(len(frame.points))])
        assert surface.query(transformed(pixels, scan.world_to_ct @ pose))[0].max() < 0.4
    late = scan.tracked_by(Tracker(0, 0, lag_frames=1)).poses
    np.testing.assert_allclose(late[1:20, :3, 3], scan.true_poses[:19, :3, 3], atol=0.3)


def test_frames_and_results_give_one_trusted_fit(inputs, tmp_path):
    ct, first, second = inputs / "<b>&.stl", tmp_path / "first", tmp_path / "second"
    recording = inputs / "frames", "--poses", inputs / "poses.csv"
    assert "Trusted" in run("register", *recording, "--ct", ct, "-o", first)
    run("register", first, "--ct", ct, "-o", second)
    assert summary(first) == summary(second)

    found, targets = summary(first), bone().surface_samples(5000)[0]
    matrix = np.array(found["matrix"])
    assert (found["trusted"], found["reason"]) == (True, "")
    assert errors_mm(matrix, simulated()[0].world_to_ct, targets).mean() < found["error_mm"]["mean"]
    seen = transformed(read_mesh(first / "surface.ply").vertices, matrix)
    assert np.median(KDTree(targets).query(seen)[0]) < 1
    page = (first / "registration.html").read_text("utf-8")
    assert "&lt;b&gt;&amp;.stl" in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"]

    said = run("register", first, "--ct", inputs / "tube.stl", "-o", second, "--force", status=3)
    assert "NOT TRUSTED" in said
    assert not summary(second)["trusted"]
    assert [path.name for path in second.glob("*.tfm")] == ["UNTRUSTED_sweep_to_ct.tfm"]


def test_frames_without_poses_are_refused(inputs, tmp_path):
    arguments = inputs / "frames/05.png", "--spacing", 0.2, "--ct", inputs / "tube.stl"
    assert "--poses" in run("register", *arguments, "-o", tmp_path / "out", status=2)
    assert not (tmp_path / "out/registration.json").exists()


@pytest.mark.parametrize("space", ["RAS", None])
def test_itk_reads_the_transform_from_the_ct_to_the_sweep_in_lps(tmp_path, space):
    matrix, in_sweep = simulated()[0].world_to_ct, np.array([10.0, -20, 30])
    write_transform(tmp_path / "a.tfm", matrix, ct_space=space)
    in_ct = transformed(in_sweep, matrix) * (LPS if space else 1)
    back = SimpleITK.ReadTransform(str(tmp_path / "a.tfm")).TransformPoint(in_ct.tolist())
    np.testing.assert_allclose(back, in_sweep * LPS, atol=1e-6)


def test_the_demo_registers_its_bone(tmp_path):
    said = run("demo", "--frames", 36, "-o", tmp_path)
    assert float(re.search(r"([\d.]+) mm from the truth", said)[1]) < 1.5
    assert summary(tmp_path)["trusted"]
    assert np.nanmedian([float(row["f2"]) for row in read_csv(tmp_path / "timings.csv")]) > 0.85


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's build tools")
def test_the_navigation_example_registers_its_sweep(inputs, tmp_path):
    (scan, frames), lines = simulated(), []
    for number, (frame, pose) in enumerate(zip(frames, scan.poses, strict=True)):
        Image.fromarray(frame.frame).save(tmp_path / f"{number}.pgm")
        lines.append(" ".join(map(str, [f"{number}.pgm", *frame.spacing, *pose.ravel()])))
    (tmp_path / "sweep.txt").write_text("\n".join(lines))
    program = embedding.build("navigation", tmp_path, embedding.package_of("wheel")) / "navigation"
    said = embedding.run(program, "--ct", inputs / "<b>&.stl", tmp_path / "sweep.txt")[1]
    matrix = np.loadtxt(said.splitlines()[-4:])
    assert errors_mm(matrix, scan.world_to_ct, bone().vertices).mean() < 1.5
