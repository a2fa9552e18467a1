"""Compiling the kernels, and what happens where there is no GPU."""

import ctypes.util
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from helpers import ROOT, python, usbone
from twin import fake_cupy

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.gpu import backends, cupy_backend

without_driver = pytest.mark.skipif(
    ctypes.util.find_library("cuda") is not None, reason="needs a machine without a driver"
)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_nvcc_compiles_every_kernel_without_spilling(tmp_path):
    options = ["-std=c++17", "-arch=sm_75", "-Werror=all-warnings", "-Xptxas=-v"]
    options += [f"-I{ROOT / folder}" for folder in ("cpp/src", "cpp/include")]
    command = ["nvcc", *options, "-c", ROOT / "cuda/module.cu", "-o", tmp_path / "module.o"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert all(f"'{name}'" in result.stderr for name in _core.kernel_names())
    assert result.stderr.count(" 0 bytes spill stores") == result.stderr.count("spill stores")


@pytest.mark.parametrize("architecture", [75, 90])
def test_nvrtc_compiles_the_shipped_sources(architecture):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc", reason="needs the 'test-cuda' extra")
    options = [o.encode() for o in (*cupy_backend.OPTIONS, f"-arch=sm_{architecture}")]
    _, program = nvrtc.nvrtcCreateProgram(cupy_backend.source().encode(), b"kernels.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.strip(b"\0 \n").decode()) == (0, "")
    binary = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, binary)
    assert all(name.encode() in binary for name in _core.kernel_names())


NO_GPU = """
import usbone_fast as ub
try:
    ub.Segmenter(device="cuda")
except RuntimeError as error:
    print(error)
assert len(ub.Segmenter()(ub.simulate().frame, 0.1).points)
"""


@without_driver
@pytest.mark.parametrize("name", ["native", "cupy"])
def test_without_a_gpu_the_error_says_why_and_the_cpu_still_works(name):
    result = python("-c", NO_GPU, USBONE_GPU=name)
    assert result.returncode == 0, result.stderr
    causes = {
        "native": "no NVIDIA driver" if _core.gpu_built_in() else "built without nvcc",
        "cupy": "CuPy reports" if find_spec("cupy") else "it needs CuPy",
    }
    assert causes[name] in result.stdout


@without_driver
def test_the_command_line_does_not_fall_back_in_silence(tmp_path):
    assert "cannot use the GPU" in usbone("demo", "--device", "cuda", cwd=tmp_path, status=2).stderr
    assert not any(tmp_path.iterdir())
    assert "GPU: none. The backend would be" in usbone("info").stdout


def test_the_stand_in_has_nothing_that_cupy_lacks():
    cupy = pytest.importorskip("cupy", reason="needs the 'test-cuda' extra")
    for ours, theirs in ((fake_cupy.cuda, cupy.cuda), (fake_cupy.cuda.runtime, cupy.cuda.runtime)):
        assert [name for name in vars(ours) if not hasattr(theirs, name)] == []
    for library in (fake_cupy, cupy):
        error = library.cuda.runtime.CUDARuntimeError(2)
        assert (error.status, isinstance(error, MemoryError)) == (2, False)
    assert "cudaErrorMemoryAllocation" in str(error)


def test_an_old_card_is_refused(monkeypatch):
    monkeypatch.setenv("USBONE_GPU", "cupy")
    monkeypatch.setitem(sys.modules, "cupy", fake_cupy)
    old = {"name": b"GTX 1080", "major": 6, "minor": 1}
    monkeypatch.setattr(fake_cupy.cuda.runtime, "getDeviceProperties", lambda device: old)
    backends._open.cache_clear()
    with pytest.raises(RuntimeError, match="GTX 1080 is too old"):
        ub.Segmenter(device="cuda")


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:x", None])
def test_an_unknown_device_is_refused(device):
    with pytest.raises(ValueError, match="device must be"):
        ub.Segmenter(device=device)
