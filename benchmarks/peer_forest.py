"""OpenCV's structured edge detector, made to do as much work as our forest."""

import cv2
import numpy as np

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.parameters import FeatureParameters


def _shape_of_our_forest():
    """Its trees, and on sample patches its mean depth, share of voting leaves and mean votes."""
    tensors, sampler = ub.Model("forest").tensors(), _core.FrameSampler(0.1, FeatureParameters())
    random, depths, votes = np.random.default_rng(0), [], []
    for seed in range(4):
        sampler.load(ub.simulate(seed).frame, (0.1, 0.1))
        positions = random.integers(sampler.select_scale(1), size=(200, 2), dtype=np.int32)
        for patch in sampler.patch_features(positions, range(3336)).T / _core.FEATURE_UNIT:
            for node in tensors["root"]:
                depths.append(0)
                while (feature := tensors["feature"][node]) >= 0:
                    node = tensors["child"][node] + (patch[feature] >= tensors["threshold"][node])
                    depths[-1] += 1
                leaf = tensors["votes"][tensors["child"][node]]
                votes.append(np.unpackbits(leaf.view("u1")).sum())
    voting = [count for count in votes if count]
    share = len(voting) / len(votes)
    return len(tensors["root"]), int(np.mean(depths)), share, int(np.mean(voting))


def detector(path):
    """With full trees, of our forest's path length and votes, on its fewest channels, seven.

    It cannot run our features, so only its time compares.
    """
    trees, depth, voting_share, votes_per_leaf = _shape_of_our_forest()
    random = np.random.default_rng(0)
    splits, nodes = 2**depth - 1, 2 ** (depth + 1) - 1
    children = [2 * node + 2 for node in range(splits)] + [0] * (splits + 1)
    # Splits on differences, at 0, send patches both ways.
    ids = random.integers(7 * 256, 7 * 556, trees * nodes)
    voting = np.tile(np.arange(nodes) >= splits, trees) & (
        random.random(trees * nodes) < voting_share
    )
    boundaries = np.cumsum([0, *(voting * votes_per_leaf)])
    options = {
        "stride": 2,
        "shrinkNumber": 2,
        "patchSize": 32,
        "patchInnerSize": 16,
        "numberOfGradientOrientations": 1,
        "gradientSmoothingRadius": 0,
        "regFeatureSmoothingRadius": 2,
        "ssFeatureSmoothingRadius": 8,
        "gradientNormalizationRadius": 4,
        "selfsimilarityGridSize": 5,
        "numberOfTrees": trees,
        "numberOfTreesToEvaluate": trees,
    }
    lists = {
        "childs": np.tile(children, trees),
        "featureIds": ids,
        "thresholds": np.zeros(trees * nodes),
        "edgeBoundaries": boundaries,
        "edgeBins": random.integers(256, size=boundaries[-1]),
    }
    lines = ["%YAML:1.0", "options:", *(f"  {key}: {value}" for key, value in options.items())]
    for key, values in lists.items():
        lines += [
            f"{key}:",
            *(f"  - {values[i : i + 500].tolist()}" for i in range(0, len(values), 500)),
        ]
    path.write_text("\n".join(lines) + "\n")
    return cv2.ximgproc.createStructuredEdgeDetection(str(path))
