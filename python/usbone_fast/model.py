"""Models, and the writing of their files. Only the C++ library reads them."""

import json
import os
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._files import whole_file
from .parameters import Tracing

PathLike: TypeAlias = str | os.PathLike[str]
ModelLike: TypeAlias = "PathLike | bytes | Model"
Tensors: TypeAlias = Mapping[str, NDArray[Any]]

_bundled = cache(_core.Model.bundled)

_THRESHOLDS = ("min_probability", "min_peak")  # Of tracing. A file leaves out those that are 0.


class Model:
    """A checked, immutable model.

    Parameters
    ----------
    source
        "default", the name of a bundled model, the path of a model file, or its contents.

    Raises
    ------
    ModelError
        A `ValueError`: the file is missing, damaged, inconsistent or past a limit.
    """

    name: str
    native: _core.Model

    def __init__(self, source: ModelLike = "default") -> None:
        names = ["default", *self.bundled_names()]
        if isinstance(source, Model):
            self.name, self.native = source.name, source.native
        elif isinstance(source, bytes):
            self.native = _core.Model.from_bytes(source)
            self.name = self.native.method
        elif not isinstance(source, str | os.PathLike):
            raise TypeError(f"model must be a name, a path or a Model, got {type(source).__name__}")
        elif isinstance(source, str) and source in names:
            self.name, self.native = source, _bundled(source)
        elif Path(source).exists():
            self.name, self.native = os.fspath(source), _core.Model.load(Path(source))
        else:
            raise _core.ModelError(
                f"model {os.fspath(source)!r} is not a file, nor one of {', '.join(names)}"
            )

    @staticmethod
    def bundled_names() -> list[str]:
        """The models that are built in. The first is the default."""
        return _core.Model.bundled_names()

    @property
    def method(self) -> str:
        return self.native.method

    @property
    def description(self) -> dict[str, Any]:
        """The file's metadata: method, pitch, parameters, tracing and training."""
        return dict(json.loads(self.native.description))

    @property
    def training(self) -> dict[str, Any]:
        """The record of how it was trained; empty if the file has none."""
        record = self.description.get("training")
        return record if isinstance(record, dict) else {}

    @property
    def fingerprints(self) -> set[str]:
        """The digests of the frames that it was trained on."""
        digests = str(self.training.get("fingerprints", ""))
        return {digests[i : i + 16] for i in range(0, len(digests), 16)}

    def _stored_tensors(self) -> dict[str, NDArray[Any]]:
        from safetensors.numpy import load

        return {name: t for name, t in load(self.native.bytes()).items() if name != "checksum"}

    def tensors(self) -> dict[str, NDArray[Any]]:
        """The file's tensors. Those stored at half precision come as float32."""
        stored = self._stored_tensors().items()
        return {name: t.astype(np.float32) if t.dtype == np.float16 else t for name, t in stored}

    def with_calibration(self, knots: Sequence[Sequence[float]] | None) -> "Model":
        """A copy whose confidence follows these (probability, confidence) pairs, or none."""
        description = _with_optional(self.description, calibration=knots)
        return Model(serialise(description, self._stored_tensors()))

    def replace(self, **changes: Any) -> "Model":
        """A copy with other values for `max_rows`, or entries of its `tracing` or `parameters`."""
        description = self.description
        max_rows = changes.pop("max_rows", description.get("max_rows"))
        description["tracing"] = dict.fromkeys(_THRESHOLDS, 0.0) | description["tracing"]
        if "layers" in description["parameters"] and "gates" in changes:
            description["parameters"].setdefault("gates", [])
        for name, value in changes.items():
            groups = [g for g in (description["tracing"], description["parameters"]) if name in g]
            if not groups:
                raise ValueError(f"a {self.method} model has no parameter {name!r}")
            groups[0][name] = value
        description = _with_optional(description, max_rows=max_rows)
        return Model(serialise(description, self._stored_tensors()))

    def save(self, path: PathLike) -> None:
        """Write the model file. An earlier file at `path` is replaced only by a whole one."""
        with whole_file(Path(path)) as partial:
            partial.write_bytes(self.native.bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.native.bytes(),), {"name": self.name}

    def __repr__(self) -> str:
        return f"Model({self.name!r})"


def _with_optional(description: Mapping[str, Any], **entries: Any) -> dict[str, Any]:
    """With these entries, or without those that are None, in a format version that holds them.

    Only a file that needs version 3 says so, and the others stay open to older libraries.
    """
    changed = {**description, **entries}
    for name, value in entries.items():
        if value is None:
            del changed[name]
    tracing = changed["tracing"] = {
        name: value
        for name, value in changed["tracing"].items()
        if name not in _THRESHOLDS or value != 0
    }
    gated, precision = map(changed["parameters"].get, ("gates", "precision"))
    needs_3 = "max_rows" in changed or tracing.keys() & _THRESHOLDS or gated or precision == "int6"
    return changed | {"format_version": 3 if needs_3 else 2}


def serialise(description: Mapping[str, Any], tensors: Tensors) -> bytes:
    """The contents of a model file (docs/model-file.md). Nothing is checked."""
    from safetensors.numpy import save

    text = json.dumps(description, sort_keys=True)
    arrays = {name: np.ascontiguousarray(tensors[name]) for name in sorted(tensors)}
    checksum = zlib.crc32(text.encode())
    for array in arrays.values():
        checksum = zlib.crc32(array.tobytes(), checksum)
    arrays["checksum"] = np.array([checksum], np.uint32)
    return save(arrays, metadata={"usbone": text})


def build(
    method: str,
    *,
    pitch_mm: float,
    parameters: Mapping[str, Any],
    tracing: Tracing,
    tensors: Tensors,
    training: Mapping[str, Any],
    max_rows: int | None = None,
) -> Model:
    """Make a model from its parts (docs/model-file.md)."""
    description = {
        "method": method,
        "pitch_mm": pitch_mm,
        "parameters": parameters,
        "tracing": tracing._asdict(),
        "training": training,
    }
    return Model(serialise(_with_optional(description, max_rows=max_rows), tensors))
