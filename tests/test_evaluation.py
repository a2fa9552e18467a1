import csv
import json
import re
import shutil

import numpy as np
import pytest
from helpers import point_scores, real_data, small_scene, usbone
from labelled import BAND, folders, mask_contour, save

import usbone_fast as ub
from usbone_fast.crossvalidation import held_out_subjects
from usbone_fast.evaluation import tables
from usbone_fast.evaluation.gallery import worst_frames, zoom_box


def test_scores_are_means_over_frames_and_subjects(manifest):
    segmenter, scenes = ub.Segmenter("forest"), [small_scene(seed) for seed in range(12)]
    f2 = [
        point_scores(segmenter(s.frame, 0.2).points, mask_contour(s.label), s.spacing)["f2"]
        for s in scenes
    ]
    scores = ub.evaluate("forest", manifest)
    assert scores["f2"] == pytest.approx(np.mean(f2))
    assert scores["subjects"]["s1"]["f2"] == pytest.approx(np.mean(f2[1::4]))
    assert scores["ci95"]["f2"][0] < scores["f2"] < scores["ci95"]["f2"][1]
    assert (scores["frames"], scores["notes"], scores["false_surface"]) == (12, [], None)


def test_json_has_each_model_and_their_tests(manifest):
    summary = json.loads(
        usbone("evaluate", manifest, "-m", "forest", "--model", "foroughi", "--json").stdout
    )
    assert list(summary) == ["forest", "foroughi"]
    assert all({"f2", "f05", "error_mm", "failed"} <= entry.keys() for entry in summary.values())
    test = summary["forest"]["versus"]["foroughi"]["f2"]
    assert test["difference"] == pytest.approx(summary["forest"]["f2"] - summary["foroughi"]["f2"])
    assert test["subjects"] == 4


def test_another_tool_s_masks_and_its_missing_frames(manifest, tmp_path):
    shutil.copytree(manifest.parent / "labels", tmp_path / "tool")
    (tmp_path / "tool/3.png").unlink()
    (scores,) = ub.compare([], manifest, masks=[tmp_path / "tool"]).summary().values()
    assert scores["f2"] == scores["iou"] == pytest.approx(11 / 12)
    assert scores["failed"] == pytest.approx(1 / 12)
    assert "no mask for 1 of 12" in scores["notes"][0]
    table = dict(tables.headline({"tool": scores}).rows)
    assert table["Bone frames with no point"].endswith("(1 of 12)")
    assert table["95th-percentile distance (mm)"] == "0.000 [0.000, 0.000] (11 frames)"


def test_scoring_on_training_frames_is_said_plainly(manifest, tmp_path):
    scenes = [small_scene(seed) for seed in (0, 1)]
    dataset = ub.Dataset.from_arrays([s.frame for s in scenes], [s.label for s in scenes], 0.2)
    ub.train("logistic", dataset, tmp_path / "model", progress=False)
    result = usbone("evaluate", manifest, "--model", tmp_path / "model")
    assert "trained on 2 of these 12 frames, and 4 more are of the same subjects" in result.stderr
    assert "F@2" in result.stdout


def test_the_report_stands_alone_and_keeps_text_as_text(manifest, tmp_path):
    subject = "=1+<script>$\\x$</script>"
    hostile = manifest.with_name("hostile.csv")
    hostile.write_text(manifest.read_text().replace("s1", subject))
    arguments = ("evaluate", hostile, "-m", "forest", "-m", "logistic", "--report", tmp_path)
    usbone(*arguments)
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    sources = re.findall(r'(?:src|href)="(.{5})', page)
    assert sources == ["data:"] * (1 + 2 * (8 + 4))
    with (tmp_path / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 24
    assert rows[1]["subject"] == "'" + subject
    assert "--force" in usbone(*arguments, status=2).stderr


def test_the_worst_frames_come_from_different_clips(tmp_path):
    """The tool is 10 mm off in all frames of one clip, and finds half of the bone in the other."""
    names = [f"bad_{n}.png" for n in range(10)] + ["poor_1.png", "poor_2.png", "right_1.png"]
    labels = folders(tmp_path, names)
    half = BAND & (np.arange(BAND.shape[1]) < 60)
    found = {"bad": np.roll(BAND, 50, axis=0), "poor": half, "right": BAND}
    for name in names:
        save(labels / name, BAND)
        save(tmp_path / "tool" / name, found[name.split("_")[0]])
    comparison = ub.compare([], tmp_path, masks=[tmp_path / "tool"], spacing=0.2)
    shown = [names[index].split("_")[0] for index in worst_frames(comparison, 0)]
    assert shown == ["bad"] * 6 + ["poor"] * 2


def test_pictures_zoom_on_the_bone():
    bone = np.array([[300.0, 100], [320, 200]])
    start, end = zoom_box(bone, (1000, 1000), (0.1, 0.2))
    assert (start < bone).all()
    assert (bone < end).all()
    np.testing.assert_allclose((end - start) * (0.1, 0.2), (24, 32))
    start, end = zoom_box(bone[:0], (100, 400), (0.2, 0.2))
    np.testing.assert_allclose([start, end], [(-100, 0), (200, 400)])


def test_a_comparison_holds_the_calibration_of_its_models(manifest):
    comparison, alone = ub.compare(["forest"], manifest), ub.reliability("forest", manifest)
    np.testing.assert_allclose(comparison.reliability("forest"), alone)
    assert comparison.summary()["forest"]["calibration_error"] == pytest.approx(alone.error)


def test_a_report_never_replaces_the_user_s_file(manifest, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="not on record"):
        ub.compare([], manifest, masks=[manifest.parent / "labels"]).report(tmp_path)
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_splits_test_every_subject_equally_often():
    splits = list(held_out_subjects("abcdefg", 10, seed=0))
    assert sorted(s for split in splits for s in split) == sorted("abcdefg" * 2)
    assert splits[:5] != splits[5:]
    with pytest.raises(ValueError, match="two subjects"):
        list(held_out_subjects("a", 5, 0))


def test_cross_validation_retrains_without_the_tested_subjects(manifest):
    methods = ("--method", "logistic recipe=bundled", "--method", "foroughi")
    summary = json.loads(
        usbone("cross-validate", manifest, *methods, "--splits", 4, "--json").stdout
    )
    trained = summary["logistic recipe=bundled"]
    assert (trained["frames"], trained["trained_on_frames"], len(trained["splits"])) == (12, 0, 4)
    assert trained["f2"] > 0.7
    assert summary["foroughi"]["f2"] == pytest.approx(ub.evaluate("foroughi", manifest)["f2"])


@pytest.mark.parametrize(
    ("model", "least_f2"),
    [("unet", 0.925), ("fusion", 0.92), ("forest", 0.85), ("logistic", 0.75), ("foroughi", 0.5)],
)
def test_bundled_models_on_real_frames(model, least_f2):
    scores = ub.evaluate(model, real_data("limbs/val.csv"))
    assert scores["f2"] >= least_f2
    assert scores["trained_on_frames"] == 0


@pytest.mark.parametrize("name", ["unet", "fusion"])
def test_quantising_costs_next_to_nothing_on_real_frames(name):
    models = [name, ub.Model(name).replace(precision="float32")]
    quantised, exact = ub.compare(models, real_data("limbs/val.csv")).column("f2").mean(axis=1)
    assert exact - quantised <= 0.003
