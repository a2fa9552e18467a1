"""The surface that grows over a live scan, and its registration."""

from threading import Event

import numpy as np
import pyigtl
import pytest
from in_process import run
from live_rig import command_rig, expected, image, rig  # noqa: F401
from recordings import POSES
from scipy.spatial import cKDTree

from usbone_fast.io.meshes import write_mesh
from usbone_fast.simulation import phantom_bone, tracked_sweep

# ruff: noqa: F811

NORMAL = POSES[0][:3, 2] / np.linalg.norm(POSES[0][:3, 2])
STEPS = 12


def moved(step):
    """The first frame's pose, this many millimetres out of its plane."""
    pose = POSES[0].copy()
    pose[:3, 3] += step * NORMAL
    return pose


def scan(live, start=0, name="Image_Reference"):
    for step in range(start, start + STEPS):
        live.send(image(0, moved(step), stamp=100 + step, name=name))
        assert live.result().stamp == 100 + step


def reach(mesh):
    """From and to which step it runs."""
    steps = (mesh.points - POSES[0][:3, 3]) @ NORMAL
    return (steps.min(), steps.max()) if len(steps) else (np.inf, -np.inf)


def until(live, device, condition):
    """The first message of a device, from its newest on, for which the condition holds."""
    message = live.newest.get(device) or live.next(device)
    while not condition(message):
        message = live.next(device)
    return message


def surface_up_to(live, step):
    return until(live, "BoneSweep", lambda mesh: reach(mesh)[1] > step - 1)


@pytest.fixture(autouse=True)
def _without_rests(monkeypatch):
    monkeypatch.setattr("usbone_fast.live.scan._REST_SECONDS", 0.01)


def test_the_surface_grows_until_a_client_clears_it(rig):
    live = rig()
    scan(live)
    mesh = surface_up_to(live, STEPS - 1)
    assert {len(cell) for cell in mesh.polygons} == {3}
    assert reach(mesh) == pytest.approx((0, STEPS - 1), abs=1)
    seen = np.vstack([expected(0, moved(step)) for step in range(STEPS)])
    assert cKDTree(seen).query(mesh.points)[0].max() < 1.5

    live.watch()  # A client that comes late.
    assert reach(live.next("BoneSweep"))[1] > STEPS - 2
    live.viewer.sendall(pyigtl.StringMessage("Clear\n", device_name="Command").pack())
    until(live, "BoneSweep", lambda mesh: not len(mesh.points))
    scan(live, start=50)
    assert reach(surface_up_to(live, 49 + STEPS))[0] == pytest.approx(50, abs=1)


@pytest.mark.parametrize(
    ("before", "after", "first_step"),
    [
        ("Image_Reference", "Image_Reference", 0),
        ("Image_Reference", "Image_Tracker", 50),
        ("Image", "Image", 50),
    ],
)
def test_a_scan_outlasts_a_restart_only_in_the_same_named_space(rig, before, after, first_step):
    live = rig()
    scan(live, name=before)
    live.scanner.close()
    assert live.result().is_clear
    live.accept()
    scan(live, start=50, name=after)
    assert reach(surface_up_to(live, 49 + STEPS))[0] == pytest.approx(first_step, abs=1)


def test_frames_do_not_wait_for_a_registration(rig):
    started, may_end = Event(), Event()

    def slow_registrar(sweep, start):
        started.set()
        may_end.wait()
        raise ValueError("it took long")

    live = rig(registrar=slow_registrar)
    scan(live)
    assert started.wait(30)
    scan(live, start=STEPS)
    may_end.set()
    until(live, "Registration", lambda state: state.string == "not trusted: it took long")


def test_the_transform_is_sent_once_it_is_trusted(command_rig, tmp_path):
    bone = phantom_bone()
    write_mesh(tmp_path / "ct.stl", bone)
    sweep = tracked_sweep(bone, frames=40, beam=(-1, 0, 0))
    frames = [scene.frame[::2, ::2] for scene in sweep.frames()]
    poses = sweep.poses @ np.diag([2, 2, 2, 1])
    live = command_rig("--ct", tmp_path / "ct.stl")
    assert live.next("Registration").string.startswith("not trusted: no bone")
    for index, (frame, pose) in enumerate(zip(frames, poses, strict=True)):
        live.send(image(0, pose, stamp=100 + index, name="Image_Reference", pixels=frame))
        live.result()
        if index == 3:
            until(live, "Registration", lambda state: "no bone" not in state.string)
            assert "SweepToCT" not in live.newest
    until(live, "Registration", lambda state: state.string.startswith("trusted"))
    error = live.newest["SweepToCT"].matrix @ np.linalg.inv(sweep.world_to_ct) - np.eye(4)
    assert np.linalg.norm(bone.vertices @ error[:3, :3].T + error[:3, 3], axis=1).mean() < 3

    live.viewer.sendall(pyigtl.StringMessage("clear").pack())
    until(live, "Registration", lambda state: "no bone" in state.string)
    live.watch()
    live.newest.clear()
    live.next("Registration")
    assert "SweepToCT" not in live.newest
    assert "the registration is trusted" in live.stop()


def test_a_bad_ct_is_refused_before_serving(tmp_path):
    said = run("serve", "--replay", tmp_path, "--ct", tmp_path / "absent.stl", status=2)
    assert "absent.stl" in said
    assert "Serving" not in said
