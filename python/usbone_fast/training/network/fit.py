"""The optimisation loop, and the calibration of 8-bit activations."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..._arguments import Floats
from ..._parallel import ordered_map
from ..._progress import progress_bar
from ..job import Job
from .batches import Batch, BatchSource
from .checkpoint import Checkpoint
from .module import GraphModule
from .optimiser import Optimiser
from .options import NetworkOptions
from .rehearsal import Rehearsal

_CHECKPOINT_SECONDS = 30
_VALIDATIONS = 10
_SETTLED = 0.85
_CALIBRATION_WINDOWS = 256

# oneDNN compiles a kernel for each layer and shape of batch, and by default keeps 1,024. Windows of
# many shapes need more, or every step compiles them anew.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8192")


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.partition(":")[0] not in ("cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu, cuda or cuda:N, got {name!r}")
    if name != "cpu" and not torch.cuda.is_available():
        raise RuntimeError(f"device {name!r} was asked for, but PyTorch finds no usable GPU")
    return torch.device(name)


@contextmanager
def seeded(job: Job) -> Iterator[None]:
    """Set PyTorch's global state for the job, and put the caller's back afterwards."""
    threads = torch.get_num_threads()
    torch.set_num_threads(job.threads)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(job.seed)
            yield
    finally:
        torch.set_num_threads(threads)


def _has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is native, and so faster than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16", False))


def _tensors(batch: Batch, device: torch.device) -> list[Tensor]:
    return [torch.from_numpy(part).to(device) for part in batch]


def _loss(logits: Tensor, target: Tensor, options: NetworkOptions) -> Tensor:
    loss = functional.binary_cross_entropy_with_logits(logits, target)
    if options.dice:
        # Half over the batch, and half by frame, so that a short bone counts as a long one does.
        probability = torch.sigmoid(logits)
        shared = 2 * (probability * target).sum(dim=(1, 2, 3))
        total = (probability + target).sum(dim=(1, 2, 3))
        overlap = (shared.sum() + 1) / (total.sum() + 1) + ((shared + 50) / (total + 50)).mean()
        loss = 10 * loss + options.dice * (1 - overlap / 2)
    if options.scanline_loss:
        # Tracing reads each scanline's peak, so the peaks are judged too: on bone, and off it.
        # A frame without bone is judged by its highest peak, since one false point is too many.
        peaks, truth = logits.amax(dim=2), (target.amax(dim=2) > 0.5).float()
        empty = 1 - truth.amax(dim=2)
        false = (empty * functional.softplus(peaks.amax(dim=2))).mean()
        by_line = functional.binary_cross_entropy_with_logits(peaks, truth)
        loss = loss + options.scanline_loss * (by_line + 0.3 * false)
    return loss


def _learning_rate(step: int, options: NetworkOptions) -> float:
    if not options.anneal:
        return options.learning_rate
    warm_up = min(1, (step + 1) / (0.03 * options.steps))
    return options.learning_rate * warm_up * (1 + math.cos(math.pi * step / options.steps)) / 2


def fit(
    module: GraphModule,
    batches: BatchSource,
    job: Job,
    options: NetworkOptions,
    checkpoint: Checkpoint,
    validate: Callable[[int], None],
    rehearsal: Rehearsal | None = None,
) -> None:
    """Train `module` in place, from the checkpoint if there is one."""
    device = next(module.parameters()).device
    optimiser = Optimiser(module, options)
    first, saved = checkpoint.restore(module, optimiser.parts), time.monotonic()
    steps = range(first, options.steps)
    feeders = job.threads if device.type == "cuda" else 1
    with progress_bar("Training", options.steps, job.progress) as advance:
        advance(first)
        for step, batch in zip(steps, ordered_map(batches, steps, feeders), strict=True):
            image, phase, target = _tensors(batch, device)
            # Batches of several shapes differ in their statistics, so the last steps fix them.
            module.train(options.augment != "world" or step < _SETTLED * options.steps)
            with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
                activations = module.activations(image, phase)
                rehearsed = rehearsal.count(len(image)) if rehearsal else 0
                drift = rehearsal.loss(image, phase, activations) if rehearsal and rehearsed else 0
            loss = _loss(activations[-1][rehearsed:].float(), target[rehearsed:], options) + drift
            if not loss.isfinite():
                raise ValueError(f"training diverged at step {step}; try a lower learning_rate")
            module.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(module.parameters(), 2.0)
            optimiser.step(_learning_rate(step, options))
            advance(1)
            done = step + 1
            if time.monotonic() - saved > _CHECKPOINT_SECONDS or done == options.steps:
                checkpoint.save(done, module, optimiser.parts)
                saved = time.monotonic()
            if done < options.steps and done % max(options.steps // _VALIDATIONS, 200) == 0:
                validate(done)


@torch.no_grad()
def activation_ranges(
    module: GraphModule, batches: BatchSource, batch_size: int
) -> dict[str, Floats]:
    """For each ReLU's channels, the value that 255 will stand for."""
    module.eval()
    device = next(module.parameters()).device
    peaks: dict[str, list[Floats]] = {}
    for step in range(-(-_CALIBRATION_WINDOWS // batch_size)):
        values = module.activations(*_tensors(batches(step), device)[:2])
        for index, layer in enumerate(module.layers):
            if layer.get("relu"):
                peak = values[index].amax(dim=(2, 3)).cpu().numpy()
                peaks.setdefault(f"layer{index}.range", []).append(peak)
    # Clipping turns bright skin into bone, so only the rarest outliers are clipped. A channel that
    # was silent still gets some room.
    ranges = {name: np.quantile(np.vstack(found), 0.995, axis=0) for name, found in peaks.items()}
    return {
        name: np.maximum(found, max(0.02 * found.max(), 1e-6)).astype(np.float32)
        for name, found in ranges.items()
    }
