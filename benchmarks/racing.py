"""What every benchmark shares, beside the fixtures in conftest.py."""

import os
from pathlib import Path

import pytest

OURS = "usbone_fast"
DATA = Path(os.environ.get("USBONE_DATA", Path(__file__).parents[2] / "shared" / "data"))
#: Columns x rows, and millimetres per pixel.
SIZES = {
    "128x128": 0.2,
    "331x257": 0.15,
    "500x400": 0.1,
    "512x512": 0.1,
    "820x616": 0.08,
    "1009x761": 0.06,
    "1920x1080": 0.05,
}


def against(*peers):
    """Runs a benchmark once for each `contestant`: `OURS`, and then each of the peers."""
    return pytest.mark.parametrize("contestant", [OURS, *peers])


def real_data(name):
    if not (DATA / name).exists():
        pytest.skip(f"needs the public data set {name}; set USBONE_DATA")
    return DATA / name
