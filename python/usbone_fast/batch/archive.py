"""A whole run: from the inputs, through saved parts, to results in an output folder."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event
from typing import NamedTuple

from .._arguments import as_threads
from .._output import OutputFolder
from .._parallel import ordered_map
from .._progress import progress_bar
from ..io.clouds import Cloud
from . import results
from .part import Options, run_part
from .saved import Part, SavedWork
from .sources import find_sources, pictures_in_place
from .totals import Totals, listed


class Job(NamedTuple):
    """What to segment, how, and where."""

    inputs: tuple[Path, ...]
    poses: Path | None
    options: Options
    threads: int | None = None
    scheduler: str | None = None
    progress: bool = False


class Results(NamedTuple):
    totals: Totals
    cloud: Cloud | None  #: None without a valid pose. It can be read until it is published.


def _run_here(
    parts: list[Part], options: Options, threads: int, advance: Callable[[float], None]
) -> Generator[Part, None, None]:
    """Yield each part when it is done."""
    stopped = Event()
    at_once = min(threads, max(len(parts), 1))
    each = -(-threads // at_once)  # Threads that the parts leave idle go to the frames within them.

    def tick(share: float) -> None:
        if stopped.is_set():
            raise KeyboardInterrupt
        advance(share)

    def run(part: Part) -> Part:
        run_part(part.folder, part.sources, options, threads=each, tick=tick)
        return part

    return ordered_map(run, parts, at_once, on_stop=stopped.set)


def _check_one_space(totals: Totals) -> None:
    if len(totals.spaces) > 1:
        each = "; ".join(f"{space} for {listed(names)}" for space, names in totals.spaces.items())
        raise ValueError(
            f"the poses are in different coordinate frames, which one cloud cannot hold: {each}. "
            "Choose one that all have, as with --reference Tracker, or segment them separately"
        )


def _run(job: Job, work: SavedWork) -> Totals:
    pending = work.start()
    count = sum(len(part.sources) for part in pending)
    with progress_bar("Segmenting", count, job.progress) as advance:
        if job.scheduler is None:
            finished = _run_here(pending, job.options, as_threads(job.threads), advance)
        else:
            from .cluster import run_on_cluster

            finished = run_on_cluster(pending, job.options, job.scheduler, advance)
        so_far = Totals()
        with closing(finished):
            for part in finished:
                so_far.add(part.totals())
                _check_one_space(so_far)  # The rest of a run that must fail is not worth the wait.
    totals = Totals()
    if resumed := len(work.parts) - len(pending):
        totals.note(f"Resumed: {resumed} of {len(work.parts)} parts were done.")
    for part in work.parts:
        totals.add(part.totals())
    _check_one_space(totals)
    return totals


@contextmanager
def segmented(job: Job, output: OutputFolder) -> Iterator[Results]:
    """Segment, and stage the tables, pictures and cloud if any frame could be segmented.

    The block adds its own files and publishes. Saved work is dropped only if it does.
    """
    sources = find_sources(job.inputs, output.path, job.poses)
    output.check(results.TABLES + results.CLOUDS * bool(job.poses or job.options.config))
    for kind in job.options.pictures:
        output.check(pictures_in_place(sources, output.path, kind))
    work, totals = SavedWork(output.path, sources, job.options), Totals()
    try:
        totals = _run(job, work)
        cloud = results.assemble(work.parts, totals, output.stage) if totals.frames else None
        yield Results(totals, cloud)
    finally:
        work.tidy(replaced=totals.paths if output.is_published else ())
    if output.is_published and work.path.exists():
        totals.note(
            f"An unfinished run of other inputs is saved in {work.path}. "
            "Repeat its command with --force to finish it, or delete that folder."
        )
