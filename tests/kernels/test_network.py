import numpy as np
import pytest
from helpers import ARCHITECTURES, SHAPES, network_oracle, random_network, small_scene, speckle

import usbone_fast as ub
from usbone_fast import kernels
from usbone_fast.training.network import trainer
from usbone_fast.training.network.options import NetworkOptions


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_both_precisions_match_the_definition(name, shape):
    model = random_network(ARCHITECTURES[name])
    image, phase = speckle(shape), speckle(shape, 1) / 255
    reference = network_oracle(model, image, phase)
    exact = kernels.network(image, phase, model.replace(precision="float32"))
    np.testing.assert_allclose(exact, reference, atol=1e-5)
    quantised = kernels.network(image, phase, model, threads=1)
    np.testing.assert_allclose(quantised, reference, atol=0.04)
    np.testing.assert_array_equal(kernels.network(image, phase, model, threads=3), quantised)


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
