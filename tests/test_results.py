"""What `usbone segment` writes and says, and what it leaves alone."""

import json
import sys
from pathlib import Path

import nrrd
import numpy as np
import pytest
from helpers import files, read_csv
from in_process import run
from PIL import Image
from recordings import FRAMES, POSES, PROBES, words, write_config, write_dicom, write_plus
from scipy import ndimage
from scipy.spatial import cKDTree

import usbone_fast as ub
from usbone_fast import batch
from usbone_fast.io import clouds

HEADER = ",".join(f"m{row}{column}" for row, column in np.ndindex(4, 4))


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for index, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(f"in/{index}.png")
    write_plus(Path("a.mha"))
    write_config(Path("c.xml"))


def segment(*arguments, output="out", status=0):
    return run("segment", *arguments, "-o", output, "--threads", 1, status=status)


def column(name, table="out/points.csv"):
    return [row[name] for row in read_csv(Path(table))]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_force_replaces_every_result_and_none_of_the_user_s_files():
    write("out/bone.seg.nrrd", "mine")
    write("out/masks/mine.png", "mine")
    segment("a.mha", "--config", "c.xml", "--masks", "--markups")
    segment("in/0.png", "--spacing", 0.2, "--force")
    left = files(Path("out"))
    assert left.pop("bone.seg.nrrd") == left.pop("masks/mine.png") == b"mine"
    assert set(left) == {".usbone-results.json", "points.csv", "frames.csv", "overlays/0.png"}


@pytest.mark.parametrize("mine", ["bone.seg.nrrd", "masks/a#1.png", "points.csv", "cloud.ply"])
def test_a_file_of_the_user_s_in_the_way_is_refused_before_any_work(monkeypatch, mine):
    monkeypatch.delattr(batch.archive, "run_part")
    write(f"out/{mine}", "mine")
    said = segment("a.mha", "--config", "c.xml", "--masks", "--volume", 1, "--force", status=2)
    assert f"{Path(mine)} already exists" in said
    assert files(Path("out")) == {mine: b"mine"}


def test_results_among_the_inputs_are_skipped_and_the_user_s_namesakes_are_read():
    Path("in/features").mkdir()
    Path("in/2.png").rename("in/features/2.png")
    for output in ("in/first", "in", "in", "out"):
        segment("in", "--spacing", 0.2, "--masks", "--force", output=output)
        sources = column("source", f"{output}/frames.csv")
        assert [Path(name).as_posix() for name in sources] == [
            "in/0.png",
            "in/1.png",
            "in/features/2.png",
        ]


def test_each_frame_has_its_own_scale():
    poses = POSES.copy()
    poses[1] = poses[1] @ np.diag([1.25, 1.25, 1, 1])
    np.save("a.npy", FRAMES)
    write("poses.csv", "\n".join([HEADER, *(words(pose).replace(" ", ",") for pose in poses)]))
    assert "varies from 0.2 to 0.25" in segment("a.npy", "--poses", "poses.csv", "--no-overlays")
    assert column("row_mm", "out/frames.csv") == ["0.2", "0.25", "0.2"]
    truth = [
        ub.Segmenter()(frame, spacing).to_world(pose)
        for frame, spacing, pose in zip(FRAMES, (0.2, 0.25, 0.2), poses, strict=True)
    ]
    found = list(batch.read_cloud(Path("out")).frames())
    for index, (points, world) in enumerate(zip(found, truth, strict=True)):
        np.testing.assert_allclose(points["position"], world, atol=1e-3)
        assert set(points["frame"]) == {index}


def test_two_spaces_are_never_mixed():
    text = Path("a.mha").read_bytes().replace(b"ReferenceToTracker", b"TheNeedleToTracker")
    Path("b.mha").write_bytes(text)
    both = "a.mha", "b.mha", "--config", "c.xml", "--no-overlays"
    assert "Reference for a.mha; Tracker for b.mha" in segment(*both, status=2)
    assert not Path("out/points.csv").exists()
    assert "in the coordinate frame Tracker" in segment(*both, "--reference", "Tracker")
    assert column("space", "out/frames.csv") == ["Tracker"] * 6
    for name in ("cloud.ply", "cloud.vtk"):
        assert b"coordinate frame: Tracker\n" in Path("out", name).read_bytes()[:200]
    cloud = batch.read_cloud(Path("out"))
    frames = list(cloud.frames())
    assert (cloud.space, [points["frame"][0] for points in frames]) == ("Tracker", [*range(6)])
    pose = ub.io.read("a.mha", "c.xml", reference="Tracker").poses[0]
    assert np.allclose(pose[:3, 3], (PROBES[0] @ (10, 50, -1, 1))[:3])
    world = ub.Segmenter()(FRAMES[0], 0.2).to_world(pose)
    np.testing.assert_allclose(frames[3]["position"], world, atol=1e-3)


def test_a_space_s_name_cannot_change_a_header():
    assert clouds.header_text("SPACE=LPS\nend_header") == "SPACE%3DLPS%0Aend_header"


def test_untracked_points_beside_tracked_ones_have_empty_positions():
    Path("in/0.png").rename("in/=a,,,\nb.png" if sys.platform != "win32" else "in/=a,,,b.png")
    segment("in", "a.mha", "--config", "c.xml", "--spacing", 0.2, "--no-overlays")
    rows = read_csv(Path("out/points.csv"))
    assert {row["source"] for row in rows} == set(column("source", "out/frames.csv"))
    assert {(row["source"] == "a.mha", row["z"] != "") for row in rows} == {(1, 1), (0, 0)}


def test_min_confidence_leaves_points_out_of_every_result():
    confidence = np.concatenate([ub.Segmenter()(frame, 0.2).confidence for frame in FRAMES])
    least = float(np.median(confidence))
    segment("a.mha", "--config", "c.xml", "--min-confidence", least)
    kept = confidence[confidence >= least]
    np.testing.assert_allclose(np.float64(column("confidence")), kept, atol=1e-4)
    np.testing.assert_allclose(np.load("out/cloud.npy")["confidence"], kept, atol=1e-6)
    assert sum(map(int, column("points", "out/frames.csv"))) == len(kept) < len(confidence)
    for bad in ("nan", 90):
        assert "--min-confidence" in segment("in", "--min-confidence", bad, status=2)


def test_depth_gives_the_scale():
    assert "from the given depth" in segment("in/0.png", "--depth", 0.2 * len(FRAMES[0]))
    assert float(*column("row_mm", "out/frames.csv")) == pytest.approx(0.2, rel=0.03)


def test_numbered_deep_images_share_one_white():
    deep = [FRAMES[0] * np.uint16(gain) for gain in (3, 6, 3)]
    for index, frame in enumerate(deep):
        Image.fromarray(frame).save(f"in/{index}.png")
    Image.fromarray(FRAMES[0]).save("in/3.png")
    assert segment("in", "--spacing", 0.2, "--no-overlays").count("white is") == 1
    surfaces = [ub.Segmenter()(frame, 0.2, value_range=(0, 2047)) for frame in deep]
    surfaces.append(ub.Segmenter()(FRAMES[0], 0.2))
    confidence = np.concatenate([surface.confidence for surface in surfaces])
    np.testing.assert_allclose(np.float64(column("confidence")), confidence, atol=1e-4)


def voxels():
    volume, header = nrrd.read("out/bone.seg.nrrd")
    return volume, np.argwhere(volume) @ header["space directions"] + header["space origin"]


def extruded(steps_mm):
    """Save the first frame again and again, moved out of its plane. Returns its bone and poses."""
    poses = np.array([POSES[0]] * len(steps_mm))
    poses[:, :3, 3] += np.outer(steps_mm, POSES[0][:3, 2] / 0.2)
    np.save("a.npy", FRAMES[[0] * len(poses)])
    write("poses.csv", "\n".join([HEADER, *(words(pose).replace(" ", ",") for pose in poses)]))
    surface = ub.Segmenter()(FRAMES[0], 0.2)
    return surface, poses


def test_the_volume_is_filled_between_frames():
    surface, poses = extruded(np.arange(0, 20, 2))
    segment("a.npy", "--poses", "poses.csv", "--volume", 0.5, "--no-overlays")
    volume, centres = voxels()
    assert ndimage.label(volume, np.ones((3, 3, 3)))[1] == len(surface.segments)
    between = surface.to_world((poses[4] + poses[5]) / 2)
    assert np.percentile(cKDTree(centres).query(between)[0], 90) < 0.5
    seen = np.vstack([surface.to_world(pose) for pose in poses])
    assert cKDTree(seen).query(centres)[0].max() < 1.8


def test_a_volume_of_frames_far_apart_holds_their_points():
    surface, poses = extruded([0, 30])
    said = segment("a.npy", "--poses", "poses.csv", "--volume", 0.5, "--no-overlays")
    assert "span no surface" in said
    seen = np.vstack([surface.to_world(pose) for pose in poses])
    assert cKDTree(voxels()[1]).query(seen)[0].max() < 0.44
    assert cKDTree(seen).query(voxels()[1])[0].max() < 0.44


def test_results_give_the_sweep_that_their_frames_give():
    surface, poses = extruded(np.arange(5))
    segment("a.npy", "--poses", "poses.csv", "--no-overlays")
    direct, read = ub.Sweep(), batch.read_cloud(Path("out")).sweep()
    for pose in poses:
        direct.add(surface, pose)
    assert read.frames == 5
    np.testing.assert_allclose(read.points, direct.points, atol=1e-3)
    np.testing.assert_allclose(read.directions, direct.directions, atol=1e-5)


def test_thinned_markups_are_told(monkeypatch):
    monkeypatch.setattr(clouds, "MAX_MARKUPS", 50)
    monkeypatch.setattr(clouds, "_PIECE_POINTS", 64)
    said = segment("a.mha", "--config", "c.xml", "--markups", "--no-overlays")
    points = np.load("out/cloud.npy")["position"]
    assert f"holds 50 of the {len(points)} points" in said
    (markup,) = json.loads(Path("out/points.mrk.json").read_text())["markups"]
    chosen = points[np.linspace(0, len(points) - 1, 50).round().astype(int)]
    np.testing.assert_allclose([p["position"] for p in markup["controlPoints"]], chosen, atol=1e-3)
    assert len(list(batch.read_cloud(Path("out")).frames())) == 3


def test_a_message_about_many_files_is_said_once():
    for index in range(3, 40):
        Image.new("L", (8, 8)).save(f"in/{index}.png")
    said = segment("in", "a.mha", status=2)
    assert said.count("give --spacing") == 1
    assert f"40 files ({Path('in/0.png')}, " in said
    assert "a.mha: it carries no scale; it is tracked, so give its PLUS configuration" in said
    assert not Path("out").exists()


def test_many_scales_take_one_line(tmp_path):
    for step in (0.2, 0.21, 0.22, 0.23):
        write_dicom(tmp_path / f"{step}.dcm", FRAMES[:1], PixelSpacing=[step, step])
    said = run("segment", *sorted(tmp_path.glob("*.dcm")), "--no-overlays", "-o", tmp_path / "out")
    assert said.count("Scale") == 1
    assert "4 different ones, such as 0.2 x 0.2 mm per pixel, from the DICOM PixelSpacing" in said


@pytest.mark.parametrize(
    ("module", "option", "extra"),
    [("nrrd", ["--volume", 1], "files"), ("distributed", ["--scheduler", "unused"], "cluster")],
)
def test_a_missing_extra_is_named_before_any_work(monkeypatch, module, option, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in segment("a.mha", "--config", "c.xml", *option, status=2)
    assert not Path("out").exists()
