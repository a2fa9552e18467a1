"""`usbone_fast.kernels` for arrays on the GPU."""

from collections.abc import Sequence
from typing import Any

from .._parallel import ObjectPool
from ..parameters import FEATURE_NAMES
from .arrays import Library, adopt, describe, type_name
from .runner import Runner

_runners = ObjectPool(Runner)


def run_plan(
    library: Library, inputs: Sequence[Any], result: Any, name: str, *arguments: Any
) -> Any:
    """Queue a plan on the library's current stream. An input with three axes has channels first."""
    described = []
    for array in inputs:
        address, strides = library.memory(array)
        order = (1, 2, 0) if array.ndim == 3 else (0, 1)
        shape, steps = (1, *(array.shape[i] for i in order)), (0, *(strides[i] for i in order))
        described.append(describe(address, shape, steps, type_name(array)))
    runner = _runners.take()
    try:
        job = runner.job(library.device, 1, name, *arguments)
        job.run(described, 1, None, library.memory(result)[0], library.stream()[1])
    finally:
        _runners.put_back(runner)
    return result


def run(name: str, images: Sequence[Any], arguments: Sequence[Any]) -> Any:
    """The kernel `name`, whose `images` have been checked but for their place."""
    libraries, arrays = zip(*map(adopt, images), strict=True)
    library = libraries[0]
    if any((type(other), other.device) != (type(library), library.device) for other in libraries):
        raise ValueError("the arrays must be of one library and on one device")
    rows, columns = arrays[0].shape[-2:]
    if name == "trace":
        result = library.new((columns,), "int32")
    else:
        result = library.new((len(FEATURE_NAMES),) * (name == "features") + (rows, columns))
    return run_plan(library, arrays, result, name, rows, columns, *arguments)
