"""Bones, and scans of them whose truth is known."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

import usbone_fast as ub
from usbone_fast.mesh import transformed
from usbone_fast.simulation import phantom_bone, tracked_sweep

bone = cache(phantom_bone)


@cache
def registrar():
    return ub.Registrar(bone(), threads=1)


def random_pose(seed):
    random, pose = np.random.default_rng(seed), np.eye(4)
    pose[:3, :3] = Rotation.from_quat(random.standard_normal(4)).as_matrix()
    pose[:3, 3] = random.uniform(-500, 500, 3)
    return pose


def seen_points(mesh, noise_mm=0.2, count=6000):
    """The part of an outward-wound mesh that faces a probe on its +x side."""
    points, normals = mesh.surface_samples(count)
    points = points[normals[:, 0] > 0.1]
    return points + np.random.default_rng(0).normal(0, noise_mm, points.shape)


def errors_mm(matrix, truth, targets):
    """How far `matrix` puts these points of the CT from where `truth` does."""
    moved = transformed(targets, matrix @ np.linalg.inv(truth))
    return np.linalg.norm(moved - targets, axis=1)


def error_mm(fit, truth):
    return errors_mm(fit.matrix, truth, fit.bone.surface_samples(500)[0]).mean()


def tube(radius_mm=10, length_mm=120, squash=1.0):
    angle, z = np.meshgrid(np.linspace(0, 2 * np.pi, 65), np.linspace(0, length_mm, 9))
    vertices = np.stack([radius_mm * np.cos(angle), squash * radius_mm * np.sin(angle), z], axis=-1)
    index = np.arange(angle.size).reshape(angle.shape)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return ub.Mesh(vertices.reshape(-1, 3), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3))


@cache
def simulated():
    """A short tracked sweep of the bone, and its frames."""
    scan = tracked_sweep(bone(), frames=40, beam=(-1, 0, 0))
    return scan, list(scan.frames())


def contours_at(poses):
    """That sweep's exact contours, for as many frames as there are poses."""
    sweep = ub.Sweep()
    for frame, pose in zip(simulated()[1], poses, strict=False):
        pixels = np.column_stack([frame.points[:, ::-1], np.zeros(len(frame.points))])
        sweep.add_points(transformed(pixels, pose), 1, pose[:3, 1])
    return sweep


@cache
def true_sweep():
    return contours_at(simulated()[0].poses)
