"""An output folder replaces what a run wrote, and nothing else."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import files

from usbone_fast._output import RECORD, OutputFolder, results_in


def run(folder, contents, command="segment", force=False):
    with OutputFolder(folder, command, force=force) as output:
        for name, text in contents.items():
            (output.stage / name).parent.mkdir(parents=True, exist_ok=True)
            (output.stage / name).write_text(text)
        output.publish()


def texts(folder):
    return {name: data.decode() for name, data in files(folder).items() if name != RECORD}


def test_force_replaces_all_of_the_earlier_results_and_only_those(tmp_path):
    run(tmp_path, {"a.csv": "1", "masks/1.png": "1", "features/deep/1.png": "1", "b.nrrd": "1"})
    (tmp_path / "masks/mine.png").write_text("mine")
    (tmp_path / "b.nrrd").write_text("edited")
    with pytest.raises(FileExistsError, match="pass --force"):
        run(tmp_path, {"other.csv": "2"})
    run(tmp_path, {"a.csv": "2"}, force=True)
    assert texts(tmp_path) == {"a.csv": "2", "masks/mine.png": "mine", "b.nrrd": "edited"}
    assert not (tmp_path / "features").exists()
    assert results_in(tmp_path) == {tmp_path / "a.csv"}


@pytest.mark.parametrize(
    ("mine", "cause"),
    [("masks/1.png", "not on record"), ("masks", "not on record"), ("a.csv", "was changed")],
)
def test_a_file_of_the_user_s_stops_the_whole_run(tmp_path, mine, cause):
    run(tmp_path, {"a.csv": "1", "b.csv": "1"})
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("2")
    before = files(tmp_path)
    with pytest.raises(FileExistsError, match=cause):
        run(tmp_path, {"a.csv": "3", "masks/1.png": "3"}, force=True)
    assert files(tmp_path) == before


def test_a_copied_folder_still_knows_its_results(tmp_path):
    run(tmp_path / "a", {"a.csv": "1"})
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile)
    run(tmp_path / "b", {"a.csv": "2"}, force=True)
    assert texts(tmp_path / "b") == {"a.csv": "2"}


def test_commands_share_a_folder(tmp_path):
    run(tmp_path, {"a.csv": "1", "b.csv": "1"})
    run(tmp_path, {"fit.json": "2"}, "register")
    with pytest.raises(FileExistsError, match="pass --force"):
        run(tmp_path, {"a.csv": "3"}, "demo")
    run(tmp_path, {"a.csv": "3"}, "demo", force=True)
    run(tmp_path, {"c.csv": "4"}, force=True)
    assert texts(tmp_path) == {"a.csv": "3", "c.csv": "4", "fit.json": "2"}


def test_a_second_run_is_refused_and_harms_nothing(tmp_path):
    with OutputFolder(tmp_path, "segment", force=False) as first:
        (first.stage / "a.csv").write_text("1")
        for _ in range(2):
            with pytest.raises(OSError, match="another run is writing"):
                run(tmp_path, {"a.csv": "2"}, force=True)
        first.publish()
    assert texts(tmp_path) == {"a.csv": "1"}


@pytest.mark.parametrize("moves", range(4))
def test_a_run_that_is_cut_short_is_finished_by_its_repeat(tmp_path, monkeypatch, moves):
    left, replace = iter(range(moves)), Path.replace

    def counted(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return replace(*arguments)

    contents = {"a.csv": "1", "masks/1.png": "1"}
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", counted)
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path, contents)
    run(tmp_path, contents)
    assert texts(tmp_path) == contents


def test_a_run_without_results_leaves_no_folder(tmp_path):
    with OutputFolder(tmp_path / "new/out", "segment", force=False) as output:
        (output.stage / "a.csv").write_text("1")
    assert not list(tmp_path.iterdir())


def test_a_record_cannot_reach_outside_its_folder(tmp_path):
    run(tmp_path / "out", {"a.csv": "1"})
    (tmp_path / "mine.csv").write_text("1")
    record = tmp_path / "out" / RECORD
    for text in (record.read_text().replace("a.csv", "../mine.csv"), "{", json.dumps([1])):
        record.write_text(text)
        with pytest.raises(ValueError, match="is damaged"):
            run(tmp_path / "out", {"b.csv": "2"}, force=True)
    assert (tmp_path / "mine.csv").exists()
