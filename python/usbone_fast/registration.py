"""Registering a scan to the bone in a CT, and whether to trust the result."""

import threading

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_threads
from .mesh import Doubles, Mesh, as_matrix, as_points, transformed
from .sweep import Sweep


class Registration:
    """The best rigid fit of a scan to a bone. Use it only if it is `trusted`.

    Attributes
    ----------
    matrix
        4x4, from the scan's millimetres to the CT's.
    trusted
        False if the fit may be wrong.
    reason
        What is wrong and what to do about it; empty if trusted.
    verdict
        "trusted", "poor_fit", "wrong_side", "slides", "rolls", "ambiguous" or "imprecise".
    mean_error_mm
        The mean of `error_mm` over the bone's surface.
    points
        (n, 3): the scan, in the CT's millimetres.
    distances_mm
        (n,): from each point to the bone's outer surface.
    inliers
        (n,) bool: the points that lie on the bone.
    residual_mm
        The inliers' RMS distance. A wrong fit can have a small one.
    bone
        The CT's mesh.
    """

    def __init__(self, native: _core.Registration, scan: Doubles, bone: Mesh) -> None:
        self._native = native
        self._scan = scan
        self.bone = bone
        self.matrix = np.reshape(native.matrix, (4, 4))
        self.verdict = native.verdict.name
        self.trusted = self.verdict == "trusted"
        self.reason = native.reason
        self.mean_error_mm = native.mean_error_mm
        self.residual_mm = native.residual_mm
        self.distances_mm = native.distances_mm()
        self.inliers = native.inliers().view(np.bool_)

    @property
    def points(self) -> Doubles:
        return transformed(self._scan, self.matrix)

    def error_mm(self, targets: ArrayLike) -> Doubles:
        """(n,): a 95% bound on the error at these (n, 3) points of the CT.

        It reaches to any other pose that fits nearly as well, and is infinite if the scan does not
        fit. It cannot see a constant error in the probe's calibration.
        """
        return self._native.error_mm(as_points("targets", np.atleast_2d(targets)))

    def _repr_png_(self) -> bytes:
        from .views import distance_dots, picture

        return picture(repr(self), mesh=self.bone, dots=distance_dots(self))

    def __repr__(self) -> str:
        if self.trusted:
            return f"<Registration: trusted, to within {self.mean_error_mm:.1f} mm>"
        return f"<Registration: not trusted: {self.reason}>"


class Registrar:
    """Finds where scans lie on one bone, with no landmarks and from any start.

    Parameters
    ----------
    bone
        The CT's mesh, which is prepared once. See `io.read_mesh`.
    threads
        How many search; None for all cores. Results do not depend on it.
    """

    def __init__(self, bone: Mesh, threads: int | None = None) -> None:
        if not isinstance(bone, Mesh):
            raise TypeError(
                f"bone must be a Mesh, got {type(bone).__name__}; "
                "use Mesh(vertices, faces) or io.read_mesh(path)"
            )
        self.bone = bone
        self.threads = as_threads(threads)
        self._native = _core.Registrar(bone._native, self.threads)
        self._lock = threading.Lock()

    def __call__(self, sweep: Sweep | ArrayLike, start: ArrayLike | None = None) -> Registration:
        """Register a sweep, or any (n, 3) points in millimetres.

        With `start`, a 4x4 guess at the matrix, it searches near the guess and only briefly
        elsewhere, which is several times as fast.
        """
        guess = None if start is None else as_matrix("start", start).ravel().tolist()
        with self._lock:
            if isinstance(sweep, Sweep):
                still = sweep.copy()
                points, native = still.points, self._native.fit_sweep(still._native, guess)
            else:
                points = as_points("points", sweep).copy()
                native = self._native.fit_points(points, guess)
        return Registration(native, points, self.bone)

    def __reduce__(self) -> tuple[type["Registrar"], tuple[Mesh, int]]:
        return Registrar, (self.bone, self.threads)

    def __repr__(self) -> str:
        return f"<Registrar for {len(self.bone.faces):,} faces>"
