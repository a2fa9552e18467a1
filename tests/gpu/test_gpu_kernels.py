"""Each kernel against the oracle that the CPU's is tested against."""

import numpy as np
import oracles
import pytest
from gated import gated
from helpers import ARCHITECTURES, network_oracle, random_forest, random_network, speckle
from helpers import phasepack as reference

import usbone_fast as ub
from usbone_fast import _core, kernels
from usbone_fast.architecture import Builder
from usbone_fast.model import serialise
from usbone_fast.training.network import trainer

SHAPES = [(1, 1), (1, 37), (40, 1), (17, 33), (61, 131)]


@pytest.mark.parametrize("shape", [*SHAPES, (5, 300)])
def test_preprocess(xp, shape):
    frame = speckle(shape).astype(np.uint8)
    found = kernels.preprocess(xp.asarray(frame), (0.13, 0.31), gabor_threshold=0).get()
    np.testing.assert_allclose(
        found, oracles.preprocess(frame, (0.13, 0.31), threshold=0), atol=5e-3
    )


@pytest.mark.parametrize("shape", SHAPES[1:])
def test_features(xp, shape):
    frame = xp.asarray(speckle(shape, 1))
    intensity = kernels.preprocess(frame, (0.23, 0.15)).get().astype(float)
    found = kernels.features(frame, (0.23, 0.15)).get()
    np.testing.assert_allclose(found, oracles.features(intensity, (0.23, 0.15)), atol=2e-3)


@pytest.mark.parametrize("shape", [*SHAPES, (3, 520)])
def test_weighted_distance(xp, shape):
    random = np.random.default_rng(0)
    weight, seeds = np.exp(random.normal(0, 2, shape)), random.random(shape) < 0.001
    seeds.flat[random.integers(seeds.size)] = True
    found = kernels.weighted_distance(xp.asarray(weight), xp.asarray(seeds), (0.7, 1.2)).get()
    np.testing.assert_allclose(
        found, oracles.weighted_distance(weight, seeds, (0.7, 1.2)), rtol=2e-5
    )


@pytest.mark.parametrize("wall", [np.inf, np.nan, -1])
def test_a_winding_corridor_ends_whatever_its_walls(xp, wall):
    walls = np.zeros((41, 41), bool)
    for turn, row in enumerate(range(1, 41, 2)):
        walls[row, turn % 2 : 40 + turn % 2] = True
    seeds = np.arange(41 * 41).reshape(41, 41) == 0
    found = kernels.weighted_distance(xp.asarray(np.where(walls, wall, 1)), xp.asarray(seeds)).get()
    np.testing.assert_allclose(
        found, oracles.weighted_distance(np.where(walls, np.inf, 1), seeds), rtol=2e-5
    )


@pytest.mark.parametrize(
    ("shape", "scales"), [((1, 1), [1]), ((37, 41), [0.5, 1, 2]), ((90, 61), [0.35])]
)
def test_forest(xp, shape, scales):
    features, model = (
        np.random.default_rng(1).random((6, *shape), np.float32),
        random_forest(shape[0]),
    )
    error = kernels.forest(xp.asarray(features), model, scales=scales).get()
    error -= oracles.forest(features, model.tensors(), scales)
    assert np.abs(error).max() < 0.006
    assert np.abs(error).mean() < 2e-4


@pytest.mark.parametrize("shape", [(4, 6), (75, 45), (64, 100)])
@pytest.mark.parametrize("polarity", [1, 0])
def test_phase_symmetry(xp, shape, polarity):
    frame = speckle(shape).astype(float)
    for orientations, oracle in ((6, reference.phasesym), (None, reference.phasesymmono)):
        found = kernels.phase_symmetry(xp.asarray(frame), 3, orientations, polarity=polarity).get()
        np.testing.assert_allclose(found, oracle(frame, 3, polarity=polarity)[0], atol=2e-5)


@pytest.mark.parametrize("shape", [*SHAPES, (2, 6400)])
def test_phase_at_awkward_sizes_equals_the_cpu_s(xp, shape):
    frame = speckle(shape)
    found = kernels.phase_symmetry(xp.asarray(frame), 2, 2).get()
    np.testing.assert_allclose(found, kernels.phase_symmetry(frame, 2, 2), atol=1e-4)
    assert not kernels.local_phase(xp.asarray(frame[:99, :99] * 0 + 80), 0.2).get().any()


@pytest.mark.parametrize("shape", [(131, 97), (32, 48)])
def test_local_phase(xp, shape):
    frame = speckle(shape)
    error = np.abs(
        kernels.local_phase(xp.asarray(frame), (0.15, 0.3)).get()
        - oracles.local_phase(frame, (0.15, 0.3))
    )
    assert np.quantile(error, 0.999) < 0.005
    assert error.max() < 0.05


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_network(xp, name, shape):
    model, image, phase = (
        random_network(ARCHITECTURES[name]),
        speckle(shape),
        speckle(shape, 1) / 255,
    )
    inputs = xp.asarray(image), xp.asarray(phase)
    exact = kernels.network(*inputs, model.replace(precision="float32")).get()
    np.testing.assert_allclose(exact, network_oracle(model, image, phase), atol=1e-5)
    # The integer sums are the CPU's, but for an activation that rounds the other way.
    for rounded in (model, model.replace(precision="int6")):
        difference = np.abs(
            kernels.network(*inputs, rounded).get() - kernels.network(image, phase, rounded)
        )
        assert difference.max() < 0.01
        assert np.median(difference) < 1e-6


def test_tensor_cores_that_fail_their_check_are_not_used(xp, twin):
    model, image = random_network(ARCHITECTURES["fusion"]), speckle((30, 30))
    twin.twin_set(False, True)
    found = kernels.network(xp.asarray(image), xp.asarray(image / 255), model).get()
    np.testing.assert_allclose(found, kernels.network(image, image / 255, model), atol=0.01)


@pytest.mark.parametrize("shape", [*SHAPES, (300, 20), (6100, 3)])
@pytest.mark.parametrize(
    "parameters", [{}, {"max_step": 20, "step_cost": 0.001, "no_bone_cost": 0.4}]
)
def test_trace_makes_the_cpu_s_choices(xp, shape, parameters):
    probability = np.round(speckle(shape) / 255, 1)  # With many ties.
    found = kernels.trace(xp.asarray(probability), **parameters).get()
    np.testing.assert_array_equal(found, kernels.trace(probability, **parameters), strict=True)


def test_strided_arrays_are_read_in_place(xp):
    frame = speckle((40, 50))
    found = kernels.preprocess(xp.asarray(frame).transpose()[::-1, ::2], 0.2).get()
    np.testing.assert_allclose(found, kernels.preprocess(frame.T[::-1, ::2], 0.2), atol=0.4)


def test_bad_input_is_named(xp):
    frame = xp.asarray(speckle((9, 9)))
    for call, cause in (
        (lambda: kernels.features(frame, 0.1, sigma_mm=-1), "sigma_mm"),
        (lambda: kernels.features(frame[:0], 0.1), "empty"),
        (lambda: kernels.features(frame[0], 0.1), "2 dimensions"),
        (lambda: kernels.forest(frame[None]), "6, rows"),
        (lambda: kernels.network(frame), "needs phase"),
        (lambda: kernels.weighted_distance(frame, np.ones((9, 9), bool)), "all be on the GPU"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_gates_close_the_same_tiles(xp, name):
    image, phase = speckle((45, 70)), speckle((45, 70), 1) / 255
    plain = random_network(ARCHITECTURES[name])
    model, is_open = gated(plain, image, phase, 0.6, np.random.default_rng(2))
    found = kernels.network(xp.asarray(image), xp.asarray(phase), model).get()
    assert 0 < is_open.mean() < 1
    np.testing.assert_array_equal(found > 0, is_open)
    np.testing.assert_allclose(found, kernels.network(image, phase, model), atol=0.01)


def odd_graph():
    """Resizing of an input and of joined layers, and a layer that is both pooled and read on."""
    graph = Builder()
    image = graph.add("input", source="image")
    first, second = graph.conv(image, 5), graph.conv(image, 18)
    beside = graph.conv(second, 3, kernel=1)
    pooled = [graph.add("pool", x) for x in (second, image, graph.add("concat", first, beside))]
    joined = graph.add("concat", *pooled)
    larger = [graph.add("upsample", x) for x in (graph.conv(joined, 6), pooled[1])]
    graph.add("output", graph.conv(graph.add("concat", second, *larger), 4, relu=False))
    return graph.layers


@pytest.mark.parametrize("shape", [(1, 1), (9, 14), (30, 23)])
def test_resizing_that_cannot_all_be_fused(xp, shape):
    tensors = trainer.random_tensors(odd_graph(), 2)
    description = ub.Model("unet").description
    description["parameters"] = {
        "phase": description["parameters"]["phase"],
        "precision": "int8",
        "block": 2,
        "layers": odd_graph(),
    }
    model, image = ub.Model(serialise(description, tensors)), speckle(shape)
    for chosen in (model, model.replace(precision="float32")):
        found = kernels.network(xp.asarray(image), model=chosen).get()
        np.testing.assert_allclose(found, kernels.network(image, model=chosen), atol=0.01)
    launches = [launch.name for launch in _core.Plan.network(*shape, model.native).launches]
    assert launches.count("usbone_Resize") == 3


def test_the_default_network_has_no_launch_that_only_resizes():
    plan = _core.Plan.segment(512, 512, (0.1, 0.1), ub.Model().native)
    assert "usbone_Resize" not in [launch.name for launch in plan.launches]
