"""Real-time bone surface segmentation in ultrasound.

>>> import usbone_fast as ub
>>> surface = ub.Segmenter()(ub.simulate(seed=0).frame, spacing=0.1)
>>> surface.points.shape[1]
2
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _core, kernels
from ._core import ModelError, enable_amx
from .geometry import FanField, LinearField, Region
from .mesh import Mesh
from .model import Model
from .registration import Registrar, Registration
from .segmenter import Segmenter
from .surface import Surface
from .sweep import Sweep

if TYPE_CHECKING:
    from . import io
    from .crossvalidation import cross_validate
    from .datasets import ControlPoints, Dataset
    from .evaluation import calibrate, compare, evaluate, reliability
    from .simulation import simulate
    from .training import train

__version__ = _core.version()
__all__ = [
    "ControlPoints",
    "Dataset",
    "FanField",
    "LinearField",
    "Mesh",
    "Model",
    "ModelError",
    "Region",
    "Registrar",
    "Registration",
    "Segmenter",
    "Surface",
    "Sweep",
    "calibrate",
    "compare",
    "cross_validate",
    "enable_amx",
    "evaluate",
    "io",
    "kernels",
    "reliability",
    "simulate",
    "train",
]

# These need libraries that are slow to import and that segmenting does not use.
_LAZY = {
    "ControlPoints": "datasets",
    "Dataset": "datasets",
    "calibrate": "evaluation",
    "reliability": "evaluation",
    "compare": "evaluation",
    "cross_validate": "crossvalidation",
    "evaluate": "evaluation",
    "simulate": "simulation",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name == "io":
        return import_module(".io", __name__)
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
