"""Each score on a case small enough to work out on paper."""

import math

import numpy as np
import pytest
from scipy import ndimage, stats

from usbone_fast.datasets.labels import load_label, near_contour
from usbone_fast.evaluation.metrics import METRICS, Prediction, Truth
from usbone_fast.evaluation.statistics import Totals, paired_t_test

SHAPE, SPACING = (10, 10), (1.0, 1.0)


def mask(*pixels):
    image = np.zeros(SHAPE, bool)
    for pixel in pixels:
        image[pixel] = True
    return image


def score(found, true, spacing=SPACING):
    prediction = Prediction.from_label(load_label(found, SHAPE, spacing))
    scores = Truth(load_label(true, SHAPE, spacing), spacing).score(prediction)
    assert scores.keys() == METRICS.keys()
    return scores


def test_a_partly_right_frame():
    # The truth is row 2, columns 0-5. The points are 0, 0, 1 and 5 mm from it, and its
    # pixels are 0, 0, 1, sqrt 2, sqrt 5 and sqrt 10 mm from the nearest point.
    scores = score(mask((2, 0), (2, 1), (3, 2), (6, 8)), mask(np.s_[2, :6]))
    assert scores.pop("false_surface") is math.nan
    assert scores == pytest.approx(
        {
            "precision2": 3 / 4,
            "recall2": 4 / 6,
            "f2": 12 / 17,
            "f05": 2 / 5,  # Precision 2/4 and recall 2/6.
            "error_mm": 1 / 3,  # Column 8 has no truth.
            "hd95_mm": 1 + 0.85 * 4,
            "hd95_found_mm": 1 + 0.85 * 4,
            "failed": 0,
            "missed": 0,
            "segmentation_recall": 3 / 6,
            "segmentation_precision": 3 / 4,
            "segmentation_f": 3 / 5,
            "segmentation_failed": 0,
            "classification_recall": 2 / 6,
            "classification_precision": 3 / 4,
            "classification_f": 6 / 13,
            "f_score": 4 / 10,  # 2 pixels are shared and 6 differ.
            "iou": 2 / 8,
            "hamming_loss": 6 / 100,
            "rand_error": 2 * 6 * 94 / (100 * 99),
            "aed_mm": 6 / 4,
            "aed_found_mm": 6 / 4,
        }
    )


def test_a_missed_frame_counts():
    scores = score(mask(), mask(np.s_[2, :6]))
    assert (
        scores["f2"] == scores["segmentation_f"] == scores["classification_f"] == scores["iou"] == 0
    )
    assert scores["failed"] == scores["missed"] == scores["segmentation_failed"] == 1
    assert scores["aed_mm"] == scores["hd95_mm"] == pytest.approx(200**0.5)
    assert np.isnan([scores[name] for name in ("error_mm", "hd95_found_mm", "aed_found_mm")]).all()


def test_bone_free_frames():
    right, wrong = score(mask(), mask()), score(mask((5, 5)), mask())
    for name in ("f2", "f05", "segmentation_f", "classification_f", "f_score", "iou"):
        assert (right[name], wrong[name]) == (1, 0)
    assert (right["false_surface"], wrong["false_surface"]) == (0, 1)
    assert (right["failed"], wrong["failed"]) == (0, 1)


def test_distances_are_in_millimetres_on_each_axis():
    found, true = mask(np.s_[5, :]), mask(np.s_[2, :])
    assert score(found, true, (0.5, 2))["error_mm"] == 1.5
    assert score(found, true, (0.5, 2))["f2"] == 1
    assert score(found, true, (2, 0.5))["f2"] == 0


def test_a_point_stands_for_its_scanline_in_baka_s_recall():
    truth = Truth(load_label(mask(np.s_[2, :8]), SHAPE, SPACING), SPACING)
    points = np.array([[2, 0.5], [2, 2.5]])
    assert truth.point_scores(points, 2)["segmentation_recall"] == 0.5
    assert truth.point_scores(points, 5)["segmentation_recall"] == 1


def test_near_contour_is_a_dilation():
    random = np.random.default_rng(0)
    contour = np.where(random.random(70) < 0.2, random.integers(50, size=70), np.nan)
    distance = ndimage.distance_transform_edt(np.arange(50)[:, None] != contour, (0.25, 0.5))
    np.testing.assert_array_equal(near_contour(contour, 50, (0.25, 0.5), 2), distance <= 2)


def test_intervals_resample_subjects_and_not_frames():
    totals = Totals.of(np.repeat([0.0, 1.0], 500)[:, None], np.repeat([0, 1], 500))
    assert totals.overall() == [0.5]
    np.testing.assert_array_equal(totals.interval(), [[0, 1]])
    assert np.isnan(Totals.of(np.ones((5, 1)), np.zeros(5, int)).interval()).all()


def test_intervals_match_scipy():
    values, groups = np.random.default_rng(0).random((40, 1)), np.arange(40) % 7
    totals = Totals.of(values, groups)
    expected = stats.bootstrap(
        (totals.sums[:, 0], totals.counts[:, 0]),
        lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis),
        paired=True,
        method="percentile",
        n_resamples=2000,
        random_state=np.random.default_rng(0),
    )
    np.testing.assert_allclose(totals.interval()[0], expected.confidence_interval)


def test_paired_t_test_matches_scipy():
    first, second = np.random.default_rng(0).random((2, 7))
    test = paired_t_test(np.append(first, np.nan), np.append(second, 1))
    assert test == pytest.approx(
        ((first - second).mean(), stats.ttest_rel(first, second).pvalue, 7)
    )
    assert paired_t_test(first, first).p == 1
    assert math.isnan(paired_t_test(first[:1], second[:1]).p)
