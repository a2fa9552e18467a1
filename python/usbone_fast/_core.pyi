from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float32]
_Pair: TypeAlias = tuple[float, float]
_Tuple: TypeAlias = tuple[Any, ...]
_Bytes: TypeAlias = bytes
_Surface: TypeAlias = tuple[_Floats, _Floats, list[int], _Tuple, _Floats]
_Job = TypeVar("_Job")

MAX_SIDE: int
MAX_SPAN_MM: float
MIN_SPACING_MM: float
MAX_SPACING_MM: float
PATCH_FEATURES: int
FEATURE_UNIT: int

def version() -> str: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def enable_amx() -> bool: ...
def available_cores() -> int: ...
def check_spacing(spacing: _Pair, /) -> None: ...
def probability_in_frame(
    probability: _Floats, grid: _Tuple, rows: int, columns: int, /
) -> _Floats: ...
def to_grey(frame: NDArray[Any], value_range: _Pair | None, /) -> NDArray[np.uint8]: ...
def field_shares(grid: _Tuple, positions: _Floats, /) -> _Floats: ...
def near_contour(
    contour: NDArray[np.float64], rows: int, spacing: _Pair, radius: float, /
) -> NDArray[np.uint8]: ...
def grow_tree(
    samples: NDArray[np.int16],
    labels: NDArray[np.uint16],
    min_child: int,
    max_depth: int,
    seed: int,
    progress: Callable[[int], None],
    /,
) -> NDArray[np.int32]: ...

class ModelError(ValueError): ...

class Model:
    @staticmethod
    def bundled(name: str, /) -> Model: ...
    @staticmethod
    def bundled_names() -> list[str]: ...
    @staticmethod
    def load(path: Path, /) -> Model: ...
    @staticmethod
    def from_bytes(contents: _Bytes, /) -> Model: ...
    @property
    def method(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def reads_phase(self) -> bool: ...
    def bytes(self) -> _Bytes: ...

class Fan:
    def __init__(
        self,
        *,
        apex_row: float,
        apex_column: float,
        inner_mm: float,
        outer_mm: float,
        first_angle: float,
        last_angle: float,
    ) -> None: ...

class FieldKind(Enum):
    search = 0
    linear = 1
    fan = 2

class Geometry:
    def __init__(
        self,
        kind: FieldKind,
        *,
        top: int = 0,
        left: int = 0,
        height: int = 0,
        width: int = 0,
        fan: Fan = ...,
    ) -> None: ...

class Segmenter:
    def __init__(self, model: Model, threads: int, /) -> None: ...
    def segment(
        self,
        frame: NDArray[Any],
        spacing: _Pair,
        value_range: _Pair | None,
        geometry: Geometry | None,
        /,
    ) -> _Surface: ...

class Kernels:
    def __init__(self, threads: int, /) -> None: ...
    def preprocess(
        self, frame: _Floats, spacing: _Pair, parameters: Sequence[float], /
    ) -> _Floats: ...
    def features(
        self, frame: _Floats, spacing: _Pair, parameters: Sequence[float], /
    ) -> _Floats: ...
    def weighted_distance(
        self, weight: _Floats, seeds: NDArray[np.uint8], spacing: _Pair, /
    ) -> _Floats: ...
    def forest(self, features: _Floats, model: Model, scales: Sequence[float], /) -> _Floats: ...
    def phase_symmetry(self, frame: _Floats, parameters: Sequence[float], /) -> _Floats: ...
    def local_phase(
        self, frame: _Floats, spacing: _Pair, parameters: Sequence[float], /
    ) -> _Floats: ...
    def network(self, image: _Floats, phase: _Floats, model: Model, /) -> _Floats: ...
    def trace(self, probability: _Floats, parameters: Sequence[float], /) -> NDArray[np.int32]: ...

class FrameSampler:
    def __init__(self, pitch_mm: float, features: Sequence[float], max_rows: int = 0) -> None: ...
    def load(
        self, frame: NDArray[Any], spacing: _Pair, geometry: Geometry | None = None
    ) -> _Tuple: ...
    def image(self) -> _Floats: ...
    def features(self) -> _Floats: ...
    def survivors(self, low: float, high: float, /) -> NDArray[np.bool_]: ...
    def select_scale(self, scale: float, /) -> list[int]: ...
    def patch_features(
        self, positions: NDArray[np.int32], ids: Sequence[int], /
    ) -> NDArray[np.int16]: ...

class PixelType(Enum):
    uint8 = 0
    uint16 = 1
    int16 = 2
    float32 = 3
    float64 = 4

class Input:
    def __init__(
        self,
        *,
        address: int,
        type: PixelType,
        channels: int,
        frame_stride: int,
        row_stride: int,
        column_stride: int,
        channel_stride: int,
    ) -> None: ...
    def skip(self, frames: int, /) -> Input: ...

class ResultLayout:
    count: int
    points: int
    confidence: int
    segment_starts: int
    probability: int

class Launch:
    name: str
    blocks: int
    layers: int
    threads: int
    shared_bytes: int
    arguments: bytes

class Plan:
    """Made by static methods named as the kernels are, and by `segment`."""

    constants: bytes
    frame_bytes: int
    result_bytes: int
    launches: list[Launch]
    rows: int
    columns: int
    layout: ResultLayout
    def arena_bytes(self, batch: int, /) -> int: ...
    def arena_argument(self, arena: int, /) -> bytes: ...
    def begin(
        self,
        inputs: Sequence[Input],
        frames: int,
        value_range: _Pair | None,
        geometry: Geometry | None,
        result: int,
        /,
    ) -> Launch: ...
    def decode(self, words: _Floats, /) -> _Surface:
        """The probability is empty if `words` end before it does."""
    def used_tensor_cores(self, words: _Floats, /) -> bool: ...

class PlanCache(Generic[_Job]):
    def __init__(self, max_bytes: int) -> None: ...
    def find(self, key: object, /) -> _Job | None: ...
    def add(self, key: object, size: int, make: Callable[[], _Job], /) -> _Job: ...

class Executor:
    def __init__(self, plan: Plan, batch: int, device: int, /) -> None: ...
    def run(self, begin: Launch, stream: int, /) -> None: ...

class Resource:
    ptr: int

def gpu_allocate(size: int, pinned: bool, device: int, /) -> Resource: ...
def gpu_stream(device: int, /) -> Resource: ...
def kernel_names() -> list[str]: ...
def gpu_built_in() -> bool: ...
def gpu_name(device: int, /) -> str: ...
def gpu_copy(to: int, source: int, size: int, stream: int, device: int, /) -> None: ...
def gpu_synchronise(stream: int, device: int, /) -> None: ...
def crc64(contents: NDArray[np.uint8], /) -> int: ...

MIN_SCAN_POINTS: int
_Doubles: TypeAlias = NDArray[np.float64]

class Mesh:
    def __init__(self, vertices: _Doubles, faces: NDArray[np.int32], /) -> None: ...
    def vertices(self) -> _Doubles: ...
    def faces(self) -> NDArray[np.int32]: ...
    @property
    def area_mm2(self) -> float: ...

def check_face_count(faces: int, /) -> None: ...
def check_bone(bone: Mesh, /) -> None: ...
def beam_directions(
    points: _Floats, confidence: _Floats, apex: tuple[float, float] | None, pose: _Doubles, /
) -> _Doubles: ...

class Sweep:
    @overload
    def __init__(self, other: Sweep = ..., /) -> None: ...
    @overload
    def __init__(self, records: NDArray[np.uint8], frames: int, skipped: int, /) -> None: ...
    def add(
        self,
        points: _Floats,
        confidence: _Floats,
        apex: tuple[float, float] | None,
        pose: _Doubles,
        /,
    ) -> None: ...
    def add_echoes(self, echoes: _Doubles, /) -> None: ...
    def clear(self) -> None: ...
    def records(self) -> bytes: ...
    def mesh(self) -> Mesh: ...
    def __len__(self) -> int: ...
    @property
    def frames(self) -> int: ...
    @property
    def skipped(self) -> int: ...

class Verdict:
    name: str

class Registration:
    matrix: list[float]
    verdict: Verdict
    reason: str
    residual_mm: float
    mean_error_mm: float
    def distances_mm(self) -> _Floats: ...
    def inliers(self) -> NDArray[np.uint8]: ...
    def error_mm(self, targets: _Doubles, /) -> _Doubles: ...

class Registrar:
    def __init__(self, bone: Mesh, threads: int, /) -> None: ...
    def fit_sweep(self, sweep: Sweep, start: list[float] | None, /) -> Registration: ...
    def fit_points(self, points: _Doubles, start: list[float] | None, /) -> Registration: ...
