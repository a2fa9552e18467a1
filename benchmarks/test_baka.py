"""The forest pipeline and the two baselines."""

import cv2
import numpy as np
import peers
import pytest
from sklearn.linear_model import LogisticRegression

import usbone_fast as ub
from usbone_fast import _core, kernels
from usbone_fast.parameters import FeatureParameters


@pytest.fixture(scope="module")
def floats(frames):
    return [frame.astype(np.float32) for frame in frames]


@pytest.fixture(scope="module")
def edges(frames, tmp_path_factory):
    """OpenCV's detector, with the path length and the votes of our forest on these frames."""
    tensors, sampler = ub.Model("forest").tensors(), _core.FrameSampler(0.1, FeatureParameters())
    random, depths, votes = np.random.default_rng(0), [], []
    for frame in frames:
        sampler.load(frame, (0.1, 0.1))
        positions = random.integers(sampler.select_scale(1), size=(200, 2), dtype=np.int32)
        for patch in sampler.patch_features(positions, range(3336)).T / _core.FEATURE_UNIT:
            for node in tensors["root"]:
                depths.append(0)
                while (feature := tensors["feature"][node]) >= 0:
                    node = tensors["child"][node] + (patch[feature] >= tensors["threshold"][node])
                    depths[-1] += 1
                votes.append(
                    np.unpackbits(tensors["votes"][tensors["child"][node]].view("u1")).sum()
                )
    voting = [count for count in votes if count]
    shape = int(np.mean(depths)), len(voting) / len(votes), int(np.mean(voting))
    return peers.structured_edges(
        tmp_path_factory.mktemp("peer") / "forest.yml", len(tensors["root"]), *shape
    )


def halved(frame):
    return cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("name", ["ours", "OpenCV"])
def test_preprocess(race, floats, name):
    contestants = {
        "ours": lambda frame: kernels.preprocess(frame, 0.1, threads=1),
        "OpenCV": lambda frame: peers.preprocess(frame, 0.1),
    }
    race("Pre-processing", name, contestants[name], floats)
    np.testing.assert_allclose(*(run(floats[0]) for run in contestants.values()), atol=0.5)


@pytest.mark.parametrize("name", ["ours", "dijkstra3d"])
def test_distance(race, floats, name):
    weights = [1 / (np.maximum(kernels.features(frame, 0.1)[1], 0) + 0.01) for frame in floats]
    seeds = np.zeros(weights[0].shape, bool)
    seeds[:, 0] = True
    contestants = {
        "ours": lambda weight: kernels.weighted_distance(weight, seeds, threads=1),
        "dijkstra3d": lambda weight: peers.distance_from_column(weight, 0),
    }
    distance = race("One weighted distance", name, contestants[name], weights)
    assert not distance[:, 0].any()
    assert np.isfinite(distance).all()


@pytest.mark.parametrize("name", ["ours", "OpenCV"])
def test_forest(race, floats, edges, name):
    if name == "ours":
        inputs, model = [kernels.features(frame, 0.1) for frame in floats], ub.Model("forest")
        votes = race(
            "Forest, one scale",
            name,
            lambda x: kernels.forest(x, model, scales=[1], threads=1),
            inputs,
        )
    else:
        votes = race(
            "Forest, one scale", name, edges.detectEdges, [np.dstack([f / 255] * 3) for f in floats]
        )
    assert votes.any()


@pytest.mark.parametrize("name", ["ours", "Numba"])
def test_trace(race, frames, name):
    maps = [surface.probability for surface in ub.Segmenter("forest").map(frames, 0.1)]
    contestants = {"ours": lambda p: kernels.trace(p, threads=1), "Numba": peers.trace}
    race("Tracing", name, contestants[name], maps)
    assert np.equal(*(run(maps[0]) for run in contestants.values())).mean() > 0.98


@pytest.mark.parametrize(
    "name", ["ours", "ours, two threads", "peers chained", "peers chained on our grid"]
)
def test_whole_forest(race, frames, edges, name):
    def chained(frame, spacing, scales):
        image = cv2.merge(peers.features(frame, spacing)[:3])
        levels = [edges.detectEdges(cv2.resize(image, None, fx=s, fy=s)) for s in scales]
        return peers.trace(
            peers.by_peak(sum(cv2.resize(votes, frame.shape[::-1]) for votes in levels))
        )

    segmenter = ub.Segmenter("forest", threads=2 if "two" in name else 1)
    scales = segmenter.model.description["parameters"]["scales"]
    run = {
        "peers chained": lambda frame: chained(frame, 0.1, [1]),
        "peers chained on our grid": lambda frame: chained(halved(frame), 0.2, scales),
    }.get(name, lambda frame: segmenter(frame, 0.1).points)
    race("Whole frame, forest", name, run, frames)
    assert len(run(frames[0]))


@pytest.mark.parametrize("name", ["ours", "OpenCV, dijkstra3d and scikit-learn on our grid"])
def test_whole_logistic(race, frames, name):
    segmenter, regression = ub.Segmenter("logistic", threads=1), LogisticRegression()
    tensors = segmenter.model.tensors()
    regression.coef_, regression.intercept_ = tensors["weight"][None], tensors["bias"]
    regression.classes_ = np.array([0, 1])
    contestants = {"ours": lambda frame: segmenter(frame, 0.1).points}
    run = contestants.get(name, lambda frame: peers.logistic(halved(frame), 0.2, regression))
    race("Whole frame, logistic", name, run, frames)
    assert (run(frames[0]) > 0).any()


@pytest.mark.parametrize("name", ["ours", "OpenCV"])
def test_whole_foroughi(race, frames, name):
    segmenter = ub.Segmenter("foroughi", threads=1)
    run = {"ours": lambda frame: segmenter(frame, 0.1).points, "OpenCV": peers.foroughi}[name]
    race("Whole frame, Foroughi", name, run, frames)
    assert any((run(frame) > 0).any() for frame in frames)
