"""`usbone_fast.kernels` for arrays on the GPU."""

from collections.abc import Sequence
from typing import Any

from .._parallel import ObjectPool
from ..parameters import FEATURE_NAMES
from .arrays import Library, adopted, describe, type_name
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
    with _runners.lend() as runner:
        job = runner.job(library.device, 1, name, *arguments)
        job.run(described, 1, None, library.memory(result)[0], library.stream()[1])
    return result


def run(name: str, images: Sequence[Any], arguments: Sequence[Any]) -> Any:
    """The kernel `name`, whose `images` have been checked but for their place."""
    with adopted(images) as (library, arrays):
        rows, columns = arrays[0].shape[-2:]
        if name == "trace":
            result = library.new((columns,), "int32")
        else:
            result = library.new((len(FEATURE_NAMES),) * (name == "features") + (rows, columns))
        return run_plan(library, arrays, result, name, rows, columns, *arguments)
