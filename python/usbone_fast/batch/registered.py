"""The files that hold a registration."""

import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import _core
from .._pages import render
from ..io.meshes import write_mesh
from ..io.transform_files import write_transform
from ..registration import Registration
from ..sweep import Sweep

SUMMARY, SURFACE, PAGE = "registration.json", "surface.ply", "registration.html"
# A transform is loaded without its verdict, so its name carries that.
TRANSFORM, UNTRUSTED_TRANSFORM = "sweep_to_ct.tfm", "UNTRUSTED_sweep_to_ct.tfm"
NAMES = (SUMMARY, SURFACE, PAGE, TRANSFORM, UNTRUSTED_TRANSFORM)
_TARGETS = 2000


class _Bounds(NamedTuple):
    """95% bounds on the error in millimetres; None where there is no bound."""

    where_scanned: float | None
    mean: float | None
    worst: float | None


def _bounds(fit: Registration) -> _Bounds:
    if not math.isfinite(fit.mean_error_mm) or not fit.inliers.any():
        return _Bounds(None, None, None)
    scanned = fit.points[fit.inliers]
    return _Bounds(
        where_scanned=float(fit.error_mm(scanned[:: len(scanned) // _TARGETS + 1]).mean()),
        mean=fit.mean_error_mm,
        worst=float(fit.error_mm(fit.bone.surface_samples(_TARGETS)[0]).max()),
    )


def _page(fit: Registration, **values: object) -> str:
    from ..plotting import data_uri, png
    from ..views import distance_dots, figure_of

    picture = data_uri(png(figure_of(fit.bone, distance_dots(fit)), dpi=130))
    return render(Path(__file__).with_name("registered.html.jinja"), picture=picture, **values)


def write_registration(
    folder: Path, fit: Registration, sweep: Sweep, *, ct_name: str, sweep_space: str
) -> None:
    """Write the summary, the sweep's surface, a transform for Slicer and a page to look at."""
    surface = sweep.mesh()
    write_mesh(folder / SURFACE, surface)
    transform = TRANSFORM if fit.trusted else UNTRUSTED_TRANSFORM
    write_transform(folder / transform, fit.matrix, ct_space=fit.bone.space)
    summary = {
        "matrix": fit.matrix.tolist(),
        "trusted": fit.trusted,
        "reason": fit.reason,
        "verdict": fit.verdict,
        "error_mm": _bounds(fit)._asdict(),
        "residual_mm": fit.residual_mm,
        "points": len(fit.inliers),
        "inliers": int(np.count_nonzero(fit.inliers)),
        "surface_mm2": surface.area_mm2,
        "sweep_space": sweep_space,
        "ct": ct_name,
        "ct_space": fit.bone.space,
        "transform": transform,
        "version": _core.version(),
    }
    (folder / PAGE).write_text(_page(fit, **summary), encoding="utf-8", errors="replace")
    (folder / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
