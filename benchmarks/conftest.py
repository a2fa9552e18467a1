"""The options and fixtures of `pytest benchmarks`. docs/benchmarks.md explains them.

Libraries read their instruction set when they load, so this file imports none at its top.
"""

import os
from itertools import cycle

import pytest
from racing import OURS, SIZES

_WITHOUT_AVX512 = {
    "OPENCV_CPU_DISABLE": "AVX512F,AVX512-COMMON,AVX512-SKX",
    "OPENCV_IPP": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
#: What holds the peers to each of our instruction sets. ONNX Runtime has no switch, and sits out.
_HELD = {
    "avx2": _WITHOUT_AVX512 | {"ONEDNN_MAX_CPU_ISA": "AVX2"},
    "avxvnni": _WITHOUT_AVX512 | {"ONEDNN_MAX_CPU_ISA": "AVX2_VNNI"},
    "avx512vnni": {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"},
}
_PASSES = 21  # Over all the inputs, where each is timed by itself.


def pytest_addoption(parser):
    group = parser.getgroup("usbone_fast")
    group.addoption("--sizes", help=f"'all', or some of {','.join(SIZES)}. Default: 512x512.")
    group.addoption("--threads", default="1", help="Thread counts, such as 1,2. Default: 1.")
    group.addoption("--isa", choices=_HELD, help="Hold every contestant to this instruction set.")


def pytest_configure(config):
    if isa := config.getoption("isa"):
        os.environ.update(_HELD[isa], USBONE_ISA=isa)
    from usbone_fast import enable_amx

    enable_amx()  # As OpenVINO and ONNX Runtime do for themselves.


def pytest_runtest_setup(item):
    from usbone_fast import _core

    if (isa := item.config.getoption("isa")) and isa not in _core.instruction_sets():
        pytest.skip(f"this processor does not have {isa}")


def pytest_generate_tests(metafunc):
    option = metafunc.config.getoption
    if "size" in metafunc.fixturenames:
        sizes = option("sizes") or ("128x128" if option("benchmark_disable") else "512x512")
        sizes = list(SIZES) if sizes == "all" else sizes.split(",")
        if not SIZES.keys() >= set(sizes):
            raise pytest.UsageError(f"--sizes takes 'all' or some of {','.join(SIZES)}")
        metafunc.parametrize("size", sizes, scope="session")
    if "threads" in metafunc.fixturenames:
        counts = [int(count) for count in option("threads").split(",")]
        metafunc.parametrize("threads", counts, ids="{}thr".format, indirect=True, scope="session")


def pytest_benchmark_update_machine_info(config, machine_info):
    from usbone_fast import _core

    machine_info["instruction_set"] = _core.instruction_set()
    machine_info["peers_held"] = bool(config.getoption("isa"))


@pytest.fixture(scope="session")
def threads(request):
    """The thread count, to which OpenCV, BLAS and OpenMP are held meanwhile."""
    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(request.param)
    with threadpool_limits(request.param):
        yield request.param


@pytest.fixture(scope="session")
def setting(size, threads, tmp_path_factory):
    from frames import Setting

    return Setting(size, threads, tmp_path_factory.mktemp(size))


@pytest.fixture
def race(benchmark, request):
    """`race(function, inputs)` times `function` on each input in turn.

    Tests that differ only in their `contestant` form a group. With `each=True` every input is
    timed equally often, and the slowest one's median is kept as `worst_ms`.
    """
    parameters = dict(request.node.callspec.params)
    contestant = parameters.pop("contestant", OURS)
    size, threads = parameters.pop("size", ""), parameters.pop("threads", 1)
    job = " ".join(
        [request.node.originalname.removeprefix("test_"), *map(str, parameters.values())]
    )
    benchmark.group = ", ".join(filter(None, [job, size, f"{threads} thr."]))
    benchmark.extra_info.update(job=job, size=size, threads=threads, contestant=contestant)

    def run(function, inputs, each=False):
        queue = cycle(inputs)
        if not each:
            return benchmark(lambda: function(next(queue)))
        count = len(inputs)
        result = benchmark.pedantic(
            function,
            setup=lambda: ((next(queue),), {}),
            rounds=_PASSES * count,
            warmup_rounds=count,
        )
        if benchmark.enabled:
            seconds = benchmark.stats.stats.data
            medians = [sorted(seconds[first::count])[_PASSES // 2] for first in range(count)]
            benchmark.extra_info["worst_ms"] = 1000 * max(medians)
        return result

    return run


@pytest.fixture(scope="session")
def structured_edges(tmp_path_factory):
    import peer_forest

    return peer_forest.detector(tmp_path_factory.mktemp("edges") / "forest.yml")
