"""3D output, resuming and clusters."""

import json
import os
import subprocess
import sys
import time

import av
import nrrd
import numpy as np
import pytest
import trimesh
from distributed import Client, LocalCluster
from helpers import files, read_csv, real_data, usbone
from in_process import run
from PIL import Image
from recordings import FRAMES, POSES, region, write_config, write_dicom, write_plus
from scipy.spatial import cKDTree

import usbone_fast as ub
from usbone_fast.batch import archive

HEADER = ",".join(f"m{row}{column}" for row in range(4) for column in range(4))


def world(folder):
    return np.array(
        [[float(row[k]) for k in "xyz"] for row in read_csv(folder / "points.csv") if row["x"]]
    )


def expected_world(indices):
    return np.vstack([ub.Segmenter()(FRAMES[i], 0.2).to_world(POSES[i]) for i in indices])


def test_a_tracked_recording_becomes_a_cloud(tmp_path):
    path = write_plus(
        tmp_path / "a.mha", "UN", Seq_Frame0001_ProbeToTrackerTransformStatus="MISSING"
    )
    out = tmp_path / "out"
    result = usbone(
        "segment",
        path,
        "--config",
        write_config(tmp_path / "c.xml"),
        "-o",
        out,
        "--markups",
        "--volume",
        0.5,
        "--masks",
    )
    assert "1 frames have no valid pose" in result.stdout
    assert "0.2 x 0.2 mm per pixel, from the ImageToProbe transform" in result.stdout
    expected = expected_world([0, 2])
    np.testing.assert_allclose(world(out), expected, atol=1e-3)
    assert {row["frame"] for row in read_csv(out / "points.csv") if not row["x"]} == {"1"}

    cloud = trimesh.load(out / "cloud.ply")
    np.testing.assert_allclose(cloud.vertices, expected, atol=1e-3)
    assert b"comment SPACE=RAS" in (out / "cloud.ply").read_bytes()[:99]
    assert cloud.metadata["_ply_raw"]["vertex"]["data"]["confidence"].max() > 0.9
    (markup,) = json.loads((out / "points.mrk.json").read_text())["markups"]
    np.testing.assert_allclose(
        [p["position"] for p in markup["controlPoints"]], expected, atol=2e-3
    )
    volume, header = nrrd.read(str(out / "bone.seg.nrrd"))
    voxels = np.argwhere(volume) @ header["space directions"] + header["space origin"]
    assert cKDTree(voxels).query(expected)[0].max() < 0.44

    with av.open(str(out / "overlays/a.mp4")) as video:
        assert len(list(video.decode(video=0))) == 3
    mask = np.asarray(Image.open(out / "masks/a#2.png"))
    assert mask[tuple(np.round(ub.Segmenter()(FRAMES[2], 0.2).points).astype(int).T)].all()


@pytest.fixture
def posed_images(tmp_path):
    (tmp_path / "images").mkdir()
    for index, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(tmp_path / f"images/{index}.png")
    rows = [f"images/{i}.png," + ",".join(map(str, POSES[i].ravel())) for i in (2, 0)]
    (tmp_path / "poses.csv").write_text("\n".join([f"image,{HEADER}", *rows]))
    return tmp_path


@pytest.mark.parametrize(
    "spoil",
    [
        str,
        lambda t: (
            "Poses\n\n"
            + t.replace(",", ";")
            .replace("0.", "0,")
            .replace("0,png", "0.png")
            .replace("/", "\\")
            .upper()
        ),
    ],
)
def test_poses_from_a_table_also_give_the_scale(posed_images, spoil):
    table = posed_images / "poses.csv"
    table.write_text(spoil(table.read_text()))
    result = usbone("segment", "images", "--poses", table, "-o", "out", cwd=posed_images)
    assert "from the poses" in result.stdout
    np.testing.assert_allclose(world(posed_images / "out"), expected_world([0, 2]), atol=1e-3)
    assert [row["pose"] for row in read_csv(posed_images / "out/frames.csv")] == [
        "valid",
        "invalid",
        "valid",
    ]


def test_bad_poses_are_named(posed_images):
    arguments = ("segment", "images", "--poses", "poses.csv", "-o", "out")
    assert (
        "they must take (column, row, 0, 1)"
        in usbone(*arguments, "--spacing", 0.1, cwd=posed_images, status=1).stderr
    )
    (posed_images / "poses.csv").write_text(
        f"image,{HEADER}\n0.png," + ",".join(map(str, POSES[0].T.ravel()))
    )
    assert "row 2: m30 to m33" in usbone(*arguments, "--force", cwd=posed_images, status=2).stderr


def test_the_frames_before_a_truncation_are_kept(tmp_path):
    path = write_plus(tmp_path / "a.mha", compress=False)
    path.write_bytes(path.read_bytes()[:-999])
    result = usbone("segment", path, "--spacing", 0.2, "-o", tmp_path / "out", status=1)
    assert "ends after 2 of 3 frames" in result.stderr
    assert {row["frame"] for row in read_csv(tmp_path / "out/points.csv")} == {"0", "1"}


def test_no_patient_data_and_no_text_beside_the_field_gets_out(tmp_path):
    frame = FRAMES[0].copy()
    frame[:20, 160:] = 255
    path = write_dicom(tmp_path / "a.dcm", frame, SequenceOfUltrasoundRegions=[region(0, 150)])
    result = usbone("segment", path, "-o", tmp_path / "out")
    written = b"".join(files(tmp_path / "out").values()) + (result.stdout + result.stderr).encode()
    assert b"Secret" not in written
    assert b"ID4711" not in written
    assert not np.asarray(Image.open(tmp_path / "out/overlays/a.png").convert("L"))[:, 152:].any()


@pytest.fixture
def many(tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(12):
        np.save(tmp_path / f"in/{index}.npy", np.roll(np.tile(FRAMES, (20, 1, 1)), index, 2))
    usbone("segment", "in", "--spacing", 0.2, "--no-overlays", "-o", "whole", cwd=tmp_path)
    return tmp_path


SEGMENT_MANY = ("segment", "in", "--spacing", 0.2, "--no-overlays", "-o", "out", "--threads", 1)


@pytest.fixture
def started(many, monkeypatch):
    """The names of the parts that are begun after a run was interrupted in its fifth."""
    names, run_part = [], archive.run_part

    def interrupt_once(folder, sources, *rest, **options):
        names.append(sources[0].path.stem)
        if names == ["0", "1", "2", "3", "4"]:
            raise KeyboardInterrupt
        run_part(folder, sources, *rest, **options)

    monkeypatch.chdir(many)
    monkeypatch.setattr(archive, "run_part", interrupt_once)
    run(*SEGMENT_MANY, status=130)
    assert not (many / "out/points.csv").exists()
    names[:] = ["interrupted"]
    return names


def test_an_interrupted_run_resumes(many, started):
    os.utime(many / "in/1.npy", (0, 0))
    assert "Resumed: 3 of 12" in run(*SEGMENT_MANY)
    assert started[1:] == ["1", *map(str, range(4, 12))]
    assert files(many / "out") == files(many / "whole")


def test_a_repeat_with_a_typo_keeps_the_saved_work(many, started):
    run("segment", "inn", *SEGMENT_MANY[2:], status=2)
    run(*SEGMENT_MANY[:2], *SEGMENT_MANY[4:], status=2)
    assert "is saved in" in run("segment", "in/11.npy", *SEGMENT_MANY[2:])
    started[1:] = []
    run(*SEGMENT_MANY, "--force")
    assert started[1:] == [*map(str, range(4, 12))]
    assert files(many / "out") == files(many / "whole")


def test_a_cluster_that_loses_a_worker_gives_the_same(many):
    with (
        LocalCluster(
            n_workers=3, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        command = [
            sys.executable,
            "-m",
            "usbone_fast",
            "segment",
            "in",
            "--spacing",
            "0.2",
            "--no-overlays",
            "-o",
            "out",
        ]
        victim = next(iter(client.run(os.getpid).values()))
        process = subprocess.Popen([*command, "--scheduler", cluster.scheduler_address], cwd=many)
        while process.poll() is None and len(list(many.glob("out/.usbone-work/*/*.partial"))) < 3:
            time.sleep(0.005)
        assert process.poll() is None
        os.kill(victim, 9)
        assert process.wait(120) == 0
    assert files(many / "out") == files(many / "whole")


def test_a_lost_scheduler_is_named(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES)
    with LocalCluster(
        n_workers=0, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        command = "segment", "a.npy", "--spacing", "0.2", "-o", "out", "--scheduler"
        process = subprocess.Popen(
            [sys.executable, "-m", "usbone_fast", *command, cluster.scheduler_address],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
        )
        while process.poll() is None and not cluster.scheduler.tasks:
            time.sleep(0.01)
    _, said = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in said) == (2, False), said
    assert "was lost. What was done is saved: repeat the command" in said


def test_the_fibula_sweep_lies_on_its_ct_mesh(tmp_path):
    data = real_data("fibula")
    usbone(
        "segment", data / "images", "--poses", data / "poses.csv", "-o", tmp_path, "--no-overlays"
    )
    samples, _ = trimesh.sample.sample_surface(trimesh.load(data / "fibula.stl"), 10**6, seed=0)
    assert np.median(cKDTree(samples).query(world(tmp_path))[0]) < 0.8
