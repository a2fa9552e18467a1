import numpy as np
import oracles
import pytest
from gated import gated, remade
from helpers import ARCHITECTURES, SHAPES, network_oracle, random_network, small_scene, speckle

import usbone_fast as ub
from usbone_fast import kernels
from usbone_fast.architecture import Builder
from usbone_fast.training.network import trainer
from usbone_fast.training.network.options import NetworkOptions


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_all_precisions_match_the_definition(name, shape):
    model = random_network(ARCHITECTURES[name])
    image, phase = speckle(shape), speckle(shape, 1) / 255
    reference = network_oracle(model, image, phase)
    exact = kernels.network(image, phase, model.replace(precision="float32"))
    np.testing.assert_allclose(exact, reference, atol=1e-5)
    for rounded, tolerance in ((model, 0.04), (model.replace(precision="int6"), 4 * 0.04)):
        quantised = kernels.network(image, phase, rounded, threads=1)
        np.testing.assert_allclose(quantised, reference, atol=tolerance)
        np.testing.assert_array_equal(kernels.network(image, phase, rounded, threads=3), quantised)


def test_the_largest_bytes_and_weights_do_not_saturate():
    options = NetworkOptions(widths=(8,), phase_widths=(8,))
    layers = trainer.graph("fusion", options)
    tensors = {
        name: np.full_like(
            tensor, {"weight": 1 / 144, "bias": 0, "range": 0.25}[name.split(".")[1]]
        )
        for name, tensor in trainer.random_tensors(layers, 2).items()
    }
    model = trainer.assemble("fusion", options, layers, tensors, {})
    white = np.ones((20, 20))
    assert kernels.network(255 * white, white, model)[10, 10] == pytest.approx(
        1 / (1 + np.exp(-0.25))
    )


def test_the_segmenter_runs_the_bundled_network_on_the_frame_and_its_phase():
    frame, model = small_scene(2).frame, ub.Model("fusion")
    phase = kernels.local_phase(frame, 0.2)
    reference = network_oracle(model, frame, phase)
    exact = ub.Segmenter(model.replace(precision="float32"))(frame, 0.2).probability
    np.testing.assert_allclose(exact, reference, atol=1e-4)
    quantised = ub.Segmenter(model)(frame, 0.2).probability
    assert np.abs(quantised - reference).sum() < 0.05 * reference.sum()


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="needs phase"):
        kernels.network(np.zeros((8, 9)))
    with pytest.raises(ValueError, match="must be a network"):
        kernels.network(np.zeros((8, 9)), model="forest")


@pytest.mark.parametrize("share", [0.1, 0.4, 1])
def test_byte_sums_are_exact_whatever_the_weights(share):
    # Whole weights up to 64, of which `share` are that large, on pixels that are mostly white.
    random, graph = np.random.default_rng(0), Builder()
    image = graph.add("input", source="image")
    graph.add("output", graph.conv(graph.add("concat", *[image] * 5), 4, relu=False))
    shape = 4, 20, 3, 3
    large = random.choice([-64, 64], shape)
    weight = np.where(random.random(shape) < share, large, random.integers(-20, 21, shape))
    tensors = {"layer2.weight": np.float32(weight / 1024), "layer2.bias": np.zeros(4, np.float32)}
    model = trainer.assemble("unet", NetworkOptions(), graph.layers, tensors, {})
    pixels = np.where(random.random((40, 50)) < 0.8, 255, random.integers(256, size=(40, 50)))
    expected = network_oracle(model, pixels, None)
    np.testing.assert_allclose(kernels.network(pixels, model=model), expected, atol=2e-6)


def test_sums_are_exact_in_a_wide_layer():
    # Identity filters pick 52 shifted copies of the image, whose bytes survive exactly.
    random, graph = np.random.default_rng(1), Builder()
    wide = graph.conv(graph.add("input", source="image"), 52)
    graph.add("output", graph.conv(graph.conv(wide, 44), 4, relu=False))
    tensors = {}
    for index, (count, depth) in enumerate([(52, 4), (44, 52)], start=1):
        picks = np.eye(depth * 9, dtype=np.float32)[random.integers(depth * 9, size=count)]
        tensors[f"layer{index}.weight"] = picks.reshape(count, depth, 3, 3)
        tensors[f"layer{index}.bias"] = np.zeros(count, np.float32)
        tensors[f"layer{index}.range"] = np.ones(count, np.float32)
    weight = random.integers(-64, 65, (4, 44, 3, 3))
    weight[:, 0, 0, 0] = 64
    tensors |= {"layer3.weight": np.float32(weight / 1024), "layer3.bias": np.zeros(4, np.float32)}
    model = trainer.assemble("unet", NetworkOptions(), graph.layers, tensors, {})
    pixels = random.integers(256, size=(37, 51))
    expected = network_oracle(model, pixels, None)
    np.testing.assert_allclose(kernels.network(pixels, model=model), expected, atol=2e-6)


@pytest.mark.parametrize("shape", [(1, 1), (2, 70), (70, 3), (37, 51), (64, 64), (90, 134)])
@pytest.mark.parametrize(("depth", "count"), [(3, 2), (52, 44)])
def test_sums_are_exact_at_6_bits(depth, count, shape):
    # Shifted copies of a harsh image meet whole weights, whose Winograd transforms nearly overflow.
    random, graph = np.random.default_rng(3), Builder()
    copies = graph.conv(graph.conv(graph.add("input", source="image"), 4, kernel=1), depth)
    graph.add("output", graph.conv(graph.conv(copies, count), 4, kernel=1, relu=False))
    picks = np.eye(36)[random.integers(36, size=depth)].reshape(depth, 4, 3, 3)
    weight = random.integers(-13, 14, (count, depth, 3, 3))
    weight[:, 0] = [[64, 0, 0], [0, 0, 0], [0, 0, 0]]
    weight[:, 1] = [[-14, -14, -14], [-14, -10, -14], [-14, -14, -14]]
    weight[:, 2] = [[14, -14, 14], [-14, 10, -14], [14, -14, 14]]
    last = random.integers(-64, 65, (4, count, 1, 1))
    last[:, 0] = 64
    tensors = {
        "layer1.weight": 255 * np.eye(4).reshape(4, 4, 1, 1),
        "layer1.bias": np.zeros(4),
        "layer1.range": np.full(4, 255),
        "layer2.weight": picks,
        "layer2.bias": np.zeros(depth),
        "layer2.range": np.full(depth, 63),
        "layer3.weight": weight / 256,
        "layer3.bias": np.full(count, 32 + 1 / 512),  # So that no result lies between two steps.
        "layer3.range": np.full(count, 63),
        "layer4.weight": last / 16384,
        "layer4.bias": np.zeros(4),
    }
    tensors = {name: np.float32(tensor) for name, tensor in tensors.items()}
    model = trainer.assemble("unet", NetworkOptions(), graph.layers, tensors, {})
    model = model.replace(precision="int6")
    pixels = np.clip(random.integers(-60, 120, shape), 0, 255)
    expected = oracles.network(graph.layers, tensors, 2, pixels, None, steps={2: 63, 3: 63})
    for threads in (1, 3):
        found = kernels.network(pixels, model=model, threads=threads)
        np.testing.assert_allclose(found, expected, atol=2e-6)


@pytest.mark.parametrize("precision", ["int6", "int8", "float32"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 37), (40, 1), (17, 33), (61, 131), (150, 190)])
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_gates_zero_their_closed_tiles_and_change_nothing_else(name, shape, precision):
    model = random_network(ARCHITECTURES[name]).replace(precision=precision)
    image, phase, random = speckle(shape), speckle(shape, 1) / 255, np.random.default_rng(2)
    whole = kernels.network(image, phase, model)
    for open_share, threads in ((0.8, 1), (0.3, 3), (0.05, 1)):
        with_gates, is_open = gated(model, image, phase, open_share, random)
        # What another frame leaves behind in the skipped tiles must not be read.
        kernels.network(255 - image, 1 - phase, with_gates, threads=threads)
        found = kernels.network(image, phase, with_gates, threads=threads)
        np.testing.assert_array_equal(found, np.where(is_open, whole, 0))


def test_a_shut_gate_gives_no_bone():
    model = ub.Model("fusion")
    shut = {"gate24.weight": np.zeros((1, 64, 1, 1), np.float32), "gate24.bias": np.float32([0])}
    surface = ub.Segmenter(remade(model, shut, gates=[24]))(small_scene(2).frame, 0.2)
    assert len(surface.points) == 0
    assert not surface.probability.any()


@pytest.mark.parametrize(
    ("gates", "cause"),
    [
        ([24, 20], "gates/1"),
        ([55], "gates/0"),
        ([20], "gate20.weight"),
        ([23, 24], "finer layer"),
        ([54], "no ReLU"),
    ],
)
def test_unsound_gates_are_refused(gates, cause):
    tensors = {}
    for layer, depth in ((23, 128), (24, 64)):
        tensors[f"gate{layer}.weight"] = np.zeros((1, depth, 1, 1), np.float32)
        tensors[f"gate{layer}.bias"] = np.zeros(1, np.float32)
    with pytest.raises(ub.ModelError, match=cause):
        remade(ub.Model("fusion"), tensors, gates=gates)
