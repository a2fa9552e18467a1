"""The search's kernel and the distance grid, against brute force. Every instruction set runs it."""

import numpy as np
from scans import bone, error_mm, random_pose, registrar, seen_points
from scipy.spatial import KDTree

from usbone_fast.mesh import transformed


def distance_oracle(mesh, points):
    """To the nearest of so many points of the surface that they lie 0.15 mm apart."""
    return KDTree(mesh.surface_samples(300_000)[0]).query(points)[0]


def test_exact_points_are_found_exactly_and_measured_as_by_brute_force():
    exact = seen_points(bone(), noise_mm=0)
    off = exact[::10] + np.random.default_rng(0).normal(0, 2, exact[::10].shape)
    truth = random_pose(0)
    fit = registrar()(transformed(np.vstack([exact, off]), np.linalg.inv(truth)))
    assert fit.trusted
    assert error_mm(fit, truth) < 0.06
    difference = np.abs(fit.distances_mm - distance_oracle(bone(), fit.points))
    # A cell of the grid holds one plane, which parts from a curved bone towards its corners.
    assert np.percentile(difference, 95) < 0.2
    assert difference.max() < 1
