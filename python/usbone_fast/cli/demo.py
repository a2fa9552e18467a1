"""`usbone demo`."""

import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from click import IntRange, command, option

from .._output import OutputFolder
from ..mesh import transformed
from ..registration import Registrar
from ..segmenter import Segmenter
from ..surface import Surface
from ..sweep import Sweep
from .common import PATH, say, with_device, with_force, with_model, with_seed, with_threads
from .register import say_verdict

if TYPE_CHECKING:
    from ..simulation import Simulation, TrackedSweep

_TIMINGS, _FILM, _BONE = "timings.csv", "sweep.gif", "bone.ply"


def _score(
    scenes: Sequence["Simulation"], surfaces: Sequence[Surface], times_ms: list[float], folder: Path
) -> None:
    """Write each frame's overlay and figures, and tell their means."""
    from ..datasets import Label
    from ..drawing import overlay
    from ..evaluation.metrics import Truth
    from ..io.tables import write_table

    pictures, scores = [], []
    (folder / "overlays").mkdir()
    with write_table(folder / _TIMINGS, ("frame", "points", "time_ms", "f2", "error_mm")) as table:
        for index, (scene, surface) in enumerate(zip(scenes, surfaces, strict=True)):
            truth = Truth(Label(scene.label, scene.contour), scene.spacing)
            score = truth.point_scores(surface.points, 1)
            scores.append((score["f2"], score["error_mm"]))
            pictures.append(overlay(scene.frame, surface.points, scene.points))
            pictures[-1].save(folder / "overlays" / f"{index:03}.png")
            figures = ",".join(f"{value:.3f}" for value in (times_ms[index], *scores[-1]))
            table.write(f"{index},{len(surface.points)},{figures}\n")
    pictures[0].save(folder / _FILM, save_all=True, append_images=pictures[1:], duration=80, loop=0)
    f2, error_mm = np.ma.masked_invalid(scores).mean(axis=0).filled(np.nan)
    say(f"Against the simulator's truth: F@2 {f2:.3f}, surface error {error_mm:.2f} mm.")


def _register(
    scan: "TrackedSweep", surfaces: Sequence[Surface], threads: int | None, folder: Path
) -> None:
    from .._core import MIN_SCAN_POINTS
    from ..batch.registered import write_registration
    from ..io.meshes import write_mesh

    sweep = Sweep()
    for surface, pose in zip(surfaces, scan.poses, strict=True):
        sweep.add(surface, pose)
    if len(sweep) < MIN_SCAN_POINTS:
        say("Too little bone was seen to register it.")
        return
    registrar = Registrar(scan.bone, threads)
    start = time.perf_counter()
    fit = registrar(sweep)
    took_ms = 1000 * (time.perf_counter() - start)
    targets = scan.bone.surface_samples(1000)[0]
    moved = transformed(targets, fit.matrix @ np.linalg.inv(scan.world_to_ct))
    error_mm = np.linalg.norm(moved - targets, axis=1).mean()
    say(f"Registered the sweep to the bone in {took_ms:.0f} ms, {error_mm:.2f} mm from the truth.")
    say_verdict(fit)
    write_mesh(folder / _BONE, scan.bone)
    write_registration(folder, fit, sweep, ct_name=_BONE, sweep_space="the simulated tracker")


@command(short_help="Segment and register a simulated sweep.")
@option("--output", "-o", type=PATH, metavar="DIR", help="[default: a new folder, usbone-demo]")
@option("--frames", type=IntRange(1, 1000), default=80, help="The length of the sweep.")
@with_model
@with_seed
@with_device
@with_threads
@with_force
def demo(
    output: Path | None,
    frames: int,
    model: str,
    seed: int,
    device: str,
    threads: int | None,
    force: bool,
) -> None:
    """Simulate a tracked sweep over a bone, find the bone in each frame, and register it."""
    from ..batch.registered import NAMES, PAGE
    from ..simulation import phantom_bone, tracked_sweep

    if output is None:
        names = (Path("usbone-demo" + (f"-{n}" if n > 1 else "")) for n in count(1))
        output = next(name for name in names if force or not name.exists())
    segmenter = Segmenter(model, threads, device)
    with OutputFolder(
        output, "demo", force=force, names=[_TIMINGS, _FILM, _BONE, *NAMES]
    ) as folder:
        scan = tracked_sweep(phantom_bone(), seed, frames=frames, beam=(-1, 0, 0))
        scenes = list(scan.frames(threads))
        segmenter(scenes[0].frame, scenes[0].spacing)  # The first frame also plans the filters.
        surfaces, times_ms = [], []
        for scene in scenes:
            start = time.perf_counter()
            surfaces.append(segmenter(scene.frame, scene.spacing))
            times_ms.append(1000 * (time.perf_counter() - start))

        size = "{1} x {0}".format(*scenes[0].frame.shape)
        say(f"Segmented {frames} simulated {size} frames with the {segmenter.model.method} model.")
        where = f"{segmenter.threads} CPU threads" if device == "cpu" else device
        say(f"Median time: {np.median(times_ms):.2f} ms a frame, on {where}.")
        _score(scenes, surfaces, times_ms, folder.stage)
        _register(scan, surfaces, threads, folder.stage)
        folder.publish(last=_TIMINGS)
    say(f"Overlays (truth in blue, result in orange), timings and {PAGE} are in {output}.")
