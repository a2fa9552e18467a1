"""Sweeps and registration. experiments/registration.py measures their accuracy."""

import numpy as np
import peer_registration as peers
import pytest
from racing import OURS, against, real_data
from scipy.spatial.transform import Rotation

import usbone_fast as ub
from usbone_fast.mesh import transformed
from usbone_fast.simulation import phantom_bone, tracked_sweep

TRIALS = 5
FOUND_MM = 3


def hip(name):
    """A CT and its aligned ultrasound points, centred on the points."""
    trimesh, folder = pytest.importorskip("trimesh"), real_data("hips")
    bone = ub.io.read_mesh(folder / f"specimen00_{name}_ct.ply")
    points = np.array(trimesh.load(folder / f"specimen00_{name}_points.ply").vertices)
    centre = points.mean(axis=0)
    return ub.Mesh(bone.vertices - centre, bone.faces), points - centre


@pytest.fixture(params=["left_femur", "pelvis"])
def anatomy(request, benchmark):
    if not benchmark.enabled and request.param == "pelvis":
        pytest.skip("the femur is enough to check the benchmark")
    return hip(request.param)


def race_to_the_truth(benchmark, race, register, anatomy, *, degrees, shift_mm):
    """Time `register(points)` on displaced clouds, and return the share that it finds."""
    (bone, points), found, trials = anatomy, [], []
    targets = bone.surface_samples(1000)[0]
    for axis, way in np.random.default_rng(0).normal(size=(TRIALS, 2, 3)):
        moved = np.eye(4)
        turn = degrees * axis / np.linalg.norm(axis)
        moved[:3, :3] = Rotation.from_rotvec(turn, degrees=True).as_matrix()
        moved[:3, 3] = shift_mm * way / np.linalg.norm(way)
        trials.append((transformed(points, moved), moved))
    results = []
    race(lambda trial: results.append(register(trial[0]) @ trial[1]), trials)
    for matrix in results[:TRIALS]:
        errors = np.linalg.norm(transformed(targets, matrix) - targets, axis=1)
        assert np.isfinite(errors).all()
        found.append(errors.mean() < FOUND_MM)
    benchmark.extra_info["found"] = float(np.mean(found))
    return np.mean(found)


@against("Open3D")
def test_register_from_any_pose(benchmark, race, contestant, anatomy, threads):
    if contestant == OURS:
        registrar = ub.Registrar(anatomy[0], threads)

        def register(points):
            return registrar(points).matrix
    else:
        pytest.importorskip("open3d")
        register = peers.open3d_from_any_pose(anatomy[0])
    found = race_to_the_truth(benchmark, race, register, anatomy, degrees=130, shift_mm=0)
    assert found == 1 or contestant != OURS


@against("small_gicp")
def test_register_from_a_guess(benchmark, race, contestant, anatomy, threads):
    if contestant == OURS:
        registrar = ub.Registrar(anatomy[0], threads)

        def register(points):
            return registrar(points, start=np.eye(4)).matrix
    else:
        pytest.importorskip("small_gicp")
        register = peers.small_gicp_from_a_guess(anatomy[0], threads)
    found = race_to_the_truth(benchmark, race, register, anatomy, degrees=20, shift_mm=20)
    assert found == 1 or contestant != OURS


@against()
def test_prepare_a_pelvis(race, contestant, threads):
    bone = hip("pelvis")[0]
    assert race(lambda mesh: ub.Registrar(mesh, threads), [bone]).bone is bone


@pytest.fixture(scope="module")
def posed():
    scan, segmenter = tracked_sweep(phantom_bone(), frames=40), ub.Segmenter(threads=1)
    surfaces = [segmenter(shown.frame, shown.spacing) for shown in scan.frames()]
    return list(zip(surfaces, scan.poses, strict=True))


@against()
def test_add_a_frame_to_a_sweep(race, contestant, posed):
    sweep = ub.Sweep()
    race(lambda frame: sweep.add(*frame), posed)
    assert sweep.frames


@against("Open3D")
def test_mesh_a_sweep(race, contestant, threads):
    """A shaft as long as a fibula, with its frames 0.7 mm apart."""
    random, sweep, angles = np.random.default_rng(0), ub.Sweep(), np.linspace(-1, 1, 80)
    for y in np.arange(0, 390, 0.7):
        arc = np.column_stack([8 * np.sin(angles), np.full(80, y), 8 * np.cos(angles)])
        sweep.add_points(arc + random.normal(0, 0.2, 3), 1, (0, 0, -1))
    if contestant == OURS:
        mesh = race(ub.Sweep.mesh, [sweep])
    else:
        pytest.importorskip("open3d")
        cloud = sweep.points, sweep.directions, sweep.mesh().area_mm2
        mesh = race(lambda seen: peers.open3d_poisson(*seen, threads), [cloud])
    x, _, z = mesh.surface_samples(1000)[0].T
    assert np.median(np.abs(np.hypot(x, z) - 8)) < 1
