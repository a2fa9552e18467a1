"""A registration's matrix, as a file for 3D Slicer and other programs built on ITK."""

from pathlib import Path

import numpy as np

from .._files import whole_file
from ..mesh import Doubles

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])  # And back.


def write_transform(path: Path, sweep_to_ct: Doubles, *, ct_space: str | None) -> None:
    """Write a `.tfm` file that, in Slicer, moves our RAS results onto the CT as Slicer shows it.

    Slicer takes a mesh that states no space (`ct_space` None) to be in LPS. ITK's files hold the
    inverse, from the fixed image to the moving one, in LPS.
    """
    to_lps_ct = _RAS_TO_LPS @ sweep_to_ct if ct_space == "RAS" else sweep_to_ct
    stored = np.linalg.inv(to_lps_ct @ _RAS_TO_LPS)
    parameters = [*stored[:3, :3].ravel().tolist(), *stored[:3, 3].tolist()]
    lines = [
        "#Insight Transform File V1.0",
        "#Transform 0",
        "Transform: AffineTransform_double_3_3",
        "Parameters: " + " ".join(map(repr, parameters)),
        "FixedParameters: 0 0 0",
    ]
    with whole_file(path) as partial:
        partial.write_text("\n".join(lines) + "\n", encoding="ascii")
