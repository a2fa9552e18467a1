"""Turns what callers pass into what the extension takes. Limits are checked in C++."""

import operator
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

Floats: TypeAlias = NDArray[np.float32]
Frame: TypeAlias = NDArray[Any]
Pair: TypeAlias = tuple[float, float]
SpacingLike: TypeAlias = float | Sequence[float] | NDArray[Any]


class Settings(NamedTuple):
    """What the extension must know of a frame, in the order in which it takes them."""

    spacing: Pair
    value_range: Pair | None
    geometry: _core.Geometry | None


_DLPACK_CUDA = (2, 13)  # Its device types for CUDA's device memory and managed memory.
_NATIVE_TYPES = frozenset(np.dtype(code) for code in "BHhfd")


def on_gpu(array: object) -> bool:
    """Whether DLPack or the CUDA array interface places an array on a GPU."""
    if type(array) is np.ndarray:
        return False
    if place := getattr(array, "__dlpack_device__", None):
        return place()[0] in _DLPACK_CUDA
    return hasattr(array, "__cuda_array_interface__")


def _check_sides(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) > 1 and max(shape) > _core.MAX_SIDE:
        raise ValueError(f"{name} has shape {shape}; the limit is {_core.MAX_SIDE} a side")


def check_frame_shape(shape: tuple[int, ...]) -> None:
    _check_sides("frame", shape)
    if len(shape) != 2 and (len(shape) != 3 or shape[2] not in (1, 3, 4)):
        raise ValueError(
            "frame must have the shape (rows, columns), or (rows, columns, 3 or 4) for RGB(A), "
            f"got {shape}; Segmenter.map takes many frames"
        )


def _numbers(name: str, values: ArrayLike, kinds: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in kinds:
        raise TypeError(f"{name} must be an array of real numbers, got type {array.dtype}")
    return array


def as_frame(frame: ArrayLike) -> Frame:
    """A grey or colour frame in a pixel type that C++ reads, with no copy if it already is one."""
    if type(frame) is np.ndarray and frame.ndim == 2 and frame.dtype in _NATIVE_TYPES:
        _check_sides("frame", frame.shape)
        return frame
    array = _numbers("frame", frame, "uif")
    check_frame_shape(array.shape)
    if array.dtype in _NATIVE_TYPES:
        return array
    if (native := array.dtype.newbyteorder("=")) in _NATIVE_TYPES:
        return array.astype(native)
    # Integers stay integers where they fit, since white follows from the type.
    if array.dtype.kind != "f" and array.size and np.abs(array).max() < 2**15:
        return array.astype(np.int16)
    return array.astype(np.float64)


def as_image(name: str, image: Any, ndim: int = 2) -> Any:
    """A kernel's input: as it is if on the GPU, and otherwise as contiguous float32."""
    there = on_gpu(image)
    array = image if there else _numbers(name, image, "buif")
    _check_sides(name, tuple(array.shape))
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimensions, got shape {tuple(array.shape)}")
    return array if there else np.ascontiguousarray(array, dtype=np.float32)


def as_device(device: str) -> int | None:
    """The number of a GPU, or None for the CPU."""
    if device == "cpu":
        return None
    kind, colon, number = str(device).partition(":")
    if kind != "cuda" or (colon and not number.isdecimal()):
        raise ValueError(f"device must be cpu, cuda or cuda:N, got {device!r}")
    return int(number or 0)


def _pair(values: Any, expectation: str) -> Pair:
    is_list = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str | bytes)
    if not is_list or not all(isinstance(v, Real) and not isinstance(v, bool) for v in values):
        raise TypeError(f"{expectation}, got {values!r}")
    if len(values) != 2:
        raise ValueError(f"{expectation}, got {len(values)} values")
    return float(values[0]), float(values[1])


def as_spacing(spacing: SpacingLike | None) -> Pair:
    """(row_mm, column_mm) from one number or two."""
    if type(spacing) is float:
        return spacing, spacing
    if spacing is None:
        raise ValueError("spacing is required, in mm per pixel: a scale is never guessed")
    if isinstance(spacing, np.ndarray):
        spacing = spacing.tolist()
    values = (spacing, spacing) if isinstance(spacing, Real) else spacing
    return _pair(values, "spacing must be mm per pixel, or (row_mm, column_mm)")


def as_value_range(value_range: Sequence[float] | None) -> Pair | None:
    return None if value_range is None else _pair(value_range, "value_range must be (black, white)")


def as_threads(threads: int | None) -> int:
    if threads is None:
        return _core.available_cores()
    if operator.index(threads) < 1:
        raise ValueError(f"threads must be at least 1, or None for all cores, got {threads}")
    return operator.index(threads)
