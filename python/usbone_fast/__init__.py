"""Real-time bone surface segmentation in ultrasound.

>>> import usbone_fast as ub
>>> surface = ub.Segmenter()(ub.simulate(seed=0).frame, spacing=0.1)
>>> surface.points.shape[1]
2
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _core, kernels
from ._core import ModelError
from .model import Model
from .segmenter import Segmenter
from .surface import Surface

if TYPE_CHECKING:
    from .datasets import Dataset
    from .evaluation import evaluate
    from .simulation import simulate
    from .training import train

__version__ = _core.version()
__all__ = [
    "Dataset",
    "Model",
    "ModelError",
    "Segmenter",
    "Surface",
    "evaluate",
    "kernels",
    "simulate",
    "train",
]

# These need libraries that are slow to import and that segmenting does not use.
_LAZY = {
    "Dataset": "datasets",
    "evaluate": "evaluation",
    "simulate": "simulation",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
