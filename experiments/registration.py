"""How often registration is right, and whether its verdict and its bound are honest.

python experiments/registration.py DATA [PART ...]

The parts are memory, hips, fibula, poisson, hard, harder, simulated and rescanning.
"""

import resource
import sys
import time
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import usbone_fast as ub
from usbone_fast.mesh import transformed
from usbone_fast.simulation import Tracker, tracked_sweep

HIPS = ("left_femur", "right_femur", "pelvis")
WRONG_MM = 6
# The video holds the original frames' 811 rows in 474, where its poses assume 405.5. As it comes,
# every depth is therefore 17% too large.
FIBULA_ROW_SCALES = {"corrected": 405.5 / 474, "as it comes": 1}
FIBULA_FOOT_FRAMES = 25

data = Path(sys.argv[1])
random = np.random.default_rng(0)


@cache
def registrar(name):
    path = f"hips/specimen00_{name}_ct.ply" if name in HIPS else f"{name}/{name}.stl"
    return ub.Registrar(ub.io.read_mesh(data / path), threads=1)


@cache
def targets(name):
    return registrar(name).bone.surface_samples(1000)[0]


@cache
def fibula_frames(version="corrected"):
    import av

    table = np.loadtxt(data / "fibula-video/poses.csv", delimiter=",", skiprows=1)
    poses = table[:, 2:].reshape(-1, 4, 4) @ np.diag([1, FIBULA_ROW_SCALES[version], 1, 1])
    spacing, segmenter = np.linalg.norm(poses[0, :3, 1::-1], axis=0), ub.Segmenter(threads=1)
    with av.open(data / "fibula-video/sweep.mp4") as video:
        surfaces = [segmenter(f.to_ndarray(format="gray"), spacing) for f in video.decode(video=0)]
    return list(zip(surfaces, poses, strict=True))


def swept(frames):
    sweep = ub.Sweep()
    for surface, pose in frames:
        sweep.add(surface, pose)
    return sweep


@cache
def cloud(name):
    """Real ultrasound points, aligned to their CT."""
    if name == "fibula":
        return swept(fibula_frames()).points
    return np.array(trimesh.load(data / f"hips/specimen00_{name}_points.ply").vertices)


def direction():
    return Rotation.random(random_state=random).apply([1, 0, 0])


def motion(turn, shift, about=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turn.as_matrix(), about - turn.apply(about) + shift
    return matrix


def any_pose():
    return motion(Rotation.random(random_state=random), random.uniform(-300, 300, 3))


def errors_mm(name, matrix):
    return np.linalg.norm(transformed(targets(name), matrix) - targets(name), axis=1)


def trial(name, points, guessed=False):
    """The fit of aligned points from any pose, or from 20 mm and 20 degrees, and its error."""
    moved = any_pose()
    turn = Rotation.from_rotvec(20 * direction(), degrees=True)
    start = motion(turn, 20 * direction(), points.mean(axis=0)) @ np.linalg.inv(moved)
    fit = registrar(name)(transformed(points, moved), start if guessed else None)
    return fit, errors_mm(name, fit.matrix @ moved).mean()


def summarise(title, results, found_mm):
    errors = np.array([error for _, error in results])
    print(
        f"{title}: {(errors < found_mm).sum()} of {len(results)} found, "
        f"{sum(fit.trusted for fit, _ in results)} trusted; "
        f"error {np.median(errors):.2f} mm, at worst {errors.max():.2f}"
    )


def memory():
    """Run it first, as it reads the whole process's peak."""
    registrar("pelvis")
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"reading and preparing the pelvis: {peak_mb:.0f} MB at the peak")


def hips(trials=34):
    for guessed, start in enumerate(("any pose", "20 mm and 20 degrees")):
        results = [trial(name, cloud(name), guessed) for name in HIPS for _ in range(trials)]
        summarise(f"hips from {start}", results, found_mm=3)


def fibula_within_mm(mesh, fit):
    """The distance from the CT within which 95% of a surface lies, once registered."""
    ct = KDTree(fit.bone.surface_samples(400_000)[0])
    return np.percentile(ct.query(transformed(mesh.surface_samples(10_000)[0], fit.matrix))[0], 95)


def fibula(trials=10):
    for version in FIBULA_ROW_SCALES:
        frames, results = fibula_frames(version), []
        for moved in (any_pose() for _ in range(trials)):
            fit = registrar("fibula")(swept((surface, moved @ pose) for surface, pose in frames))
            results.append((fit, errors_mm("fibula", fit.matrix @ moved).mean()))
        summarise(f"fibula-video, {version}", results, found_mm=4.5)

        sweep = swept(frames[:-FIBULA_FOOT_FRAMES])
        mesh, fit = sweep.mesh(), registrar("fibula")(sweep)
        within_mm = fibula_within_mm(mesh, fit)
        print(f"  surface: {mesh.area_mm2:.0f} mm2, 95% within {within_mm:.2f} mm")


def poisson():
    """The fibula's surface by Open3D, from the same points, and trimmed to the same area."""
    sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
    from peer_registration import open3d_poisson

    sweep = swept(fibula_frames()[:-FIBULA_FOOT_FRAMES])
    area_mm2, fit = sweep.mesh().area_mm2, registrar("fibula")(sweep)
    for name, make in {
        "usbone_fast": sweep.mesh,
        "Open3D": lambda: open3d_poisson(sweep.points, sweep.directions, area_mm2, threads=1),
    }.items():
        within_mm = fibula_within_mm(make(), fit)  # This call also loads the library.
        start = time.process_time()
        make()
        print(f"{name}: 95% within {within_mm:.2f} mm, in {time.process_time() - start:.3f} s")


def hard_case(kind):
    """A CT's name, and real points that may not fix their place on it, or do not belong to it."""
    names = [*HIPS, "fibula"]
    name = random.choice([n for n in names if kind != "shaft" or n != "pelvis"])
    points = cloud(name)
    offsets, reach_mm = points - random.choice(points), random.uniform(20, 60)
    if kind == "shaft":
        return name, points[np.abs(offsets @ np.linalg.eigh(np.cov(points.T))[1][:, -1]) < reach_mm]
    if kind == "cut":
        return name, points[offsets @ direction() > 0]
    if kind == "resized":
        centre, scale = points.mean(axis=0), random.uniform(1.08, 1.15) ** random.choice((-1, 1))
        return name, centre + scale * (points - centre)
    if kind == "patch" or random.random() < 0.5:
        points = points[np.linalg.norm(offsets, axis=1) < reach_mm]
    if kind == "wrong bone":
        return random.choice([n for n in [*names, "vertebra"] if n != name]), points
    return name, points * (-1, 1, 1) if kind == "mirrored" else points


def count_verdicts(kinds, trials):
    counts = {kind: Counter() for kind in kinds}
    for number in range(trials):
        kind, points = kinds[number % len(kinds)], []
        while len(points) < 50:
            name, points = hard_case(kind)
        fit, error = trial(name, points, guessed=random.random() < 0.25)
        wrong = error > WRONG_MM or kind in ("wrong bone", "mirrored")
        counts[kind].update(
            cases=1, wrong=int(wrong), trusted=int(fit.trusted), both=int(wrong and fit.trusted)
        )
    for kind, count in counts.items():
        print(f"{kind}: {dict(count)}")


def hard(trials=1000):
    count_verdicts(["patch"] * 5 + ["shaft"] * 2 + ["wrong bone"] * 2 + ["mirrored"], trials)


def harder(trials=400):
    """Nearer to the line: a cloud cut by a plane, and a whole one that is 8 to 15% off in size."""
    count_verdicts(["cut"] * 3 + ["resized"], trials)


def simulated(sweeps=2, trackers=15):
    """Each sweep's frames are tracked several times, with lags from none to twice the usual."""
    segmenter = ub.Segmenter(threads=1)
    # The vertebra is seen from behind, as in a patient.
    for title, name, options in (
        ("vertebra", "vertebra", {"beam": (0, -1, 0)}),
        ("femur", "left_femur", {"frames": 160}),
        ("vertebra in one pass", "vertebra", {"beam": (0, -1, 0), "tilts_deg": [0]}),
    ):
        rows = []
        for seed in range(sweeps):
            scan = tracked_sweep(registrar(name).bone, seed, **options)
            surfaces = [segmenter(shown.frame, shown.spacing) for shown in scan.frames()]
            for number in range(trackers):
                poses = scan.tracked_by(Tracker(lag_frames=random.uniform(0, 0.6)), number).poses
                fit = registrar(name)(swept(zip(surfaces, poses, strict=True)))
                errors = errors_mm(name, fit.matrix @ np.linalg.inv(scan.world_to_ct))
                bounds = fit.error_mm(targets(name))
                rows.append((fit.trusted, errors.mean(), bounds.mean(), (errors <= bounds).mean()))
        trusted, error, bound, covered = np.transpose(rows)
        print(
            f"simulated {title}: {trusted.sum():.0f} of {len(rows)} trusted; median error "
            f"{np.median(error):.2f} mm and bound {np.median(bound):.2f} mm; the bound holds in "
            f"{(error <= bound).mean():.0%} of trials and at {covered.mean():.1%} of points"
        )


def rescanning(minutes=(1, 10, 60), frames_a_minute=1800):
    """The fibula's frames again and again, each time with new tracker noise."""
    sweep, frames = ub.Sweep(), fibula_frames()
    for minute in minutes:
        while sweep.frames < minute * frames_a_minute:
            surface, pose = frames[sweep.frames % len(frames)]
            noisy = pose.copy()
            noisy[:3, 3] += random.normal(0, 0.25, 3)
            sweep.add(surface, noisy)
        print(f"after {minute} min: {len(sweep)} points")


PARTS = {
    part.__name__: part
    for part in (memory, hips, fibula, poisson, hard, harder, simulated, rescanning)
}

if __name__ == "__main__":
    for chosen in sys.argv[2:] or PARTS:
        PARTS[chosen]()
