"""Signals, kills and full disks."""

import shutil
import signal
import sys

import numpy as np
import pytest
from helpers import files, python, scene, small_scene, usbone
from PIL import Image

import usbone_fast as ub

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

#: Runs the command line, and kills it just before its Nth renaming of a file.
KILLED = """
import os, pathlib, signal, sys
from usbone_fast.cli import main
left, replace = [int(sys.argv.pop(1))], pathlib.Path.replace
def counted(*arguments):
    left[0] -= 1
    if left[0] < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(*arguments)
pathlib.Path.replace = counted
main()
"""
#: Runs it with room for only N bytes in any file.
CRAMPED = """
import resource, sys
from usbone_fast.cli import main
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
main()
"""


class SignalError(Exception):
    pass


def winding(side):
    weight = np.ones((side, side), np.float32)
    weight[1::4, 1:] = weight[3::4, :-1] = 1e6
    return weight


LONG_CALLS = {
    "phase symmetry": lambda x, threads: ub.kernels.phase_symmetry(x, 16, 32, threads=threads),
    "features": lambda x, threads: ub.kernels.features(x, 0.005, sigma_mm=5, threads=threads),
    "segmenter": lambda x, threads: ub.Segmenter(
        ub.Model("fusion").replace(precision="float32", max_rows=None), threads
    )(x, 0.3),
    "distance": lambda x, threads: ub.kernels.weighted_distance(
        winding(4000), np.eye(4000, k=3999, dtype=bool), threads=threads
    ),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", LONG_CALLS)
def test_a_signal_stops_a_call_from_within(name, threads):
    frame, inside = np.tile(scene(0).frame, (3, 3)), []

    def handler(number, stack):
        # Python runs a handler after a call too, but only once: twice in a row means within it.
        inside.append((stack.f_code.co_name, stack.f_lasti))
        if inside[-2:] == [inside[-1]] * 2 and inside[-1][0] in ("_run", "_segment"):
            raise SignalError

    earlier = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        with pytest.raises(SignalError):
            LONG_CALLS[name](frame, threads)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
    assert ub.kernels.phase_symmetry(frame[:64, :64], threads=threads).any()


@pytest.fixture
def done(tmp_path):
    """A folder with a finished run, and the command that would replace it."""
    folder = tmp_path / "кость 骨 & <b>"
    (folder / "in").mkdir(parents=True)
    for seed in range(2):
        Image.fromarray(small_scene(seed).frame).save(folder / f"in/=é {seed}.png")
    command = ["segment", folder / "in", "-o", folder / "out", "--spacing", 0.2, "--force"]
    usbone(*command)
    return folder / "out", [*command, "--model", "foroughi"]


def visible(folder):
    return {name: data for name, data in files(folder).items() if not name.startswith(".")}


def test_a_killed_run_leaves_only_whole_files_and_the_next_tidies_up(done):
    output, command = done
    before, states = files(output), []
    for renames in (0, 3, 5):
        assert python("-c", KILLED, renames, *command).returncode == -signal.SIGKILL
        states.append(visible(output))
    usbone(*command)
    after = files(output)
    assert after.keys() == before.keys()
    for state in states:
        assert state["points.csv"] == before["points.csv"] != after["points.csv"]
        assert all(state[name] in (before[name], after[name]) for name in state)


def test_a_run_that_is_killed_as_its_results_move_is_finished_by_its_repeat(done):
    output, command = done
    command.remove("--force")
    shutil.rmtree(output)
    assert python("-c", KILLED, 7, *command).returncode == -signal.SIGKILL
    assert (output / "points.csv").exists()
    usbone(*command)
    assert len(visible(output)) == len(files(output)) - 1 == 4


@pytest.mark.parametrize("room", [0, 3000])
def test_a_full_disk_harms_no_earlier_result(done, room):
    output, command = done
    before = files(output)
    result = python("-c", CRAMPED, room, *command)
    assert (result.returncode, "too large" in result.stderr) == (2, True), result.stderr
    assert files(output) == before


@pytest.mark.parametrize("method", ["logistic", "unet"])
def test_training_that_cannot_finish_leaves_the_earlier_model(manifest, tmp_path, method):
    if method == "unet":
        pytest.importorskip("torch")
    model = tmp_path / "my model.safetensors"
    model.write_bytes(b"earlier")
    small = ("--set", "steps=2", "--set", "widths=8,8") * (method == "unet")
    command = "train", method, manifest, "-o", model, "--force", *small
    result = python("-c", CRAMPED, 300, *command)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False), result.stderr
    assert files(tmp_path) == {model.name: b"earlier"}
    assert python("-c", KILLED, 0, *command).returncode == -signal.SIGKILL
    assert visible(tmp_path) == {model.name: b"earlier"}
    usbone(*command)
    assert list(files(tmp_path)) == [model.name]
    assert ub.Model(model).method == method
