import numpy as np
import pytest
from helpers import SMALL_FOREST, python, small_scene, usbone

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.parameters import FEATURE_NAMES, FeatureParameters
from usbone_fast.training.job import Job


@pytest.fixture(scope="module")
def unseen():
    scenes = [small_scene(seed) for seed in range(20, 26)]
    return ub.Dataset.from_arrays([s.frame for s in scenes], [s.label for s in scenes], 0.2)


@pytest.mark.parametrize(
    ("method", "options", "least_f2"),
    [
        ("forest", SMALL_FOREST, 0.85),
        ("forest", {"trees": 2, "positives": 3000, "negatives": 6000}, 0.7),
        ("logistic", {}, 0.7),
    ],
)
def test_a_trained_model_finds_unseen_bone(manifest, unseen, method, options, least_f2):
    model = ub.train(method, manifest, progress=False, **options)
    assert ub.evaluate(model, unseen)["f2"] >= least_f2
    assert (model.description["training"]["frames"], len(model.fingerprints)) == (12, 12)


@pytest.mark.parametrize(
    ("method", "options"), [("forest", SMALL_FOREST), ("logistic", {"negatives_per_frame": 500})]
)
def test_the_seed_alone_decides_the_model(manifest, method, options):
    def trained(seed, threads):
        return ub.train(method, manifest, seed=seed, threads=threads, progress=False, **options)

    first = trained(1, 1)
    assert trained(1, 3).native.bytes() == first.native.bytes()
    name = "threshold" if method == "forest" else "weight"
    assert not np.array_equal(trained(2, 1).tensors()[name], first.tensors()[name])


def test_a_trainer_s_own_error_is_not_blamed_on_a_frame(unseen):
    def take(*arguments):
        raise ValueError("the trainer's own")

    job = Job(unseen, 0, 1, False, None, None, None, [0] * len(unseen))
    with pytest.raises(ValueError, match=r"^the trainer's own$"):
        list(job.visit("Reading", 0.5, FeatureParameters(), take))


def test_leaves_vote_for_the_contour_and_not_for_the_band(manifest):
    votes = ub.train("forest", manifest, progress=False, **SMALL_FOREST).tensors()["votes"]
    per_column = (votes[:, :, None] >> np.arange(16) & 1).sum(axis=1)
    assert per_column.max() == 1


def test_left_out_channels_are_not_used(manifest):
    channels = FEATURE_NAMES[:4]
    forest = ub.train("forest", manifest, progress=False, channels=channels, **SMALL_FOREST)
    used = forest.tensors()["feature"]
    assert np.where(used < 1536, used // 256, (used - 1536) // 300).max() == 3
    logistic = ub.train("logistic", manifest, progress=False, channels=channels)
    np.testing.assert_array_equal(logistic.tensors()["weight"] != 0, [1, 1, 1, 1, 0, 0])


def band(top):
    return np.where((np.arange(16) >= top) & (np.arange(16) < top + 5), 0xFFFF, 0).astype(np.uint16)


def test_a_tree_splits_labels_by_their_structure():
    # All labels have as many pixels. Only pairs of pixels tell the high bands from the low ones.
    labels = np.array([band(top) for top in [1, 2, 2, 2, 3] * 4 + [9, 10, 10, 10, 11] * 4])
    samples = np.int16([[-7] * 20 + [13] * 20])
    root, left, right = _core.grow_tree(samples, labels, 8, 64, 0, lambda settled: None)
    assert root.tolist() == [0, 3, 1]  # The threshold lies midway.
    np.testing.assert_array_equal(labels[[left[2], right[2]]], [band(2), band(10)])  # The medoids.
    assert len(_core.grow_tree(samples, labels, 21, 64, 0, lambda settled: None)) == 1


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("svm", {}, "method must be one of"),
        ("forest", {"recipe": "best"}, "recipe must be"),
        ("forest", {"tres": 2}, "no option 'tres'; try trees"),
        ("forest", {"trees": 0}, "trees must be between"),
        ("forest", {"trees": "many"}, "whole number"),
        ("forest", {"scales": "1,9"}, "scale must be between"),
        ("logistic", {"sigma_mm": -1}, "sigma_mm"),
        ("logistic", {"channels": ["colour"]}, "channels must be"),
        ("fusion", {"widths": [0]}, "widths"),
        ("fusion", {"start": "forest"}, "only a network"),
        ("unet", {"start": "fusion"}, "cannot become"),
        ("fusion", {"start": "fusion", "widths": [8]}, "cannot change"),
    ],
)
def test_bad_options_are_refused_before_any_data_is_read(method, options, cause):
    with pytest.raises(ValueError, match=cause):
        ub.train(method, "no such manifest", **options)


@pytest.mark.parametrize("method", ["forest", "logistic"])
def test_labels_without_bone_are_refused(method):
    frame = small_scene(0).frame
    with pytest.raises(ValueError, match="bone"):
        ub.train(method, ub.Dataset.from_arrays([frame], [frame * 0], 0.2), progress=False)


@pytest.mark.parametrize("step", ["usbone_fast._core.grow_tree", "os.fsync"])
def test_an_interrupted_run_leaves_the_earlier_model(manifest, tmp_path, monkeypatch, step):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    (tmp_path / "model").write_text("earlier")
    monkeypatch.setattr(step, interrupt)
    with pytest.raises(KeyboardInterrupt):
        ub.train("forest", manifest, tmp_path / "model", progress=False, **SMALL_FOREST)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_command_trains_and_does_not_overwrite(manifest, tmp_path):
    arguments = ("train", "logistic", manifest.parent, "--spacing", 0.2, "-o", tmp_path / "model")
    result = usbone(*arguments, "--set", "pitch_mm=0.3", "--validation", manifest)
    assert "validation F@2" in result.stderr
    assert "--force" in usbone(*arguments, status=2).stderr
    assert ub.Model(tmp_path / "model").description["pitch_mm"] == 0.3


WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
import usbone_fast as ub
assert ub.evaluate("fusion", sys.argv[1])["f2"] > 0.8
ub.train("fusion", sys.argv[1])
"""


def test_without_pytorch_only_network_training_is_missing(manifest):
    assert "install the 'train' extra" in python("-c", WITHOUT_TORCH, manifest).stderr
