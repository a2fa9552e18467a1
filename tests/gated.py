"""Networks with random gates, and the pixels that those must leave open."""

import numpy as np

import usbone_fast as ub
from usbone_fast import kernels
from usbone_fast.architecture import Builder, shapes
from usbone_fast.model import serialise


def remade(model, tensors, **parameters):
    description = model.description | {"format_version": 3}
    description["parameters"] |= parameters
    return ub.Model(serialise(description, model.tensors() | tensors))


def read_out(model, layer, weight, bias):
    """A network without gates whose output, at each pixel, is the sigmoid of that tile's gate."""
    parameters, graph = model.description["parameters"], Builder()
    graph.layers, x, count = parameters["layers"][: layer + 1], layer, parameters["block"] ** 2
    for _ in range(shapes(graph.layers, parameters["block"])[layer][1]):
        x = graph.add("upsample", x)
    last = graph.conv(x, count, kernel=1, relu=False)
    graph.add("output", last)
    tensors = {
        f"layer{last}.weight": weight.repeat(count, 0),
        f"layer{last}.bias": bias.repeat(count),
    }
    return remade(model, tensors, layers=graph.layers)


def gated(model, image, phase, open_share, random):
    """A copy with random gates on up to three levels, and the pixels that they leave open."""
    parameters = model.description["parameters"]
    sizes = shapes(parameters["layers"], parameters["block"])
    layers, tensors, is_open = [], {}, np.ones(image.shape, bool)
    for index, layer in enumerate(parameters["layers"]):
        finer = not layers or sizes[index][1] < sizes[layers[-1]][1]
        after_the_deepest = any(level > sizes[index][1] for _, level in sizes[:index])
        deepest = sizes[index][1] == max(level for _, level in sizes)
        if not (layer.get("relu") and finer and (deepest or after_the_deepest)) or len(layers) == 3:
            continue
        weight = random.normal(0, 0.3, (1, sizes[index][0], 1, 1)).astype(np.float32)
        scores = kernels.network(image, phase, read_out(model, index, weight, np.float32([0])))
        cut = np.quantile(scores.astype(float), 1 - open_share)
        bias = np.float32([np.log((1 - cut) / cut) + 1e-3])
        is_open &= kernels.network(image, phase, read_out(model, index, weight, bias)) > 0.5
        tensors |= {f"gate{index}.weight": weight, f"gate{index}.bias": bias}
        layers.append(index)
    return remade(model, tensors, gates=layers), is_open
