import pickle

import numpy as np
import pytest
from helpers import fan_scene, small_scene
from scans import random_pose
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

import usbone_fast as ub
from usbone_fast.sweep import beam_directions

RADIUS_MM = 12
DOWN = 0, 0, -1


def arc(y_mm, lift_mm=0.0):
    """A frame across the top of a cylinder along y."""
    angles = np.linspace(-0.9, 0.9, 100)
    x, z = RADIUS_MM * np.sin(angles), RADIUS_MM * np.cos(angles)
    return np.column_stack([x, np.full(100, y_mm), z + lift_mm])


def swept(positions_mm, noise_mm=0.0, sweep=None):
    random, sweep = np.random.default_rng(0), ub.Sweep() if sweep is None else sweep
    for y_mm in positions_mm:
        sweep.add_points(arc(y_mm) + random.normal(0, noise_mm, 3), 0.9, DOWN)
    return sweep


def pieces(mesh):
    edges = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    return connected_components(coo_matrix((np.ones(len(edges[0])), edges)), directed=False)[0]


def test_a_surface_lands_where_its_pose_puts_it_and_a_lost_pose_is_skipped():
    shown = small_scene(1)
    surface = ub.Segmenter("logistic")(shown.frame, shown.spacing)
    pose = random_pose(0) @ np.diag([*shown.spacing[::-1], 1, 1])
    sweep = ub.Sweep()
    sweep.add(surface, np.full((4, 4), np.nan))
    sweep.add(surface, pose)
    apart = np.linalg.norm(sweep.points[:, None] - surface.to_world(pose), axis=2)
    assert apart.min(axis=1).max() < 0.5
    assert apart.min(axis=0).max() < 1.5
    np.testing.assert_allclose(sweep.directions - random_pose(0)[:3, 1], 0, atol=1e-9)
    assert (sweep.frames, sweep.skipped, set(sweep.first_frames)) == (1, 1, {1})
    assert sweep.confidence.mean() == pytest.approx(surface.confidence.mean(), abs=0.1)
    with pytest.raises(ValueError, match="transposed"):
        sweep.add(surface, pose.T)


def test_a_fans_beams_come_from_its_apex():
    shown = fan_scene("sector")
    surface = ub.Segmenter()(shown.frame, shown.spacing)
    rays = ((surface.points - surface.geometry.apex) * shown.spacing)[:, ::-1]
    directions = beam_directions(surface, np.diag([*shown.spacing[::-1], 1, 1]))
    assert len(rays) > 10
    np.testing.assert_allclose(directions[:, :2], rays / np.hypot(*rays.T)[:, None], atol=1e-4)


@pytest.mark.parametrize("step_mm", [0.3, 1.5, 3, 5])
def test_the_mesh_is_one_smooth_piece_that_faces_the_probe_and_ends_with_the_scan(step_mm):
    positions = np.arange(0, 45.1, step_mm)
    mesh = swept(np.random.default_rng(0).permutation(positions), noise_mm=0.1).mesh()
    x, y, z = mesh.vertices.T
    assert pieces(mesh) == 1
    assert mesh.area_mm2 == pytest.approx(45 * 1.8 * RADIUS_MM, rel=0.15 if step_mm > 2 else 0.08)
    assert np.percentile(np.abs(np.hypot(x, z) - RADIUS_MM), 95) < 0.3
    assert -1 < y.min() < y.max() < 46
    assert np.abs(np.arctan2(x, z)).max() < 0.9 + 1 / RADIUS_MM
    points, normals = mesh.surface_samples(1000)
    assert np.percentile(np.sum(normals * points * (1, 0, 1), axis=1) / RADIUS_MM, 1) > 0.95


def test_the_mesh_leaves_out_strays_and_does_not_bridge_what_was_not_scanned():
    sweep = swept([*range(20), *range(35, 55)])
    sweep.add_points(arc(10, lift_mm=6), 0.9, DOWN)
    sweep.add_points(np.random.default_rng(0).uniform((-10, 0, 15), (10, 55, 35), (60, 3)), 1, DOWN)
    for y_mm in range(40, 50):
        sweep.add_points(arc(y_mm, lift_mm=9), 0.1, DOWN)
    x, y, z = sweep.mesh().vertices.T
    assert pieces(sweep.mesh()) == 2
    assert np.abs(np.hypot(x, z) - RADIUS_MM).max() < 0.5
    assert not ((y > 20) & (y < 34)).any()


@pytest.mark.parametrize(
    ("confidence", "length_mm", "kept"), [(0.9, 5, True), (0.55, 5, False), (0.55, 20, True)]
)
def test_a_doubtful_piece_must_be_larger_to_be_kept(confidence, length_mm, kept):
    sweep = ub.Sweep()
    for y_mm in np.arange(0, length_mm, 0.5):
        sweep.add_points(arc(y_mm), confidence, DOWN)
    assert bool(sweep.mesh().area_mm2) == kept


@pytest.mark.parametrize("positions", [[], [3], [3] * 50])
def test_one_line_is_no_surface(positions):
    assert swept(positions).mesh().faces.shape == (0, 3)


def test_rescanning_adds_no_points():
    positions = np.tile(np.arange(0, 20, 0.4), 20)
    sweep = swept(positions, noise_mm=0.3)
    early = len(sweep)
    assert len(swept(np.tile(positions, 5), 0.3, sweep)) < 1.25 * early


def test_copies_are_independent_and_clear_forgets():
    sweep = swept(range(10))
    points, copies = sweep.points, [sweep.copy(), pickle.loads(pickle.dumps(sweep))]
    sweep.clear()
    assert (sweep.points.shape, sweep.frames) == ((0, 3), 0)
    for copy in copies:
        np.testing.assert_array_equal(copy.points, points)
        assert len(swept(range(10), sweep=copy)) == len(points)


@pytest.mark.parametrize(
    ("confidence", "direction", "message"),
    [(1.5, DOWN, "confidence"), (np.nan, DOWN, "confidence"), (1, (0, 0, 0), "direction")],
)
def test_a_bad_frame_adds_nothing(confidence, direction, message):
    sweep = ub.Sweep()
    with pytest.raises(ValueError, match=message):
        sweep.add_points(arc(0), confidence, direction)
    assert (len(sweep), sweep.frames) == (0, 0)
