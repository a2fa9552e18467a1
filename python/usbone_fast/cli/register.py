"""`usbone register`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from click import command, option

from .._output import OutputFolder
from ..registration import Registrar, Registration
from .common import PATH, say, with_ct_label, with_force
from .inputs import exit_on_faults, report, with_job

if TYPE_CHECKING:
    from ..batch import Job

_UNTRUSTED_STATUS = 3


def say_verdict(fit: Registration) -> None:
    if fit.trusted:
        say(f"Trusted: the error is within {fit.mean_error_mm:.1f} mm over the bone (a 95% bound).")
    else:
        say(f"NOT TRUSTED: {fit.reason}.")


@command(short_help="Register a tracked sweep to a CT.")
@option("--ct", required=True, type=PATH, metavar="FILE", help="The bone: a mesh or a label map.")
@with_ct_label
@option("--output", "-o", required=True, type=PATH, metavar="DIR", help="Where results go.")
@with_job
@with_force
def register(*, job: "Job", ct: Path, label: str | None, output: Path, force: bool) -> None:
    """Register the bone in INPUTS to a CT: tracked recordings, or a folder of segment's results.

    The CT is an STL, PLY or OBJ mesh, or a NIfTI or NRRD label map. The exit status is 3 if the
    fit is not to be trusted.
    """
    from ..batch import holds_results, read_cloud, segmented
    from ..batch.registered import NAMES, PAGE, SUMMARY, write_registration
    from ..io.meshes import read_mesh

    registrar = Registrar(read_mesh(ct, label), job.threads)
    with ExitStack() as stack:
        folder = stack.enter_context(OutputFolder(output, "register", force=force, names=NAMES))
        if len(job.inputs) == 1 and holds_results(job.inputs[0]):
            totals, cloud = None, read_cloud(job.inputs[0])
        else:
            totals, found = stack.enter_context(segmented(job, folder))
            report(totals)
            if found is None:
                raise ValueError("no frame has a pose; give them with --config or --poses")
            cloud = found
        sweep = cloud.sweep(job.options.min_confidence)
        fit = registrar(sweep)
        write_registration(folder.stage, fit, sweep, ct_name=ct.name, sweep_space=cloud.space)
        folder.publish(last=SUMMARY)
    say_verdict(fit)
    say(f"To look at the fit, open {output / PAGE}.")
    if not fit.trusted:
        sys.exit(_UNTRUSTED_STATUS)
    if totals:
        exit_on_faults(totals)
