"""The figures and pictures of docs/accuracy.md: python models/card.py DATA."""

import io
import sys
from pathlib import Path

import numpy as np
import trimesh
from matplotlib.figure import Figure
from PIL import Image, ImageOps
from scipy.spatial import cKDTree

import usbone_fast as ub
from usbone_fast import views
from usbone_fast.datasets.labels import contour_points
from usbone_fast.drawing import overlay
from usbone_fast.evaluation.metrics import TOLERANCE_MM, Truth, nearest_distances
from usbone_fast.io.poses import poses_for
from usbone_fast.simulation import phantom_bone, tracked_sweep
from usbone_fast.simulation.imaging import through_jpeg
from usbone_fast.training.job import Scene
from usbone_fast.training.scenes import tissue_around

MODELS = ub.Model.bundled_names()
SETS = ("limbs", "fibula", "spine-phantom", "spine", "ribs")
JUMP_MM = 2.0
VIDEO_SPACING_MM = 0.10784
PICTURES = Path(__file__).parents[1] / "docs" / "pictures"


def table(title, rows):
    print(f"\n| {title} | {' | '.join(f'`{name}`' for name in MODELS)} |")
    print("|---" * (len(MODELS) + 1) + "|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def accuracy(tests):
    rows = {}
    for name, dataset in tests.items():
        scores = ub.compare(MODELS, dataset)
        for key in ("f2", "f05", "error_mm"):
            rows[f"{name}, {key}"] = [f"{v:.3f}" for v in np.nanmean(scores.column(key), axis=1)]
        long = [np.isfinite(e.load()[1].contour).sum() * e.spacing[1] >= 5 for e in dataset]
        failed = scores.column("failed")
        rows[f"{name}, failed of {len(dataset)}"] = [f"{n:.0f}" for n in failed.sum(axis=1)]
        rows[f"{name}, of {sum(long)} with 5 mm"] = [
            f"{n:.0f}" for n in failed[:, long].sum(axis=1)
        ]
    table("Test set", rows)


def robustness(dataset):
    frames, labels = zip(*(example.load() for example in dataset), strict=True)
    spacing = dataset.examples[0].spacing[0]
    truths = [Truth(label, (spacing, spacing)) for label in labels]

    def f2(model, change=np.asarray, scale=1):
        surfaces = ub.Segmenter(model).imap(map(change, frames), spacing * scale)
        pairs = zip(truths, surfaces, strict=True)
        return np.mean([truth.point_scores(s.points, 1)["f2"] for truth, s in pairs])

    def gamma(power):
        return np.round(255 * np.linspace(0, 1, 256) ** power).astype(np.uint8).take

    changes = {
        "Gain halved": {"change": lambda frame: frame // 2},
        "Gamma 0.6": {"change": gamma(0.6)},
        "Gamma 1.6": {"change": gamma(1.6)},
        "Spacing 25% too small": {"scale": 0.75},
        "Spacing 25% too large": {"scale": 1.25},
        "JPEG quality 50": {"change": through_jpeg},
    }
    plain = {model: f2(model) for model in MODELS}
    rows = {
        name: [f"{plain[m] - f2(m, **how):.3f}" for m in MODELS] for name, how in changes.items()
    }
    table("Loss of F@2", rows)


def on_pleura(segmenter, folder, ribs):
    """The share of all points that lie in the pleura's mask, and away from any rib's label."""
    wrong = []
    for example in ribs:
        frame, label = example.load()
        points, step = segmenter(frame, example.spacing).points, np.array(example.spacing)
        pleura = np.asarray(Image.open(folder / "pleura" / f"{example.image.stem}.png")) > 0
        distances = nearest_distances(points * step, contour_points(label.contour) * step)
        wrong.append(pleura[tuple(np.round(points).astype(int).T)] & (distances > TOLERANCE_MM))
    return np.concatenate(wrong).mean()


def jumps(segmenter, frames):
    """The share of frames in which the surface's left or right end is far from the last frame's."""
    surfaces = segmenter.imap(frames, VIDEO_SPACING_MM)
    ends = [s.points[[0, -1], 1] if len(s.points) else (np.nan, np.nan) for s in surfaces]
    return (np.abs(np.diff(ends, axis=0)) * VIDEO_SPACING_MM > JUMP_MM).any(axis=1).mean()


def steadiness_and_decoys(data, ribs):
    video = list(ub.io.read(data / "fibula-video" / "sweep.mp4").frames)
    segmenters = [ub.Segmenter(model) for model in MODELS]
    rows = {
        "Points on the pleura": [f"{on_pleura(s, data / 'ribs', ribs):.1%}" for s in segmenters],
        "Frames in which an end jumps": [f"{jumps(s, video):.1%}" for s in segmenters],
    }
    table("Mistakes", rows)


def bone_free(tests, soft_tissue):
    """Crops of 8 mm or more, 2 mm above the label's top or 4 mm beside its ends."""
    crops = {}
    for name in SETS[:2]:
        for example in tests[name]:
            frame, label = example.load()
            scene = Scene(frame, label.contour, example.spacing)
            for crop in tissue_around(scene, round(4 / example.spacing[1])):
                place = "above" if crop.shape[1] == frame.shape[1] else "beside"
                crops.setdefault(f"{name}, {place}", []).append((crop, example.spacing))
    crops["soft-tissue"] = [(example.load()[0], example.spacing) for example in soft_tissue]
    crops["simulated"] = [(ub.simulate(seed, bone=False).frame, 0.1) for seed in range(50)]
    segmenters = [ub.Segmenter(model) for model in MODELS]
    rows = {
        f"{name} ({len(found)})": [
            f"{np.mean([len(segmenter(*crop).points) == 0 for crop in found]):.1%}"
            for segmenter in segmenters
        ]
        for name, found in sorted(crops.items())
    }
    table("Bone-free frames with no point", rows)


def in_3d(folder, dataset):
    given = poses_for(folder / "poses.csv", [example.image for example in dataset])
    poses = [each.matrices(1)[0] for each in given]
    mesh = cKDTree(
        trimesh.sample.sample_surface(trimesh.load(folder / "fibula.stl"), 4 * 10**6, seed=0)[0]
    )
    rows = {}
    for model in MODELS:
        segmenter, parts = ub.Segmenter(model), []
        for example, pose in zip(dataset, poses, strict=True):
            surface = segmenter(example.load()[0], example.spacing)
            points = surface.to_world(pose)
            distance, nearest = mesh.query(points)
            deeper = (points - mesh.data[nearest]) @ pose[:3, 1] / np.linalg.norm(pose[:3, 1])
            parts.append([distance, deeper, surface.confidence])
        distance, deeper, confidence = np.hstack(parts)
        sure = distance[confidence >= 0.9]
        figures = {
            "Median distance (mm)": f"{np.median(distance):.2f}",
            "Median offset along the beam (mm)": f"{np.median(deeper):+.2f}",
            "Within 2 mm": f"{np.mean(distance <= 2):.1%}",
            "The same, at confidence 0.9 or more": f"{np.mean(sure <= 2):.1%}",
        }
        for name, figure in figures.items():
            rows.setdefault(name, []).append(figure)
    table("Against the CT mesh", rows)


def calibration(tests):
    figure = Figure(figsize=(4.8, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="grey", lw=1)
    for name, dataset in tests.items():
        bins = ub.reliability("default", dataset)
        shown = bins.points >= 30
        (line,) = axes.plot(bins.confidence[shown], bins.within[shown], lw=1, label=name)
        sizes = 8 + 200 * bins.points[shown] / bins.points.sum()
        axes.scatter(bins.confidence[shown], bins.within[shown], sizes, color=line.get_color())
        print(f"Calibration error, {name}: {bins.error:.3f}")
    axes.set(xlabel="Confidence", ylabel="Share of points within 1 mm", aspect=1)
    axes.legend(frameon=False)
    figure.savefig(PICTURES / "calibration.png", dpi=100)


def registered_sweep():
    bone, segmenter, sweep = phantom_bone(), ub.Segmenter(), ub.Sweep()
    scan = tracked_sweep(bone, frames=80, beam=(-1, 0, 0))
    for shown, pose in zip(scan.frames(), scan.poses, strict=True):
        sweep.add(segmenter(shown.frame, shown.spacing), pose)
    file = io.BytesIO()
    figure = views.figure_of(bone, views.distance_dots(ub.Registrar(bone)(sweep)))
    figure.savefig(file, bbox_inches="tight")
    return Image.open(file)


def whole_job():
    """The README's picture: two simulated frames with their points, and a registered sweep."""
    fan = ub.FanField((-170.0, 300.0), (38.0, 120.0), (-27.0, 27.0))
    scenes = ub.simulate(0), ub.simulate(4, anatomy="spine", shape=(440, 600), spacing=0.2, fan=fan)
    surfaces = [ub.Segmenter()(scene.frame, scene.spacing) for scene in scenes]
    panels = [
        overlay(scene.frame, surface.points, confidence=surface.confidence)
        for scene, surface in zip(scenes, surfaces, strict=True)
    ]
    scaled = [ImageOps.contain(p.convert("RGB"), (999, 280)) for p in (*panels, registered_sweep())]
    Image.fromarray(np.hstack(scaled)).save(PICTURES / "overlay.jpg", quality=90)


def main(data):
    PICTURES.mkdir(exist_ok=True)
    tests = {name: ub.Dataset.open(data / name / "test.csv") for name in SETS}
    accuracy(tests)
    robustness(tests["limbs"])
    bone_free(tests, ub.Dataset.open(data / "soft-tissue" / "test.csv"))
    steadiness_and_decoys(data, tests["ribs"])
    in_3d(data / "fibula", tests["fibula"])
    calibration(tests)
    whole_job()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
