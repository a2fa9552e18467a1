"""Each kernel beside its peers, which must agree with it wherever they compute the same."""

from functools import partial

import cv2
import dijkstra3d
import numpy as np
import peers
import pytest
import runtimes
from racing import OURS, against

import usbone_fast as ub
from usbone_fast import kernels


@pytest.fixture
def duel(race, contestant, threads):
    """Times our `kernel` or else its `peer`, whose result may differ by `mean_gap` on average."""

    def run(inputs, kernel, peer, mean_gap=None):
        ours = partial(kernel, threads=threads)
        if contestant != OURS and mean_gap is not None:
            assert np.abs(ours(inputs[0]) - peer(inputs[0])).mean() <= mean_gap
        race(ours if contestant == OURS else peer, inputs)

    return run


def _at(spacing, *functions):
    return (partial(function, spacing=spacing) for function in functions)


@against("OpenCV")
def test_preprocess(duel, setting):
    duel(setting.floats, *_at(setting.spacing, kernels.preprocess, peers.preprocess), mean_gap=0.1)


@against("OpenCV and dijkstra3d")
def test_features(duel, setting):
    duel(setting.floats, *_at(setting.spacing, kernels.features, peers.features), mean_gap=0.05)


@against("dijkstra3d")
def test_weighted_distance(duel, setting):
    weights = [1 / (np.maximum(channels[1], 0) + 0.01) for channels in setting.features]
    seeds = np.zeros(weights[0].shape, bool)
    seeds[:, 0] = True
    ours = partial(kernels.weighted_distance, seeds=seeds)
    duel(weights, ours, partial(peers.distance_from_column, column=0))


@against("dijkstra3d")
def test_weighted_distance_on_a_spiral(duel, setting):
    """The worst case for sweeps: one corridor that winds from a corner to the centre."""
    weight = np.full(setting.floats[0].shape, 1e6, np.float32)
    rows, columns = weight.shape
    for k in range(0, min(rows, columns) // 2 - 1, 2):
        weight[k, max(k - 2, 0) : columns - k] = weight[k : rows - k, -k - 1] = 1
        weight[-k - 1, k : columns - k] = weight[k + 2 : rows - k, k] = 1
    seeds = np.zeros(weight.shape, bool)
    seeds[0, 0] = True
    ours = partial(kernels.weighted_distance, seeds=seeds)
    duel([weight], ours, lambda w: dijkstra3d.distance_field(w.T, (0, 0), connectivity=8))


@against("OpenCV")
def test_forest(duel, setting, structured_edges):
    colour = {id(channels): cv2.merge(list(channels[:3])) for channels in setting.features}
    ours = partial(kernels.forest, model=ub.Model("forest"), scales=[1])
    duel(setting.features, ours, lambda x: structured_edges.detectEdges(colour[id(x)]))


@against("OpenCV")
def test_phase_symmetry(duel, setting):
    rows, columns = setting.floats[0].shape
    size = cv2.getOptimalDFTSize(rows), cv2.getOptimalDFTSize(columns)
    symmetry = peers.PhaseSymmetry(size, scales=2)

    def peer(frame):
        padded = cv2.copyMakeBorder(frame, 0, size[0] - rows, 0, size[1] - columns, peers.BORDER)
        return symmetry(padded)[:rows, :columns]

    duel(setting.floats, partial(kernels.phase_symmetry, scales=2), peer, mean_gap=0.01)


@against("OpenCV")
def test_local_phase(duel, setting):
    ours = partial(kernels.local_phase, spacing=setting.spacing)
    peer = peers.LocalPhase(setting.floats[0].shape, setting.spacing)
    duel(setting.floats, ours, peer, mean_gap=0.001)


@against("OpenVINO, 8 bits", "OpenVINO", "ONNX Runtime, 8 bits", "ONNX Runtime")
def test_network(duel, setting, contestant):
    """The default network alone, on its own grid."""
    model, peer = ub.Model(), None
    pitch, block = model.description["pitch_mm"], model.description["parameters"]["block"]
    images = [peers.resized(frame, setting.spacing, pitch, block) for frame in setting.floats]
    if contestant != OURS:
        path = runtimes.fixed(model, images[0].shape, setting.scratch / "network.onnx")
        path = runtimes.quantised(path, images) if contestant.endswith("8 bits") else path
        engine = runtimes.in_openvino if "OpenVINO" in contestant else runtimes.in_onnx_runtime
        peer = engine(path, setting.threads)
    duel(images, partial(kernels.network, model=model), peer, mean_gap=0.005)


@against("Numba")
def test_trace(duel, setting):
    surfaces = ub.Segmenter("forest").map(setting.frames, setting.spacing)
    maps = [surface.probability for surface in surfaces]
    assert np.mean(kernels.trace(maps[0]) == peers.trace(maps[0])) > 0.95
    duel(maps, kernels.trace, peers.trace)
