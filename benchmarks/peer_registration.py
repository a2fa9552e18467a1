"""Registration and meshing by other libraries. Each prepares the CT once, outside its timing.

Clouds and CTs must be centred on the origin, about which these libraries turn.
"""

import numpy as np

import usbone_fast as ub

#: From coarse to fine: the voxel that the clouds are thinned to, and the farthest match, in mm.
_LEVELS = ((4.0, 30.0), (2.0, 10.0), (1.0, 3.0))
_FEATURE_VOXEL_MM = 3.0
_CT_POINTS = 100_000


def _open3d_cloud(points, voxel_mm, normals=True):
    import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    cloud = cloud.voxel_down_sample(voxel_mm)
    if normals:
        cloud.estimate_normals(open3d.geometry.KDTreeSearchParamHybrid(3 * voxel_mm, 30))
    return cloud


def open3d_from_any_pose(bone):
    """FPFH features and RANSAC, and then robust point-to-plane ICP."""
    import open3d

    steps = open3d.pipelines.registration

    def described(points):
        cloud = _open3d_cloud(points, _FEATURE_VOXEL_MM)
        cloud.orient_normals_towards_camera_location(cloud.get_center())  # FPFH reads their signs.
        around = open3d.geometry.KDTreeSearchParamHybrid(5 * _FEATURE_VOXEL_MM, 100)
        return cloud, steps.compute_fpfh_feature(cloud, around)

    surface = bone.surface_samples(_CT_POINTS)[0]
    target, target_features = described(surface)
    targets = [_open3d_cloud(surface, voxel_mm) for voxel_mm, _ in _LEVELS]

    def register(points):
        open3d.utility.random.seed(0)
        source, features = described(points)
        reach_mm = 1.5 * _FEATURE_VOXEL_MM
        matrix = steps.registration_ransac_based_on_feature_matching(
            source,
            target,
            features,
            target_features,
            mutual_filter=True,
            max_correspondence_distance=reach_mm,
            checkers=[
                steps.CorrespondenceCheckerBasedOnEdgeLength(0.9),
                steps.CorrespondenceCheckerBasedOnDistance(reach_mm),
            ],
            criteria=steps.RANSACConvergenceCriteria(1_000_000, 0.999),
        ).transformation
        for (voxel_mm, reach_mm), level in zip(_LEVELS, targets, strict=True):
            robust = steps.TransformationEstimationPointToPlane(steps.TukeyLoss(reach_mm))
            thinned = _open3d_cloud(points, voxel_mm, normals=False)
            matrix = steps.registration_icp(thinned, level, reach_mm, matrix, robust).transformation
        return matrix

    return register


def small_gicp_from_a_guess(bone, threads):
    """Generalised ICP from the identity, with matches ever closer."""
    import small_gicp

    def prepared(points, voxel_mm):
        return small_gicp.preprocess_points(points, voxel_mm, num_threads=threads)

    surface = bone.surface_samples(_CT_POINTS)[0]
    targets = [prepared(surface, voxel_mm) for voxel_mm, _ in _LEVELS]

    def register(points):
        matrix = np.eye(4)
        for (voxel_mm, reach_mm), (target, tree) in zip(_LEVELS, targets, strict=True):
            source = prepared(points, voxel_mm)[0]
            matrix = small_gicp.align(
                target,
                source,
                tree,
                matrix,
                max_correspondence_distance=reach_mm,
                num_threads=threads,
                max_iterations=30,
            ).T_target_source
        return matrix

    return register


def open3d_poisson(points, directions, area_mm2, threads):
    """A Poisson surface with cells of about a millimetre, trimmed to its densest `area_mm2`."""
    import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    cloud.normals = open3d.utility.Vector3dVector(-directions)  # Chooses each normal's sign.
    cloud.estimate_normals(open3d.geometry.KDTreeSearchParamHybrid(4, 30))
    depth = int(np.ceil(np.log2(np.ptp(points, axis=0).max())))
    mesh, density = open3d.geometry.TriangleMesh.create_from_point_cloud_poisson(
        cloud, depth=depth, n_threads=threads
    )
    vertices, faces = np.asarray(mesh.vertices), np.asarray(mesh.triangles)
    faces = faces[np.argsort(-np.asarray(density)[faces].min(axis=1))]
    a, b, c = vertices[faces.T]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    return ub.Mesh(vertices, faces[np.cumsum(areas) <= area_mm2])
