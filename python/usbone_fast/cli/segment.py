"""`usbone segment`."""

from pathlib import Path
from typing import TYPE_CHECKING

from click import FloatRange, command, option

from .._extras import require
from .._output import OutputFolder
from .common import PATH, refuse_nan, say, with_force
from .inputs import exit_on_faults, report, with_job

if TYPE_CHECKING:
    from ..batch import Job, Results

_MARKUPS, _VOLUME = "points.mrk.json", "bone.seg.nrrd"


def _write_for_slicer(
    results: "Results", folder: Path, *, markups: bool, voxel_mm: float | None
) -> None:
    totals, cloud = results
    if cloud is None:
        if markups or voxel_mm:
            totals.note("There are no poses, so nothing was written in 3D.")
        return
    if markups and (kept := cloud.write_markups(folder / _MARKUPS)) < cloud.count:
        totals.note(
            f"{_MARKUPS} holds {kept} of the {cloud.count} points, evenly spread, "
            "since Slicer slows down with each. cloud.vtk has them all."
        )
    if voxel_mm:
        from ..batch import volume

        if len((mesh := cloud.sweep().mesh()).faces):
            volume.write_surface(folder / _VOLUME, mesh, voxel_mm, cloud.space)
        else:
            volume.write_points(folder / _VOLUME, cloud, voxel_mm)
            totals.note(
                f"The frames span no surface, so {_VOLUME} holds only their points. "
                "Sweep across the image's plane, with frames a millimetre or two apart."
            )


@command(short_help="Find the bone in recordings.")
@option("--output", "-o", required=True, type=PATH, metavar="DIR", help="Where results go.")
@with_job
@option("--overlays/--no-overlays", default=True, help="Draw the points on each frame or clip.")
@option("--features", is_flag=True, help="Draw the six features and the probability map.")
@option("--masks", is_flag=True, help="Write a mask of each frame's surface.")
@option("--markups", is_flag=True, help="Write the 3D points as Slicer markups.")
@option(
    "--volume",
    type=FloatRange(0.01, 100),
    callback=refuse_nan,
    metavar="MM",
    help="Write the 3D surface as a Slicer segmentation with such voxels.",
)
@with_force
def segment(
    *,
    job: "Job",
    output: Path,
    overlays: bool,
    features: bool,
    masks: bool,
    markups: bool,
    volume: float | None,
    force: bool,
) -> None:
    """Find the bone in INPUTS: images, videos, DICOM, PLUS or .npy files, or folders.

    An interrupted run resumes when the command is repeated.
    """
    from ..batch import segmented
    from ..batch.results import CLOUD_VTK, POINTS

    if volume:
        require("nrrd", extra="files", purpose="--volume")
    wanted = {"overlays": overlays, "features": features, "masks": masks}
    pictures = tuple(kind for kind, chosen in wanted.items() if chosen)
    job = job._replace(options=job.options._replace(pictures=pictures))
    names = [name for name, chosen in ((_MARKUPS, markups), (_VOLUME, volume)) if chosen]
    with (
        OutputFolder(output, "segment", force=force, names=names) as folder,
        segmented(job, folder) as results,
    ):
        if results.totals.frames:
            _write_for_slicer(results, folder.stage, markups=markups, voxel_mm=volume)
            folder.publish(last=POINTS)
    totals = results.totals
    report(totals)
    say(f"Found bone in {totals.with_bone} of {totals.frames} frames. Results are in {output}.")
    if results.cloud:
        say(f"To see the points in 3D Slicer, open {output / CLOUD_VTK}.")
    exit_on_faults(totals)
