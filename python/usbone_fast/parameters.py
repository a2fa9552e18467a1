"""Parameters that kernels and models share. The defaults are those of Baka et al. (2016)."""

from typing import NamedTuple

FEATURE_NAMES = ("intensity", "log", "shadow", "depth", "border_to_border", "centrality")


class FeatureParameters(NamedTuple):
    """Pre-processing and features; `usbone_fast.kernels.features` explains each."""

    sigma_mm: float = 0.3
    gabor_wavelength_mm: float = 2.0
    gabor_sigma_mm: float = 1.0
    gabor_threshold: float = 2.0
    gabor_weight: float = 10.0
    shadow_offset_mm: float = 1.0
    depth_scale_mm: float = 30.0
    weight_floor: float = 0.01


class PhaseParameters(NamedTuple):
    """The filters of the local phase image; `usbone_fast.kernels.local_phase` explains each."""

    fine_wavelength_mm: float = 2.0
    coarse_wavelength_mm: float = 4.0
    sigma_on_f: float = 0.55


class Tracing(NamedTuple):
    """From a probability map to points; `usbone_fast.kernels.trace` explains the costs."""

    no_bone_cost: float = 0.6
    switch_cost: float = 1.0
    step_cost: float = 0.1
    max_step: int = 3
    #: How far a point may move from the path, to the centre of its ridge of probability.
    refine_mm: float = 1.0
    #: "path" traces; "centre" takes the middle of each scanline's strongest run above 0.5.
    localisation: str = "path"
    #: Points of a lower probability are dropped, so that a gap between two bones stays empty.
    min_probability: float = 0.0
    #: A segment whose probability nowhere reaches this is dropped whole.
    min_peak: float = 0.0
