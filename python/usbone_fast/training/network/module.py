"""A model file's list of layers, as a PyTorch module."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..._arguments import Floats
from ...architecture import Layer, shapes
from ...model import Tensors


class GraphModule(nn.Module):
    """Takes (batch, 1, rows, columns) images in [0, 1] and returns logits of the same shape.

    From scratch, each ReLU has a batch normalisation before it. From `weights`, whose
    normalisation is already folded in, none has.
    """

    def __init__(self, layers: Sequence[Layer], block: int, weights: Tensors | None = None) -> None:
        super().__init__()
        self.layers, self.block = layers, block
        self._shapes = shapes(layers, block)
        self.convs, self.norms = nn.ModuleDict(), nn.ModuleDict()
        for index, layer in enumerate(layers):
            if layer["op"] != "conv":
                continue
            name, normalise = f"layer{index}", layer["relu"] and weights is None
            depth = self._shapes[layer["inputs"][0]][0]
            conv = nn.Conv2d(
                depth,
                layer["channels"],
                layer["kernel"],
                padding=layer["kernel"] // 2,
                bias=not normalise,
            )
            self.convs[name] = conv
            if normalise:
                self.norms[name] = nn.BatchNorm2d(layer["channels"], momentum=0.05)
            elif weights is not None:
                conv.load_state_dict(
                    {k: torch.tensor(weights[f"{name}.{k}"]) for k in ("weight", "bias")}
                )
            elif conv.bias is not None:
                nn.init.constant_(conv.bias, -4.0)  # Bone covers about a hundredth of a frame.

    def activations(self, image: Tensor, phase: Tensor) -> list[Tensor]:
        """What every layer yields."""
        rows, columns = image.shape[2:]
        values: list[Tensor] = []
        for index, layer in enumerate(self.layers):
            inputs = [values[i] for i in layer.get("inputs", [])]
            name, op = f"layer{index}", layer["op"]
            if op == "input":
                x = image if layer["source"] == "image" else phase.sqrt()
                x = functional.pad(x, (0, -columns % self.block, 0, -rows % self.block))
                x = functional.pixel_unshuffle(x, self.block)
                x = x.contiguous(memory_format=torch.channels_last)
            elif op == "conv":
                x = self.convs[name](inputs[0])
                x = self.norms[name](x) if name in self.norms else x
                x = functional.relu(x, inplace=True) if layer["relu"] else x
            elif op == "pool":
                x = functional.max_pool2d(inputs[0], 2, ceil_mode=True)
            elif op == "upsample":
                step = self.block << self._shapes[index][1]
                x = functional.interpolate(inputs[0], scale_factor=2.0)
                x = x[..., : -(-rows // step), : -(-columns // step)]
            elif op == "concat":
                x = torch.cat(inputs, dim=1)
            elif op == "output":
                x = functional.pixel_shuffle(inputs[0], self.block)[..., :rows, :columns]
            else:
                raise ValueError(f"layer {index} is of an unknown kind, {op!r}")
            values.append(x)
        return values

    def forward(self, image: Tensor, phase: Tensor) -> Tensor:
        return self.activations(image, phase)[-1]

    def folded_weights(self) -> dict[str, Floats]:
        """The convolutions' weights and biases, with their normalisation folded in."""
        tensors = {}
        for name, conv in self.convs.items():
            state = conv.state_dict()
            weight, bias = state["weight"], state.get("bias")
            if name in self.norms:
                norm = self.norms[name].state_dict()
                gain = norm["weight"] / torch.sqrt(norm["running_var"] + 1e-5)
                weight, bias = (
                    weight * gain[:, None, None, None],
                    norm["bias"] - norm["running_mean"] * gain,
                )
            for kind, tensor in (("weight", weight), ("bias", bias)):
                assert tensor is not None
                tensors[f"{name}.{kind}"] = np.array(tensor.cpu().numpy(), np.float32, order="C")
        return tensors
