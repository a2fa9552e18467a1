"""The networks, each defined once as the list of layers that a model file holds."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

Layer: TypeAlias = dict[str, Any]

_LEVEL_CHANGE = {"input": 0, "conv": 0, "pool": 1, "upsample": -1, "concat": 0, "output": 0}


class Builder:
    """Each method appends layers, and returns the index of the last."""

    def __init__(self) -> None:
        self.layers: list[Layer] = []

    def add(self, op: str, *inputs: int, **settings: Any) -> int:
        self.layers.append({"op": op, **({"inputs": list(inputs)} if inputs else {}), **settings})
        return len(self.layers) - 1

    def conv(self, source: int, channels: int, kernel: int = 3, relu: bool = True) -> int:
        return self.add("conv", source, channels=channels, kernel=kernel, relu=relu)

    def encoder_decoder(self, x: int, widths: Sequence[int], convs: int, skips: bool) -> int:
        """One stream. The first level is the costliest, and always gets a single convolution."""
        kept = []
        for level, width in enumerate(widths):
            x = self.add("pool", x) if level else x
            for _ in range(convs if level else 1):
                x = self.conv(x, width)
            kept.append(x)
        for level in reversed(range(len(widths) - 1)):
            if skips:
                x = self.add("upsample", self.conv(x, widths[level], kernel=1))
                x = self.conv(self.add("concat", kept[level], x), widths[level])
            else:
                # The paper's transposed convolution has stride 1, which makes it a convolution.
                x = self.add("upsample", self.conv(x, widths[level]))
        return x


def layers(
    streams: Sequence[tuple[Sequence[str], Sequence[int]]], *, block: int, convs: int, skips: bool
) -> list[Layer]:
    """Independent encoder-decoders, each given as (sources, widths), fused by one convolution."""
    graph = Builder()

    def join(parts: list[int]) -> int:
        return graph.add("concat", *parts) if len(parts) > 1 else parts[0]

    ends = []
    for sources, widths in streams:
        start = join([graph.add("input", source=source) for source in sources])
        ends.append(graph.encoder_decoder(start, widths, convs, skips))
    graph.add("output", graph.conv(join(ends), block * block, relu=False))
    return graph.layers


def settings(graph: Sequence[Layer]) -> dict[str, Any]:
    """What `layers` was given to make this graph, under the names of the training options."""
    initials = "".join("j" if layer["op"] == "concat" else layer["op"][0] for layer in graph)
    # A stream starts with its inputs and their join, and each level below with a pooling.
    streams = [graph[slice(*found.span())] for found in re.finditer("i+j?c(pc+)*", initials)]
    widths = [
        tuple(b["channels"] for a, b in pairwise(stream) if a["op"] != "conv" and b["op"] == "conv")
        for stream in streams
    ]
    found = {
        "inputs": tuple(layer["source"] for layer in streams[0] if layer["op"] == "input"),
        **dict(zip(("widths", "phase_widths"), widths, strict=False)),
        "skips": any(layer.get("kernel") == 1 for layer in graph),
    }
    # The deepest level runs on into the decoder's first convolution.
    deepest = re.search("p(c+)cu", initials)
    return found | ({"convs": len(deepest[1])} if deepest else {})


def shapes(graph: Sequence[Layer], block: int) -> list[tuple[int, int]]:
    """Each layer's (channels, level). Level 0 is the grid over `block`; each further one halves."""
    found: list[tuple[int, int]] = []
    for layer in graph:
        parts = [found[i] for i in layer.get("inputs", [])] or [(block * block, 0)]
        if layer["op"] not in _LEVEL_CHANGE:
            raise ValueError(f"layer {len(found)} is of an unknown kind, {layer['op']!r}")
        level = parts[0][1] + _LEVEL_CHANGE[layer["op"]]
        found.append((layer.get("channels", sum(channels for channels, _ in parts)), level))
    return found


def size_step(graph: Sequence[Layer], block: int) -> int:
    """Sizes that are multiples of this halve evenly down to the deepest level."""
    return block << max(level for _, level in shapes(graph, block))
