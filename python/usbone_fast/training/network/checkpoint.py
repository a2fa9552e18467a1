"""The state of a training run, saved so that it resumes exactly. It holds no pickles."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch.optim import Optimizer

from ..._files import whole_file


class Checkpoint:
    """`run` says what is being trained; a file from any other run is refused."""

    def __init__(self, path: Path | None, run: Any) -> None:
        self._path = path
        self._run = hashlib.sha256(json.dumps(run, sort_keys=True).encode()).hexdigest()

    def save(self, step: int, module: torch.nn.Module, optimisers: list[Optimizer]) -> None:
        if self._path is None:
            return
        tensors = {f"module/{name}": tensor for name, tensor in module.state_dict().items()}
        for number, optimiser in enumerate(optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}.{index}/{name}": tensor for name, tensor in state.items()}
        with whole_file(self._path) as partial:
            plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
            partial.write_bytes(save(plain, {"run": self._run, "step": str(step)}))

    def restore(self, module: torch.nn.Module, optimisers: list[Optimizer]) -> int:
        """Returns the number of steps that are done."""
        if self._path is None or not self._path.exists():
            return 0
        try:
            with safe_open(self._path, "pt") as file:
                metadata = file.metadata() or {}
        except SafetensorError as error:
            raise ValueError(f"{self._path} is damaged; delete it to start again") from error
        if metadata.get("run") != self._run:
            raise ValueError(
                f"{self._path} holds an unfinished run with other frames, labels, spacing or "
                "options; repeat that run's command to finish it, or delete the file"
            )
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in load_file(self._path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = tensor
        module.load_state_dict(groups.pop("module"))
        for number, optimiser in enumerate(optimisers):
            # Fused optimisers need each state laid out in memory as its parameter is.
            parameters = [p for group in optimiser.param_groups for p in group["params"]]
            state = {
                index: {
                    name: torch.empty_like(parameter).copy_(t) if t.ndim else t
                    for name, t in groups[f"{number}.{index}"].items()
                }
                for index, parameter in enumerate(parameters)
            }
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return int(metadata["step"])
