"""A part's share of the tables and of the cloud, as files that are joined when the run ends."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..io.clouds import POINT
from ..io.placement import Placement
from ..io.tables import text_cell
from ..surface import Surface
from ..sweep import beam_directions
from .totals import SOURCE, Totals

#: The files in a part's folder.
POINTS, FRAMES, CLOUD, TOTALS, PICTURES = "points", "frames", "cloud", "totals", "pictures"
POINT_COLUMNS = ("source", "frame", "row", "column", "confidence")
WORLD_COLUMNS = ("x", "y", "z")
FRAME_COLUMNS = ("source", "frame", "points", "pose", "error", "row_mm", "column_mm", "space")


class Fragments:
    def __init__(self, folder: Path) -> None:
        with ExitStack() as stack:
            self._points, self._frames = (
                stack.enter_context(
                    path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
                )
                for path in (folder / POINTS, folder / FRAMES)
            )
            self._cloud = stack.enter_context((folder / CLOUD).open("wb"))
            self.close = stack.pop_all().close
        self.totals = Totals()

    def _add_row(self, source: str, frame: int, **cells: object) -> None:
        # Unlike the csv module, `text_cell` also quotes what a spreadsheet splits or evaluates.
        cells |= {"source": source, "frame": frame}
        row = (text_cell(str(cells.get(column, ""))) for column in FRAME_COLUMNS)
        self._frames.write(",".join(row) + "\n")
        self.totals.rows += 1

    def add_fault(self, source: str, frame: int, fault: str) -> None:
        """`fault` has `SOURCE` where it names the source."""
        fault = fault if SOURCE in fault else f"{SOURCE}: {fault}"
        self._add_row(source, frame, error=fault.replace(SOURCE, source))
        self.totals.faults.setdefault(fault, []).append(source)

    def add_frame(self, source: str, frame: int, surface: Surface | None, place: Placement) -> None:
        totals = self.totals
        totals.frames += 1
        totals.posed += place.is_posed
        totals.unposed += place.is_tracked and not place.is_posed
        pose = "valid" if place.is_posed else "invalid" if place.is_tracked else ""
        if surface is None or place.spacing is None:
            error = "skipped: it has no valid image or no scale"
            self._add_row(source, frame, pose=pose, error=error)
            return
        totals.with_bone += len(surface.points) > 0
        if place.is_posed and totals.spaces.setdefault(place.space, [source])[-1] != source:
            totals.spaces[place.space].append(source)
        self._add_points(source, frame, surface, place)
        self._add_row(
            source,
            frame,
            points=len(surface.points),
            pose=pose,
            row_mm=f"{place.spacing[0]:.6g}",
            column_mm=f"{place.spacing[1]:.6g}",
            space=place.space if place.is_posed else "",
        )

    def _add_points(self, source: str, frame: int, surface: Surface, place: Placement) -> None:
        values = np.column_stack([surface.points, surface.confidence])
        formats = ["%.3f", "%.3f", "%.4f"]
        if place.is_posed:
            world = surface.to_world(place.matrix)
            points = np.empty(len(world), POINT)
            points["position"], points["confidence"] = world, surface.confidence
            points["direction"] = beam_directions(surface, place.matrix)
            points["frame"] = self.totals.rows
            self._cloud.write(points.tobytes())
            values = np.column_stack([values, world])
        if place.is_tracked:
            formats += ["%.3f" if place.is_posed else ""] * len(WORLD_COLUMNS)
        # One call formats the frame's rows. csv and np.savetxt, which go row by row, are slower.
        row = ",".join([text_cell(source).replace("%", "%%"), str(frame), *formats]) + "\n"
        self._points.write(row * len(values) % tuple(values.ravel().tolist()))
