"""Networks as ONNX, for other runtimes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._files import whole_file
from .architecture import size_step
from .model import Model, ModelLike, PathLike

if TYPE_CHECKING:
    import onnx

_OPSET = 13


def to_onnx(model: ModelLike) -> "onnx.ModelProto":
    """A network's float graph, without its gates. docs/training.md describes its use."""
    try:
        from onnx import TensorProto, helper, numpy_helper
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "exporting needs ONNX: install the 'export' extra, "
            'with pip install ".[export]" in the source folder',
            name="onnx",
        ) from error
    source = Model(model)
    description = source.description
    if "layers" not in description["parameters"]:
        raise ValueError(f"only a network can be exported, and {source.name} is a {source.method}")
    layers, block = description["parameters"]["layers"], description["parameters"]["block"]
    tensors = source.tensors()
    constants: dict[str, Any] = {}
    nodes: list[onnx.NodeProto] = []

    def add(op: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        output = output or f"{op.lower()}{len(nodes)}"
        nodes.append(helper.make_node(op, list(inputs), [output], output, **attributes))
        return output

    def constant(name: str, values: Any, dtype: type = np.float32) -> str:
        constants[name] = np.array(values, dtype)
        return name

    values: list[str] = []
    for index, layer in enumerate(layers):
        op, inputs = layer["op"], [values[i] for i in layer.get("inputs", [])]
        if op == "input":
            is_image = layer["source"] == "image"
            x = add("Mul", "image", constant("gain", 1 / 255)) if is_image else add("Sqrt", "phase")
            x = add("SpaceToDepth", x, blocksize=block) if block > 1 else x
        elif op == "conv":
            names = f"layer{index}.weight", f"layer{index}.bias"
            parameters = [constant(name, tensors[name]) for name in names]
            x = add("Conv", inputs[0], *parameters, pads=[layer["kernel"] // 2] * 4)
            x = add("Relu", x) if layer["relu"] else x
        elif op == "pool":
            x = add("MaxPool", inputs[0], kernel_shape=[2, 2], strides=[2, 2])
        elif op == "upsample":
            how = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            x = add("Resize", inputs[0], "", constant("twice", [1, 1, 2, 2]), mode="nearest", **how)
        elif op == "concat":
            x = add("Concat", *inputs, axis=1)
        elif op == "output":
            x = add("DepthToSpace", inputs[0], blocksize=block) if block > 1 else inputs[0]
            x = add("Sigmoid", x, output="probability")
        else:
            raise ValueError(f"layer {index} has the op {op!r}, which cannot be exported")
        values.append(x)

    def port(name: str) -> "onnx.ValueInfoProto":
        return helper.make_tensor_value_info(
            name, TensorProto.FLOAT, ["batch", 1, "rows", "columns"]
        )

    sources = sorted({layer["source"] for layer in layers if layer["op"] == "input"})
    weights = [numpy_helper.from_array(array, name) for name, array in sorted(constants.items())]
    graph = helper.make_graph(
        nodes, source.method, [*map(port, sources)], [port("probability")], weights
    )
    exported = helper.make_model_gen_version(
        graph,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="usbone_fast",
        producer_version=_core.version(),
    )
    facts = {key: value for key, value in description.items() if key in ("pitch_mm", "max_rows")}
    facts["size_step"] = size_step(layers, block)
    helper.set_model_props(exported, {name: str(value) for name, value in facts.items()})
    return exported


def export(model: ModelLike, path: PathLike) -> None:
    """Write a network as an ONNX file."""
    contents = to_onnx(model).SerializeToString()
    with whole_file(Path(path)) as partial:
        partial.write_bytes(contents)
