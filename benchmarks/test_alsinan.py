"""Local phase and the network."""

import numpy as np
import onnx
import onnxruntime
import peers
import pytest
from onnxruntime import quantization

import usbone_fast as ub
from usbone_fast import kernels
from usbone_fast.architecture import Builder
from usbone_fast.export import to_onnx
from usbone_fast.training.network import trainer
from usbone_fast.training.network.options import NetworkOptions


@pytest.fixture(scope="module")
def feeds(frames):
    """The network's inputs on its 256 x 256 grid."""
    images = [frame.reshape(256, 2, 256, 2).mean(axis=(1, 3), dtype=np.float32) for frame in frames]
    return [
        {"image": x[None, None], "phase": kernels.local_phase(x, 0.2)[None, None]} for x in images
    ]


def onnx_file(model, path):
    """With the sizes fixed, which lets the runtimes do their best."""
    graph = to_onnx(model)
    for port in (*graph.graph.input, *graph.graph.output):
        for dimension, size in zip(port.type.tensor_type.shape.dim, (1, 1, 256, 256), strict=True):
            dimension.dim_value = size
    onnx.save(onnx.shape_inference.infer_shapes(graph), path)
    return path


def quantised_file(path, feeds):
    class Reader(quantization.CalibrationDataReader):
        remaining = iter(feeds)

        def get_next(self):
            return next(self.remaining, None)

    target = path.with_suffix(".int8.onnx")
    quantization.quantize_static(
        path, target, Reader(), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )
    return target


def onnx_runtime(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda feed: session.run(None, feed)[0]


def openvino(path):
    core = pytest.importorskip("openvino").Core()
    settings = {
        "INFERENCE_NUM_THREADS": 1,
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(path, "CPU", settings).create_infer_request()
    return lambda feed: request.infer(feed, share_inputs=True, share_outputs=True)[0]


def plain_unet():
    """Five levels from 16 channels, 7 GFLOP at 256 x 256."""
    graph, kept = Builder(), []
    x = graph.add("input", source="image")
    for width in (16, 32, 64, 128, 256):
        x = graph.conv(graph.conv(graph.add("pool", x) if kept else x, width), width)
        kept.append((x, width))
    for skip, width in kept[-2::-1]:
        x = graph.conv(
            graph.conv(graph.add("concat", skip, graph.add("upsample", x)), width), width
        )
    graph.add("output", graph.conv(x, 1, kernel=1, relu=False))
    tensors = trainer.random_tensors(graph.layers, 1)
    return trainer.assemble("unet", NetworkOptions(block=1), graph.layers, tensors, {})


@pytest.mark.parametrize("name", ["ours", "OpenCV"])
def test_phase_symmetry(race, frames, name):
    floats = [frame.astype(np.float32) for frame in frames]
    contestants = {
        "ours": lambda frame: kernels.phase_symmetry(frame, scales=2, threads=1),
        "OpenCV": peers.PhaseSymmetry((512, 512), scales=2),
    }
    race("Phase symmetry, 2 x 6", name, contestants[name], floats)
    np.testing.assert_allclose(*(run(floats[0]) for run in contestants.values()), atol=1e-3)


def test_local_phase(race, feeds):
    images = [feed["image"][0, 0] for feed in feeds]
    assert race(
        "Local phase, 256 x 256", "ours", lambda x: kernels.local_phase(x, 0.2, threads=1), images
    ).any()


@pytest.mark.parametrize(
    "name",
    ["ours", "ours, float32", "OpenVINO", "ONNX Runtime", "OpenVINO, int8", "ONNX Runtime, int8"],
)
def test_network(race, feeds, tmp_path, name):
    model = ub.Model("fusion")
    if "float32" in name:
        model = model.replace(precision="float32")

    def ours(feed):
        return kernels.network(feed["image"][0, 0], feed["phase"][0, 0], model, threads=1)

    run = ours
    if not name.startswith("ours"):
        path = onnx_file(model, tmp_path / "fusion.onnx")
        path = quantised_file(path, feeds) if "int8" in name else path
        run = openvino(path) if "OpenVINO" in name else onnx_runtime(path)
    race("The bundled network alone", name, run, feeds)
    assert np.abs(run(feeds[0]) - ours(feeds[0])).mean() < 0.002


@pytest.mark.parametrize("name", ["ours", "ours, two threads", "7 GFLOP U-Net in OpenVINO"])
def test_whole_fusion(race, frames, feeds, tmp_path, name):
    group = "Whole frame, fusion"
    if name.startswith("ours"):
        segmenter = ub.Segmenter("fusion", threads=2 if "two" in name else 1)
        assert race(group, name, lambda frame: segmenter(frame, 0.1), frames).grid.rows == 256
    else:
        run = openvino(onnx_file(plain_unet(), tmp_path / "unet.onnx"))
        assert race(group, name, run, [{"image": feed["image"]} for feed in feeds]).shape[-1] == 256
