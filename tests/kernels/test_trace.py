import numpy as np
import oracles
import pytest
from helpers import SHAPES, speckle

from usbone_fast.kernels import trace


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"max_step": 0},
        {"max_step": 20, "step_cost": 0.001, "no_bone_cost": 0.4},
        {"switch_cost": 0, "no_bone_cost": 0.3},
    ],
)
def test_the_path_is_a_cheapest_one(shape, parameters):
    for probability in (speckle(shape) / 255, np.random.default_rng(0).random(shape) ** 4):
        path = trace(probability, **parameters)
        assert (path.dtype, path.shape) == (np.int32, shape[1:])
        least = oracles.least_path_cost(probability, **parameters)
        assert oracles.path_cost(probability, path, **parameters) == pytest.approx(least, abs=1e-4)


def test_it_follows_a_line_over_a_short_gap_and_leaves_out_a_speck():
    probability = np.zeros((30, 40))
    probability[12, 5:25] = 1
    probability[12, 15] = 0
    probability[3, 33:35] = 1
    np.testing.assert_array_equal(trace(probability), [-1] * 5 + [12] * 20 + [-1] * 15)
    assert (trace(np.zeros((30, 40))) == -1).all()


@pytest.mark.parametrize("value", [np.nan, -0.1, 100])
@pytest.mark.parametrize("place", [(0, 0), (36, 34)])
def test_what_is_not_a_probability_is_refused(value, place):
    probability = np.zeros((37, 35))
    probability[place] = value
    with pytest.raises(ValueError, match="between 0 and 1"):
        trace(probability)
