"""Builds twin.cpp, once for each version of the kernels."""

import ctypes
import hashlib
import os
import subprocess
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]


@cache
def twin():
    headers = ["cuda/*.cuh", "cpp/src/portable/*.hpp", "cpp/include/usbone/geometry.hpp"]
    sources = [Path(__file__).with_name("twin.cpp")]
    sources += [path for pattern in headers for path in sorted(_ROOT.glob(pattern))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    target = _ROOT / f"build/twin-{digest}.so"
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        flags = [
            "-std=c++20",
            "-O2",
            "-shared",
            "-fPIC",
            "-fno-semantic-interposition",
            "-fno-strict-aliasing",
            *(f"-I{_ROOT / folder}" for folder in ("cuda", "cpp/src", "cpp/include")),
        ]
        subprocess.run(
            [os.environ.get("CXX", "c++"), *flags, sources[0], "-o", target],
            check=True,
        )
    library = ctypes.CDLL(str(target))
    library.twin_launch.restype = ctypes.c_char_p
    return library
