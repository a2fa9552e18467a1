"""docs/adapting.md, followed from simulated clips to a better model."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, blocks, read_csv, scene
from in_process import run
from recordings import write_video

import usbone_fast as ub

pytest.importorskip("torch")

PAGE = ROOT / "docs/adapting.md"
CLIPS = blocks(PAGE, "text")[0].split()
FRAMES, SHAPE, SPACING = 6, (160, 160), 0.25  # The page's depth is 40 mm.
#: This user's surface lies above the centre of the echo, so any bundled model has much to learn.
ABOVE_MM = 1.0
#: Training is cut short, and the second round is only run.
STEPS = {"ours.safetensors": 40, "better.safetensors": 1}


def frame_of(clip, number):
    return scene(CLIPS.index(clip), shape=SHAPE, spacing=SPACING, position_mm=8.0 * number)


def correct(folder, clips):
    """What a person does in labelme."""
    for path in Path(folder).rglob("*#*.json"):
        name, number = path.stem.split("#")
        points = frame_of(f"{clips}/{path.parent.name}/{name}.mp4", int(number)).points
        pieces = np.split(points, np.flatnonzero(np.diff(points[:, 1]) > 1) + 1)
        lines = [piece[::4, ::-1] + (0.5, 0.5 - ABOVE_MM / SPACING) for piece in pieces]
        document = json.loads(path.read_text())
        document["shapes"] = [
            {"label": "bone", "shape_type": "linestrip", "points": line.tolist()}
            for line in lines
            if len(line) > 1
        ]
        path.write_text(json.dumps(document))


def test_the_page_leads_to_a_better_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for clip in CLIPS:
        Path(clip).parent.mkdir(parents=True, exist_ok=True)
        write_video(Path(clip), np.stack([frame_of(clip, n).frame for n in range(FRAMES)]))
    sources = {}
    for program, *arguments in map(shlex.split, "".join(blocks(PAGE, "sh")).splitlines()):
        if program == "labelme":
            correct(arguments[0], sources[arguments[0]])
            continue
        if arguments[0] == "suggest":
            sources[arguments[-1]] = arguments[1]
        if arguments[0] == "train":
            arguments += ["--set", f"steps={STEPS[arguments[-1]]}", "--set", "batch=2"]
        run(*arguments, "--threads", 1)

    errors = {"default": [], "ours.safetensors": []}
    for row in read_csv(Path("report/scores.csv")):
        assert row["trained_on"] == "0"
        errors[row["model"]].append(float(row["error_mm"] or "nan"))
    assert len(errors["default"]) == 6
    assert np.nanmean(errors["ours.safetensors"]) < 0.85 * np.nanmean(errors["default"])
    assert len(ub.Model("better.safetensors").fingerprints - ub.Model("default").fingerprints) == 15
