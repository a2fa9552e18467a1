"""From options to a finished network: build, fit, quantise, and choose on validation frames."""

import os
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import architecture
from ...architecture import Layer
from ...datasets import Dataset
from ...evaluation import calibrate, evaluate, mean_f2
from ...evaluation.calibration import TooFewPointsError
from ...model import Model, Tensors, build
from ...parameters import PhaseParameters, Tracing
from ..job import Job
from ..options import flatten
from .options import NetworkOptions
from .options import check as check_options

_INHERITED = ("band_mm", "scanline_loss")  # The options that say what the output means.
_BLENDS = (0.25, 0.5, 0.75, 1.0)
_FORGONE, _FORGONE_SHARE = 0.03, 0.15  # The gain that fine-tuning may give up: either, at most.
_TIE = 0.005  # Of F@2: about one frame in a validation set of 200.
_MAX_QUANTISATION_LOSS = 0.003  # Of F@2; beyond it the model stays in float32.
_MAX_GATING_LOSS = 0.002  # Of F@2; beyond it the model gets no gates.
_MAX_6_BIT_LOSS = 0.001  # Of F@2; beyond it the model stays at 8 bits.


def graph(method: str, options: NetworkOptions) -> list[Layer]:
    streams = [(options.inputs, options.widths)]
    if method == "fusion":
        streams.append((("phase",), options.phase_widths))
    return architecture.layers(
        streams, block=options.block, convs=options.convs, skips=options.skips
    )


def assemble(
    method: str,
    options: NetworkOptions,
    layers: list[Layer],
    tensors: Tensors,
    training: dict[str, Any],
) -> Model:
    parameters = {
        "layers": layers,
        "block": options.block,
        "precision": options.precision,
        "phase": options.phase._asdict(),
    }
    return build(
        method,
        pitch_mm=options.pitch_mm,
        max_rows=options.max_rows or None,
        parameters=parameters,
        tracing=options.tracing,
        tensors=tensors,
        training=training,
    )


def random_tensors(layers: list[Layer], block: int, seed: int = 0) -> Tensors:
    """Untrained weights that keep activations near 1."""
    random, shapes = np.random.default_rng(seed), architecture.shapes(layers, block)
    tensors = {}
    for index, layer in enumerate(layers):
        if layer["op"] == "conv":
            count, depth, side = layer["channels"], shapes[layer["inputs"][0]][0], layer["kernel"]
            weight = random.normal(0, np.sqrt(2 / depth) / side, (count, depth, side, side))
            tensors[f"layer{index}.weight"] = weight.astype(np.float32)
            tensors[f"layer{index}.bias"] = random.normal(0, 0.1, [count]).astype(np.float32)
            tensors[f"layer{index}.range"] = np.full(count, 6, np.float32)
    return tensors


def check(method: str, options: NetworkOptions) -> None:
    check_options(options)
    layers = graph(method, options)
    assemble(method, options, layers, random_tensors(layers, options.block), {})
    if find_spec("torch") is None:
        raise ModuleNotFoundError(
            "training a network needs PyTorch: install the 'train' extra, "
            'with pip install ".[train]" in the source folder',
            name="torch",
        )


def inherited(start: Model) -> dict[str, Any]:
    """The options that fine-tuning takes from a trained model."""
    description = start.description
    parameters = description["parameters"]
    if "layers" not in parameters:
        raise ValueError(f"only a network can be fine-tuned, and {start.name} is a {start.method}")
    options = start.training.get("options", {})
    return {
        **{name: options[name] for name in _INHERITED if name in options},
        **architecture.settings(parameters["layers"]),
        "max_rows": description.get("max_rows", 0),
        "gates": bool(parameters.get("gates")),
        "pitch_mm": description["pitch_mm"],
        "block": parameters["block"],
        **PhaseParameters(**parameters["phase"])._asdict(),
        **Tracing(**description["tracing"])._asdict(),
    }


def _choose(model: Model, validation: Dataset, job: Job) -> Model:
    """Keep the localisation that validates better, and 8 bits only if they cost next to nothing."""

    def score(candidate: Model, what: str) -> float:
        f2 = mean_f2(candidate, validation, job.threads)
        job.say(f"{what}: validation F@2 {f2:.4f}")
        return f2

    refine_mm = model.description["tracing"]["refine_mm"] or Tracing().refine_mm
    options = {
        "traced": model.replace(localisation="path", refine_mm=refine_mm),
        "centre pixel": model.replace(localisation="centre", refine_mm=0.0),
    }
    scores = {name: score(candidate, name) for name, candidate in options.items()}
    # F@2 is blind to sub-pixel accuracy and to stray points, so tracing wins a near tie.
    best = "traced" if scores["traced"] > scores["centre pixel"] - _TIE else "centre pixel"
    if model.description["parameters"]["precision"] != "float32":
        exact = options[best].replace(precision="float32")
        if score(exact, f"{best}, float32") - scores[best] > _MAX_QUANTISATION_LOSS:
            return exact
    return options[best]


def _sped_up(model: Model, gated: Model, job: Job) -> Model:
    """With the gates of `gated`, and then at 6 bits, each only if it costs next to nothing."""
    score = cache(lambda candidate: mean_f2(candidate, job.judged_on(), job.threads))

    def harmless(plain: Model, faster: Model, what: str, most_loss: float) -> Model:
        before, after = score(plain), score(faster)
        job.say(f"{what}: F@2 {after:.4f}, against {before:.4f}")
        return faster if before - after <= most_loss else plain

    model = harmless(model, gated, "with gates", _MAX_GATING_LOSS)
    if model.description["parameters"]["precision"] != "int8":
        return model
    return harmless(model, model.replace(precision="int6"), "at 6 bits", _MAX_6_BIT_LOSS)


def _least_change(start: Tensors, tuned: Tensors, score: Callable[[Tensors], float]) -> Tensors:
    """The weights nearest to `start`, on the way to `tuned`, that bring most of the gain.

    Whatever the new frames do not need is a risk to the old skill (Wortsman et al.'s WiSE-FT).
    """
    blends = [
        {name: start[name] + share * (weight - start[name]) for name, weight in tuned.items()}
        for share in _BLENDS
    ]
    before, *scores = map(score, [start, *blends])
    best = max(scores)
    enough = best - min(max(_FORGONE_SHARE * (best - before), _FORGONE), abs(best - before) / 2)
    return next(blend for blend, found in zip(blends, scores, strict=True) if found >= enough)


def _stored(tensors: Tensors, options: NetworkOptions) -> dict[str, NDArray[Any]]:
    """Weights that will be rounded to 8 bits lose nothing by being kept at half precision."""
    halve = options.precision != "float32"
    return {
        name: t.astype(np.float16) if halve and t.ndim > 1 and np.abs(t).max() < 6e4 else t
        for name, t in tensors.items()
    }


def train(method: str, job: Job, options: NetworkOptions) -> Model:
    # Read as PyTorch loads. Threads that spin for longer starve each other on a busy machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    import torch

    from .augmentation import VariedBatches
    from .batches import Batches, BatchSource
    from .checkpoint import Checkpoint
    from .fit import activation_ranges, choose_device, fit, seeded
    from .gate import PIXELS, with_gates
    from .module import GraphModule
    from .rehearsal import Rehearsal

    device, start = choose_device(options.device), job.start
    layers = start.description["parameters"]["layers"] if start else graph(method, options)
    source = VariedBatches if options.augment == "world" else Batches
    batches: BatchSource = source(job, options, any(x.get("source") == "phase" for x in layers))
    training = job.record(flatten(options._replace(device="auto")))
    checkpoint = Checkpoint(job.checkpoint, [layers, training, job.identity()])
    with seeded(job):
        module = GraphModule(layers, options.block, start.tensors() if start else None)
        module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        rehearsal = None
        if options.rehearsal and isinstance(batches, VariedBatches):
            batches = rehearsal = Rehearsal(job, options, batches, start=module)

        def exact(weights: Tensors) -> Model:
            return assemble(method, options._replace(precision="float32"), layers, weights, {})

        def validate(step: int) -> None:
            if job.validation is not None:
                f2 = mean_f2(exact(module.folded_weights()), job.validation, job.threads)
                job.say(f"step {step}: validation F@2 {f2:.4f}")

        def score(weights: Tensors) -> float:
            scores = evaluate(exact(weights), job.judged_on(), threads=job.threads)
            return float(scores["f2"] + scores["f05"]) / 2

        fit(module, batches, job, options, checkpoint, validate, rehearsal)
        if start and rehearsal:
            weights = _least_change(start.tensors(), module.folded_weights(), score)
            module = GraphModule(layers, options.block, weights).to(device)
        tensors = _stored(module.folded_weights(), options)
        tensors |= activation_ranges(module, batches, options.batch)
        model = assemble(method, options, layers, tensors, training)
        if job.validation is not None:
            model = _choose(model, job.validation, job)
        if options.gates:
            pixels = min(options.steps * options.batch * options.window_px**2, PIXELS)
            model = _sped_up(model, with_gates(model, batches, pixels), job)
    if job.validation is None:
        return model
    try:
        return calibrate(model, job.validation, threads=job.threads)
    except TooFewPointsError as error:
        job.say(f"confidence is left uncalibrated: {error}")
        return model
