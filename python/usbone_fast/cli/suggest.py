"""`usbone suggest`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from click import IntRange, command, option

from .._output import OutputFolder
from ..segmenter import Segmenter
from .common import PATH, complain, say, with_force
from .inputs import exit_on_faults, report, with_job

if TYPE_CHECKING:
    from ..batch import Job


@command(short_help="Pick frames to label, with the model's surface to correct.")
@option("--output", "-o", required=True, type=PATH, metavar="DIR", help="Where the frames go.")
@option("--count", "-n", type=IntRange(1), default=10, help="How many frames to pick.")
@with_job
@with_force
def suggest(*, job: "Job", output: Path, count: int, force: bool) -> None:
    """Pick frames of INPUTS to label: images, videos, DICOM, PLUS or .npy files, or folders.

    Correct them in labelme. The folder is then a dataset for train and evaluate.
    """
    from ..batch.sources import find_sources
    from ..datasets.paths import plural
    from ..suggestions import check_no_labels, choose, survey, write_frames

    segmenter = Segmenter(job.options.model, threads=1, device=job.options.device)
    check_no_labels(output)
    with OutputFolder(output, "suggest", force=force) as folder:
        sources = find_sources(job.inputs, output, job.poses)
        places, candidates, totals = survey(sources, job, segmenter.model.fingerprints, count)
        report(totals)
        if not candidates:
            raise ValueError("every frame is blank, or one that the model was trained on")
        chosen = [places[index] for index in choose(candidates, count)]
        write_frames(chosen, folder.stage, job.options, segmenter)
        check_no_labels(output)  # Someone may have started while the clips were read.
        folder.publish()
    if len(chosen) < count:
        complain("The other frames are blank, repeated, or known to the model.", "note")
    say(f"Wrote {plural(len(chosen), 'frame')} to {output}. To correct them, run:")
    say(f"  labelme {shlex.quote(str(output))}")
    say("A frame counts once you change its lines, or tick its flag 'checked'.")
    exit_on_faults(totals)


# A few frames of each clip are no work for a cluster.
suggest.params = [parameter for parameter in suggest.params if parameter.name != "scheduler"]
