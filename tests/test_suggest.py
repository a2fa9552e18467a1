"""`usbone suggest`, and its folder as a dataset."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import files, small_scene
from PIL import Image
from recordings import region, write_dicom

import usbone_fast as ub
from usbone_fast.cli.suggest import suggest
from usbone_fast.suggestions import Candidate, choose

SPACING = (0.2, 0.21)
CLIPS = {"ann/a": range(6), "ann/frozen": [6] * 6, "bob/a": range(7, 12)}


def run(*arguments):
    arguments = [*map(str, arguments), "--model", "forest", "--threads", "1"]
    return CliRunner().invoke(suggest, arguments, catch_exceptions=False)


@pytest.fixture(scope="module")
def suggested(tmp_path_factory):
    root = tmp_path_factory.mktemp("suggest")
    for name, seeds in CLIPS.items():
        (root / "clips" / name).parent.mkdir(parents=True, exist_ok=True)
        frames = [small_scene(seed).frame for seed in seeds]
        np.save(root / "clips" / f"{name}.npy", [*frames, 0 * frames[0]])
    assert run(root / "clips", "--spacing", "0.2,0.21", "-n", 5, "-o", root / "out").exit_code == 0
    return root


@pytest.fixture
def folder(suggested, tmp_path):
    return shutil.copytree(suggested / "out", tmp_path / "out")


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def tick(document):
    document["flags"]["checked"] = True


def test_frames_are_spread_over_the_clips_and_never_blank_or_repeated(folder):
    seeds = {}
    for path in folder.rglob("*.png"):
        clip, number = path.relative_to(folder).with_suffix("").as_posix().split("#")
        seeds[CLIPS[clip][int(number)]] = clip
        np.testing.assert_array_equal(Image.open(path), small_scene(CLIPS[clip][int(number)]).frame)
    assert len(seeds) == 5
    assert set(seeds.values()) == set(CLIPS)


@pytest.mark.parametrize(
    ("lengths", "count", "expected"),
    [
        ([100], 4, [12, 37, 62, 87]),
        ([100, 10], 4, [25, 75, 102, 107]),
        ([1, 30], 4, [0, 6, 16, 26]),
        ([3] * 6, 2, [4, 13]),
        ([2, 1], 10, [0, 1, 2]),
    ],
)
def test_clips_share_evenly_and_so_do_their_frames(lengths, count, expected):
    clips = np.repeat(range(len(lengths)), lengths)
    assert choose([Candidate(clip, bytes([n])) for n, clip in enumerate(clips)], count) == expected


def test_a_ticked_frame_is_the_model_s_surface_with_its_scale(folder):
    for path in folder.rglob("*#*.json"):
        document = json.loads(path.read_text())
        assert (document["imagePath"], document["imageData"]) == (f"{path.stem}.png", None)
        assert all(3 <= len(shape["points"]) <= 12 for shape in document["shapes"])
        edit(path, tick)
    dataset = ub.Dataset(folder)
    assert (len(dataset), dataset.subjects, dataset.notes) == (5, ["ann", "bob"], [])
    assert {example.spacing for example in dataset} == {SPACING}
    scores = ub.evaluate("forest", dataset)
    assert scores["f2"] > 0.97
    assert scores["error_mm"] < 0.15


def test_only_frames_that_someone_looked_at_are_labels(folder):
    with pytest.raises(ValueError, match="Nobody has labelled or checked 5 images"):
        ub.Dataset(folder)
    moved, emptied, saved, deleted, _ = sorted(folder.rglob("*#*.json"))
    edit(moved, lambda document: document["shapes"][0]["points"].pop())
    edit(emptied, lambda document: document["shapes"].clear())
    edit(saved, lambda document: document["shapes"].reverse())
    deleted.unlink()
    dataset = ub.Dataset(folder)
    assert [example.image.stem for example in dataset] == [moved.stem, emptied.stem]
    assert np.isnan(dataset.examples[1].load()[1].contour).all()
    assert "3 images" in dataset.notes[0]


def test_force_replaces_suggestions_but_never_corrections(suggested, folder):
    again = (suggested / "clips/bob", "--spacing", 0.2, "-n", 1, "-o", folder, "--force")
    run(*again)
    (label,) = folder.rglob("*#*.json")
    edit(label, tick)
    before = files(folder)
    with pytest.raises(FileExistsError, match="labelling work"):
        run(*again)
    assert files(folder) == before


def test_a_dicom_clip_gives_its_region_s_scale(tmp_path):
    clip = write_dicom(tmp_path / "a.dcm", SequenceOfUltrasoundRegions=[region()])
    assert run(clip, "-n", 1, "-o", tmp_path / "out").exit_code == 0
    edit(*(tmp_path / "out").glob("a#*.json"), tick)
    (example,) = ub.Dataset(tmp_path / "out")
    assert example.spacing == pytest.approx(SPACING)


def test_a_scale_is_asked_for(suggested, tmp_path):
    with pytest.raises(ValueError, match="nothing was written"):
        run(suggested / "clips", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()
