"""Gates, which spare a network's fine layers the tiles where a coarse one sees no chance of bone.

A gate is a linear read-out of one coarse decoder layer. It is fitted to what the finished network
itself finds, so it needs no labels. docs/model-file.md defines it.
"""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

from ..._arguments import Floats
from ...architecture import Layer, shapes
from ...model import Model, _with_optional, serialise
from .batches import BatchSource
from .module import GraphModule

_TILE_SIDES_PX = (16, 8)  # Larger tiles are seldom empty, and smaller ones save little more.
PIXELS = 15_000_000  # Fitted on: some 600 windows of 160 x 160.
_FAINT, _CLEAR = 0.2, 0.5  # A tile's peak probability: what a gate learns, and what it must keep.
_EMPTY, _EMPTY_SHARE = 0.01, 0.15  # Tiles under this peak are many and alike, so few are used.
_LEAST_CLEAR_TILES = 500  # With fewer, the rare misses cannot be counted.
_MISSED_SHARE = 0.001  # Of the clear tiles, before the margin.
_MARGIN = 1.0  # In log-odds, for scanners and anatomy unlike the batches.


def _gated_layers(layers: Sequence[Layer], block: int) -> dict[int, int]:
    """The decoder's last wide layer at each of the tiles' sizes, with that size."""
    sizes = shapes(layers, block)
    found: dict[int, int] = {}
    for layer in (layer for layer in layers if layer["op"] == "upsample"):
        index = layer["inputs"][0]
        if layers[index].get("kernel") == 1:  # It only narrows the layer before it.
            index = layers[index]["inputs"][0]
        side = block << sizes[index][1]
        is_finer = all(side < other for other in found.values())
        if side in _TILE_SIDES_PX and is_finer and layers[index]["op"] == "conv":
            found[index] = side
    return found


@torch.no_grad()
def _tiles(
    module: GraphModule, batches: BatchSource, sides: dict[int, int], pixels: int
) -> Iterator[list[tuple[Floats, Floats]]]:
    """For each batch and layer, some tiles' activations and their peak probabilities."""
    random = np.random.default_rng(0)
    for batch in map(batches, count()):
        values = module.activations(torch.from_numpy(batch.image), torch.from_numpy(batch.phase))
        probability, found = values[-1].sigmoid(), []
        for index, side in sides.items():
            peaks = functional.max_pool2d(probability, side, ceil_mode=True).numpy().ravel()
            used = (peaks > _EMPTY) | (random.random(len(peaks)) < _EMPTY_SHARE)
            found.append((values[index].movedim(1, -1).flatten(0, 2).numpy()[used], peaks[used]))
        yield found
        if (pixels := pixels - batch.image.size) <= 0:
            return


def _read_out(activations: Floats, peaks: Floats, ranges: Floats) -> tuple[Floats, Floats]:
    """Weights and a bias whose result is positive wherever there may be bone."""
    shares = np.minimum(activations / ranges, 1)  # As at 8 bits.
    regression = LogisticRegression(max_iter=1000).fit(shares, peaks > _FAINT)
    scores = shares[peaks > _CLEAR] @ regression.coef_[0]
    bias = _MARGIN - np.quantile(scores, _MISSED_SHARE)
    weight = (regression.coef_ / ranges).reshape(1, -1, 1, 1)
    return weight.astype(np.float32), np.array([bias], np.float32)


def with_gates(model: Model, batches: BatchSource, pixels: int = PIXELS) -> Model:
    """A copy of a network with gates fitted to `pixels` of `batches`, in place of any it had.

    It gets none if it has no coarse decoder, or finds too little bone in the batches to fit them.
    """
    description, tensors = model.description, model.tensors()
    parameters = description["parameters"]
    stored = {k: t for k, t in model._stored_tensors().items() if not k.startswith("gate")}
    sides = _gated_layers(parameters["layers"], parameters["block"])
    module = GraphModule(parameters["layers"], parameters["block"], tensors).eval()
    by_layer = zip(*_tiles(module, batches, sides, pixels), strict=True) if sides else ()
    parameters["gates"] = []
    for index, parts in zip(sides, by_layer, strict=True):
        activations, peaks = map(np.concatenate, zip(*parts, strict=True))
        if min(np.sum(peaks > _CLEAR), np.sum(peaks <= _FAINT)) < _LEAST_CLEAR_TILES:
            continue
        ranges = tensors.get(f"layer{index}.range", activations.max(axis=0) + 1e-6)
        weight, bias = _read_out(activations, peaks, ranges)
        stored |= {f"gate{index}.weight": weight, f"gate{index}.bias": bias}
        parameters["gates"].append(index)
    return Model(serialise(_with_optional(description), stored))
