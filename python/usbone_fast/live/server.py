"""The loop of `usbone serve`: newest frame in, surface out."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Thread

import numpy as np

from .. import _core, drawing
from .._arguments import as_frame
from ..segmenter import Segmenter
from ..surface import Surface
from . import igtl
from .clients import Clients
from .feeds import LinkFeed, LiveFrame, Log, ReplayFeed
from .mailbox import Mailbox

_STATUS_SECONDS = 10
_MARKUP_STEP = 5  # Slicer redraws each point of a POINT message by itself, so they are thinned.


@dataclass
class Counts:
    segmented: int = 0
    dropped: int = 0
    unposed: int = 0

    def __str__(self) -> str:
        return (
            f"{self.segmented} frames segmented, {self.dropped} dropped, "
            f"{self.unposed} without a valid pose"
        )


def quietly(log: Log) -> Log:
    """A fault that comes with every frame is told once in a while."""
    told: dict[str, float] = {}

    def tell(message: str) -> None:
        if time.monotonic() - told.get(message, -np.inf) > _STATUS_SECONDS:
            if len(told) > 100:
                told.clear()
            told[message] = time.monotonic()
            log(message)

    return tell


def _messages(frame: LiveFrame, surface: Surface, pose: np.ndarray, with_image: bool) -> bytes:
    """Without a pose the surface is sent empty, so that the last one does not linger in place."""
    placed = not np.isnan(pose[0, 0])
    points = surface.to_world(pose) if placed else np.empty((0, 3))
    bodies = [
        ("POLYDATA", "BoneSurface", igtl.polydata_body(points)),
        ("POINT", "BonePoints", igtl.point_body(points[::_MARKUP_STEP])),
    ]
    mask = drawing.mask(surface) if placed else np.zeros((1, 1), np.uint8)
    bodies.append(("IMAGE", "BoneMask", igtl.image_body(mask, pose if placed else np.eye(4))))
    if with_image and placed:
        pixels = _core.to_grey(as_frame(frame.pixels), frame.value_range)
        bodies.append(("IMAGE", "Image", igtl.image_body(pixels, pose)))
    return b"".join(igtl.pack(kind, device, frame.stamp, body) for kind, device, body in bodies)


def serve(
    feed: LinkFeed | ReplayFeed,
    segmenter: Segmenter,
    clients: Clients,
    stop: Event,
    log: Callable[[str], None],
    counts: Counts,
) -> None:
    """Run until `stop` is set. A fault in the feed, such as a damaged recording, is raised."""
    frames: Mailbox[LiveFrame] = Mailbox()
    faults: list[Exception] = []

    def run_feed() -> None:
        try:
            feed.run(frames, stop)
        except Exception as error:
            faults.append(error)
            stop.set()

    Thread(target=run_feed, daemon=True).start()
    reported = time.monotonic()
    while not stop.is_set():
        if (frame := frames.take(0.1)) is not None:
            try:
                surface = segmenter(
                    frame.pixels,
                    frame.spacing,
                    geometry=frame.geometry,
                    value_range=frame.value_range,
                )
            except ValueError as error:
                log(f"skipped a frame: {error}")
                continue
            pose = frame.pose()
            if len(clients):
                clients.send(_messages(frame, surface, pose, isinstance(feed, ReplayFeed)))
            counts.segmented += 1
            counts.unposed += bool(np.isnan(pose[0, 0]))
            counts.dropped = frames.dropped
        if time.monotonic() - reported > _STATUS_SECONDS and counts.segmented:
            log(f"{counts}; {len(clients)} clients")
            reported = time.monotonic()
    if faults:
        raise faults[0]
