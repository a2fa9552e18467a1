"""Networks in OpenVINO and ONNX Runtime, with their sizes fixed so that each can do its best."""

import os

import numpy as np
import onnx
import onnxruntime
import peer_command
import pytest
from onnxruntime import quantization

from usbone_fast.architecture import Builder, shapes
from usbone_fast.export import to_onnx
from usbone_fast.training.network import trainer
from usbone_fast.training.network.options import NetworkOptions


def plain_unet():
    """Five levels from 16 channels, 7 GFLOP at 256 x 256. It is untrained: only its time counts."""
    graph, kept = Builder(), []
    x = graph.add("input", source="image")
    for width in (16, 32, 64, 128, 256):
        x = graph.conv(graph.conv(graph.add("pool", x) if kept else x, width), width)
        kept.append((x, width))
    for skip, width in kept[-2::-1]:
        x = graph.add("concat", skip, graph.add("upsample", x))
        x = graph.conv(graph.conv(x, width), width)
    graph.add("output", graph.conv(x, 1, kernel=1, relu=False))
    tensors = trainer.random_tensors(graph.layers, 1)
    return trainer.assemble("unet", NetworkOptions(block=1), graph.layers, tensors, {})


def fixed(model, shape, path):
    """Exports a network for one size. Odd sizes halve as ours do, so that it needs no padding."""
    exported, parameters = to_onnx(model), model.description["parameters"]
    graph, layers, block = exported.graph, parameters["layers"], parameters["block"]
    for port in (*graph.input, *graph.output):
        for dimension, size in zip(port.type.tensor_type.shape.dim, (1, 1, *shape), strict=True):
            dimension.dim_value = size
    enlarged = (
        (1, channels, *(-(-side // (block << level)) for side in shape))
        for layer, (channels, level) in zip(layers, shapes(layers, block), strict=True)
        if layer["op"] == "upsample"
    )
    for node in graph.node:
        if node.op_type == "MaxPool":
            node.attribute.append(onnx.helper.make_attribute("ceil_mode", 1))
        elif node.op_type == "Resize":
            size = onnx.numpy_helper.from_array(np.int64(next(enlarged)), f"{node.name}.size")
            graph.initializer.append(size)
            node.input[2:] = "", size.name
    used = {name for node in graph.node for name in node.input}
    for unused in [tensor for tensor in graph.initializer if tensor.name not in used]:
        graph.initializer.remove(unused)
    onnx.save(onnx.shape_inference.infer_shapes(exported), path)
    return path


def quantised(path, images):
    class Reader(quantization.CalibrationDataReader):
        remaining = ({"image": np.float32(image[None, None])} for image in images)

        def get_next(self):
            return next(self.remaining, None)

    target, unsigned = path.with_suffix(".int8.onnx"), quantization.QuantType.QUInt8
    # A reduced range keeps sums from saturating on AVX2, as our own weights do.
    quantization.quantize_static(
        path, target, Reader(), per_channel=True, reduce_range=True, activation_type=unsigned
    )
    return target


def in_onnx_runtime(path, threads):
    """A function from a float image to its probabilities."""
    if "ONEDNN_MAX_CPU_ISA" in os.environ:
        pytest.skip("ONNX Runtime cannot be held to an instruction set")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Between runs only.
    session = onnxruntime.InferenceSession(path, options)
    return lambda image: session.run(None, {"image": image[None, None]})[0][0, 0]


def in_openvino(path, threads):
    """A function from an image to its probabilities, which the next call overwrites."""
    pytest.importorskip("openvino")
    return peer_command.compiled(path, threads)
