"""What a researcher would write in place of our commands: python peer_command.py JOB ..."""

import csv
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np


def compiled(path, threads, **more):
    """A network in OpenVINO, as a function from an image. `function.shape` is the image's."""
    import openvino

    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,
    }
    if "ONEDNN_MAX_CPU_ISA" in os.environ:  # It would still choose bfloat16, and then fail.
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = openvino.Core().compile_model(path, "CPU", settings | more).create_infer_request()
    source, result = request.get_input_tensor().data[0, 0], request.get_output_tensor().data[0, 0]

    def function(image):
        source[:] = image
        request.infer(share_outputs=True)
        return result

    function.shape = source.shape
    return function


def unet(path, threads):
    """From a frame to points: each column's peak, which is less work than tracing."""
    network = compiled(path, threads, CACHE_DIR=str(Path(path).parent / "cache"))

    def segment(frame):
        probability = network(cv2.resize(frame, network.shape[::-1], interpolation=cv2.INTER_AREA))
        peaks = probability.max(axis=0)
        x = np.flatnonzero(peaks >= 0.5)
        points = np.column_stack([probability.argmax(axis=0)[x], x])
        return points * np.divide(frame.shape, network.shape), peaks[x]

    return segment


def labelled(manifest):
    for row in csv.DictReader(Path(manifest).read_text().splitlines()):
        frame, label = (cv2.imread(Path(manifest).parent / row[k], 0) for k in ("image", "label"))
        x = np.flatnonzero(label.any(axis=0))
        yield frame, np.column_stack([label[:, x].argmax(axis=0), x]), float(row["spacing_mm"])


def segment(threads, folder, output, model):
    run, output = unet(model, threads), Path(output)
    output.mkdir(exist_ok=True)
    with (output / "points.csv").open("w") as table:
        for path in sorted(Path(folder).iterdir()):
            frame = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
            points, confidence = run(frame)
            np.savetxt(table, np.column_stack([points, confidence]), f"{path.name},%.3f,%.3f,%.4f")
            frame[tuple(points.astype(int).T)] = 255
            cv2.imwrite(output / path.name, frame)


def evaluate(threads, manifest, model):
    from scipy.spatial import cKDTree

    run, scores = unet(model, threads), []
    for frame, truth, spacing in labelled(manifest):
        points, _ = run(frame)
        pairs = ((points, truth), (truth, points)) if len(points) else ()
        scores.append([np.mean(cKDTree(b).query(a)[0] * spacing <= 2) for a, b in pairs] or [0, 0])
    print(np.mean(scores, axis=0))


def train(threads, manifest):
    """The logistic cascade."""
    import peers
    from sklearn.linear_model import LogisticRegression

    def samples(item):
        frame, truth, spacing = item
        channels = np.array(peers.features(peers.resized(frame, spacing, 0.2), 0.2))
        rows, columns = (truth * spacing / 0.2).astype(int).T
        others = channels[:, channels[1] > 0.03].T
        return channels[:, rows, columns].T, others[:: len(others) // 5000 + 1]

    with ThreadPoolExecutor(threads) as pool:
        bone, other = map(np.vstack, zip(*pool.map(samples, labelled(manifest)), strict=True))
    classes = np.arange(len(bone) + len(other)) < len(bone)
    LogisticRegression(class_weight="balanced").fit(np.vstack([bone, other]), classes)


def suggest(threads, folder, output, model, count=4):
    """Evenly spread frames, of those that are neither blank nor frozen, with lines for labelme."""
    run, output, usable, last = unet(model, threads), Path(output), [], None
    output.mkdir(exist_ok=True)
    for path in sorted(Path(folder).iterdir()):
        frame = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
        thumbnail = cv2.resize(frame, (16, 16), interpolation=cv2.INTER_AREA)
        if np.ptp(thumbnail) and not np.array_equal(thumbnail, last):
            usable.append(path)
        last = thumbnail
    for path in usable[:: len(usable) // count][:count]:
        frame = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
        cv2.imwrite(output / path.name, frame)
        line = {"shape_type": "linestrip", "points": run(frame)[0][::10, ::-1].tolist()}
        (output / f"{path.stem}.json").write_text(json.dumps({"shapes": [line]}))


def register(threads, poses, ct, output, model):
    """A fit and a mesh by Open3D. It judges nothing and draws nothing, which is less than ours."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
    import open3d
    import peer_registration

    run, output, points, beams = unet(model, threads), Path(output), [], []
    output.mkdir(exist_ok=True)
    for row in csv.DictReader(Path(poses).read_text().splitlines()):
        found, _ = run(cv2.imread(Path(poses).parent / row.pop("image"), cv2.IMREAD_GRAYSCALE))
        pose = np.array([*row.values()], float).reshape(4, 4)[:3]
        points.append(found[:, ::-1] @ pose[:, :2].T + pose[:, 3])
        beams.append(np.tile(pose[:, 1] / np.linalg.norm(pose[:, 1]), (len(found), 1)))
    points, mesh = np.vstack(points), open3d.io.read_triangle_mesh(ct)
    mesh.translate(-mesh.get_center())
    bone = SimpleNamespace(
        surface_samples=lambda count: [np.asarray(mesh.sample_points_uniformly(count).points)]
    )
    matrix = peer_registration.open3d_from_any_pose(bone)(points - points.mean(axis=0))
    np.savetxt(output / "matrix.txt", matrix)
    surface = peer_registration.open3d_poisson(points, np.vstack(beams), np.inf, threads)
    np.savez(output / "surface", vertices=surface.vertices, faces=surface.faces)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (segment, evaluate, train, suggest, register)}
    cv2.setNumThreads(int(sys.argv[2]))
    jobs[sys.argv[1]](int(sys.argv[2]), *sys.argv[3:])
