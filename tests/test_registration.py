import pickle

import numpy as np
import pytest
from helpers import real_data
from scans import (
    bone,
    contours_at,
    error_mm,
    errors_mm,
    random_pose,
    registrar,
    seen_points,
    simulated,
    true_sweep,
    tube,
)
from scipy.spatial.transform import Rotation

import usbone_fast as ub
from usbone_fast.mesh import transformed
from usbone_fast.simulation import Tracker


def fit_from(seed, points, to=None):
    truth = random_pose(seed)
    return (to or registrar())(transformed(points, np.linalg.inv(truth))), truth


@pytest.mark.parametrize("seed", range(4))
def test_any_pose_is_found_among_outliers_and_a_neighbouring_bone(seed):
    points = seen_points(bone())
    strays = np.random.default_rng(seed).uniform((-20, -40, -10), (50, 40, 100), (400, 3))
    neighbour = seen_points(tube(6, 90), count=2500) + np.array([0, 32, 0])
    fit, truth = fit_from(seed, np.vstack([points, strays, neighbour]))
    assert (fit.trusted, fit.reason, fit.verdict) == (True, "", "trusted")
    assert error_mm(fit, truth) < 0.2
    assert fit.inliers[: len(points)].mean() > 0.99
    assert not fit.inliers[-len(neighbour) :].any()


def test_lone_strays_count_for_little_even_where_they_fill_more_space_than_the_bone():
    points = seen_points(bone())
    strays = np.random.default_rng(0).uniform((-60, -60, -20), (60, 60, 110), (len(points), 3))
    fit, truth = fit_from(0, np.vstack([points, strays]))
    assert fit.trusted
    assert error_mm(fit, truth) < 0.2


@pytest.mark.parametrize("degrees", [20, 180])
def test_a_guess_is_refined_or_overruled(degrees):
    start = np.eye(4)
    start[:3, :3] = Rotation.from_rotvec([degrees, 0, 0], degrees=True).as_matrix()
    start[:3, 3] = 12, 12, 10
    fit = registrar()(seen_points(bone()), start=start.round(3))
    assert fit.trusted
    assert error_mm(fit, np.eye(4)) < 0.2


def test_results_repeat_on_any_number_of_threads_and_survive_pickling():
    fits = [ub.Registrar(bone(), threads=3)(true_sweep()), registrar()(true_sweep())]
    fits.append(pickle.loads(pickle.dumps(fits[0])))
    for fit in fits[1:]:
        np.testing.assert_array_equal(fit.matrix, fits[0].matrix)
        np.testing.assert_array_equal(fit.error_mm([1, 2, 3]), fits[0].error_mm([[1, 2, 3]]))


def test_the_bound_covers_a_trackers_errors_and_grows_away_from_the_scan():
    fit, targets = registrar()(true_sweep()), bone().surface_samples(300)[0]
    bounds = fit.error_mm(targets)
    assert fit.trusted
    assert (errors_mm(fit.matrix, simulated()[0].world_to_ct, targets) < bounds).mean() > 0.9
    assert 0.3 < bounds.mean() < 2
    assert bounds.mean() == pytest.approx(fit.mean_error_mm, rel=0.05)
    assert fit.error_mm([[0, 0, 500]]) > 2 * bounds.max()


def test_the_bound_allows_for_a_lag_that_one_pass_hides_and_a_return_pass_cancels():
    scan = simulated()[0]
    poses = scan.tracked_by(Tracker(0, 0, lag_frames=0.2)).poses  # Frames lie 4.3 mm apart.
    one_pass, both = (registrar()(contours_at(poses[:count])) for count in (20, 40))
    assert one_pass.residual_mm < 0.1
    assert 0.8 < error_mm(one_pass, scan.world_to_ct) < one_pass.mean_error_mm
    assert error_mm(both, scan.world_to_ct) < both.mean_error_mm < 0.8 * one_pass.mean_error_mm


@pytest.mark.parametrize(("squash", "faults"), [(1, {"slides", "rolls"}), (0.6, {"slides"})])
def test_a_stretch_of_shaft_is_not_trusted_and_its_bound_says_so(squash, faults):
    shaft = tube(squash=squash)
    points = seen_points(shaft)
    fit, _ = fit_from(0, points[np.abs(points[:, 2] - 60) < 25], ub.Registrar(shaft))
    assert fit.residual_mm < 0.3
    assert not fit.trusted
    assert fit.verdict in faults
    assert "scan an end of the bone" in fit.reason
    assert fit.mean_error_mm > 10


def test_a_long_twisted_shaft_slides_and_a_cone_rolls():
    shaft, cone = tube(length_mm=400, squash=0.5), tube()
    twist = Rotation.from_rotvec(np.outer(shaft.vertices[:, 2], (0, 0, 0.003)))
    twisted = ub.Mesh(twist.apply(shaft.vertices.copy()), shaft.faces)
    tapered = ub.Mesh(cone.vertices * (1 + cone.vertices[:, 2:] * (0.03, 0.03, 0)), cone.faces)
    for mesh, verdict in ((twisted, "slides"), (tapered, "rolls")):
        points = seen_points(mesh)
        middle = np.abs(points[:, 2] / mesh.vertices[:, 2].max() - 0.5) < 0.4
        assert ub.Registrar(mesh, 1)(points[middle]).verdict == verdict


def test_a_bone_that_repeats_is_ambiguous_and_a_guess_chooses():
    vertices, faces = bone().vertices, bone().faces
    pair = ub.Mesh([*vertices, *vertices + np.array([0, 80, 0])], [*faces, *faces + len(vertices)])
    twins = ub.Registrar(pair)
    for y_mm in (0, 80):
        start = np.eye(4)
        start[1, 3] = y_mm + 5
        fit = twins(seen_points(bone()), start)
        assert fit.verdict == "ambiguous"
        assert "80 mm away" in fit.reason
        assert fit.matrix[1, 3] == pytest.approx(y_mm, abs=0.5)


def test_a_bone_as_small_as_a_carpal_can_be_trusted():
    small = ub.Mesh(bone().vertices * (0.6, 0.6, 0.33), bone().faces)
    fit, truth = fit_from(0, seen_points(small), ub.Registrar(small, 1))
    assert fit.trusted
    assert error_mm(fit, truth) < 0.2


def test_the_wrong_side_is_named():
    fit, _ = fit_from(0, seen_points(bone()) * (1, -1, 1))
    assert fit.verdict == "wrong_side"
    assert np.isinf(fit.error_mm([[0, 0, 0]])).all()


@pytest.mark.parametrize(
    "points",
    [
        lambda: seen_points(tube(25, 200)),
        lambda: seen_points(bone()) * 1.25,
        lambda: np.random.default_rng(0).uniform(0, 60, (3000, 3)),
        lambda: np.linspace((0, 0, 0), (50, 0, 0), 200),
    ],
    ids=["another bone", "a larger bone", "noise", "a line"],
)
def test_what_is_not_this_bone_is_not_trusted(points):
    fit, _ = fit_from(0, points())
    assert not fit.trusted
    assert fit.reason
    assert np.isfinite(fit.matrix).all()


def test_no_patch_is_both_trusted_and_wrong():
    random, points = np.random.default_rng(1), seen_points(bone(), noise_mm=0.5)
    for seed in range(15):
        near = np.linalg.norm(points - random.choice(points), axis=1) < random.uniform(10, 40)
        fit, truth = fit_from(seed, points[near])
        assert not fit.trusted or error_mm(fit, truth) < 2


def test_only_surfaces_that_face_the_probe_can_be_seen():
    from_within = ub.Sweep()
    from_within.add_points(true_sweep().points, 1, -true_sweep().directions)
    assert not registrar()(from_within).trusted


def test_winding_holes_slivers_and_a_marrow_cavity_do_not_matter():
    random, vertices, faces = np.random.default_rng(0), bone().vertices, bone().faces.copy()
    flipped = random.random(len(faces)) < 0.5
    faces[flipped] = faces[flipped, ::-1]
    faces = faces[random.random(len(faces)) > 0.02]
    cavity = vertices * (0.7, 0.7, 0.9) + (0, 0, 4.5)
    damaged = ub.Mesh([*vertices, *cavity], [*faces, *bone().faces + len(vertices), (5, 5, 9)])
    fit = ub.Registrar(damaged)(true_sweep())
    assert fit.trusted
    assert error_mm(fit, registrar()(true_sweep()).matrix) < 0.15


@pytest.mark.parametrize(
    ("points", "start", "message"),
    [
        (np.zeros((5, 3)), None, "too few points"),
        (ub.Sweep(), None, "too few points"),
        (np.zeros((50, 2)), None, r"shape \(n, 3\)"),
        (np.full((50, 3), np.nan), None, "point 0 is NaN"),
        (np.linspace((0, 0, 0), (0.2, 0.1, 0), 50), None, "in metres"),
        (np.linspace((0, 0, 0), (1e9, 0, 0), 50), None, "the limit is"),
        (np.eye(50, 3) * 30, np.eye(3), "4x4"),
        (np.eye(50, 3) * 30, np.diag([2, 2, 2, 1]), "rigid"),
        (np.eye(50, 3) * 30, np.diag([1, 1, -1, 1]), "rigid"),
        (np.eye(50, 3) * 30, random_pose(0).T, "transposed"),
        (np.eye(50, 3) * 30, np.full((4, 4), np.nan), "NaN"),
    ],
)
def test_a_bad_scan_or_start_is_refused(points, start, message):
    with pytest.raises(ValueError, match=message):
        registrar()(points, start)


@pytest.mark.parametrize(
    ("vertices", "faces", "message"),
    [
        (np.eye(3) * 0.1, [(0, 1, 2)], "in metres"),
        (np.eye(3) * 3000, [(0, 1, 2)], "the limit is 2000 mm"),
        (np.eye(3) * np.nan, [(0, 1, 2)], "vertex 0 is NaN"),
        (np.eye(3) * 30, [(0, 1, 3)], "names vertex 3"),
        (np.eye(3) * 30, [(0, 1, 2**32 + 2)], "names vertex 4294967298"),
        (np.eye(3) * 30, [(0, 1, 1)], "degenerate"),
        (np.eye(3) * 30, [], "no faces"),
        (np.eye(3) * 30, np.broadcast_to([0, 1, 2], (10_000_001, 3)), "10 million"),
    ],
)
def test_a_bad_mesh_is_refused(vertices, faces, message):
    with pytest.raises(ValueError, match=message):
        ub.Registrar(ub.Mesh(vertices, faces))


def test_each_result_shows_itself_in_a_notebook():
    sweep = true_sweep()
    for shown, words in ((sweep, "40 frames"), (bone(), "faces"), (registrar()(sweep), "trusted")):
        assert words in repr(shown)
        assert len(repr(shown)) < 60
        assert shown._repr_png_().startswith(b"\x89PNG")
    assert ub.Sweep()._repr_png_() is None


def test_a_real_femur_is_found_and_the_other_side_is_not():
    trimesh, folder = pytest.importorskip("trimesh"), real_data("hips")
    left = ub.Registrar(ub.io.read_mesh(folder / "specimen00_left_femur_ct.ply"))
    for side in ("left", "right"):
        cloud = trimesh.load(folder / f"specimen00_{side}_femur_points.ply")
        fit, truth = fit_from(0, np.array(cloud.vertices), left)
        assert fit.trusted == (error_mm(fit, truth) < 3) == (side == "left")


def test_a_guess_does_not_hide_that_a_nearly_symmetric_pelvis_is_mirrored():
    trimesh, folder = pytest.importorskip("trimesh"), real_data("hips")
    pelvis = ub.Registrar(ub.io.read_mesh(folder / "specimen00_pelvis_ct.ply"), 1)
    mirrored = trimesh.load(folder / "specimen00_pelvis_points.ply").vertices * (-1, 1, 1)
    guess = pelvis(mirrored).matrix
    for moved in map(random_pose, range(30)):
        fit = pelvis(transformed(mirrored, moved), guess @ np.linalg.inv(moved))
        assert fit.verdict == "wrong_side"
