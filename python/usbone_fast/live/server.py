"""The loop of `usbone serve`: newest frame in, surface out."""

import math
import time
from dataclasses import dataclass
from threading import Event, Thread

from ..registration import Registrar
from ..segmenter import Segmenter
from .clients import Clients
from .display import Display
from .feeds import Frames, LinkFeed, LiveFrame, Log, ReplayFeed
from .mailbox import Mailbox
from .scan import Scan

_STATUS_SECONDS = 10
_POLL_SECONDS = 0.1
_MAX_REMEMBERED = 100  # Messages, by `quietly`.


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
        if time.monotonic() - told.get(message, -math.inf) > _STATUS_SECONDS:
            if len(told) > _MAX_REMEMBERED:
                told.clear()
            told[message] = time.monotonic()
            log(message)

    return tell


class Server:
    def __init__(
        self,
        feed: LinkFeed | ReplayFeed,
        segmenter: Segmenter,
        clients: Clients,
        *,
        log: Log,
        min_confidence: float = 0,
        registrar: Registrar | None = None,
    ) -> None:
        self._feed, self._segmenter, self._clients, self._log = feed, segmenter, clients, log
        self._min_confidence = min_confidence
        self._display = Display(clients, with_image=isinstance(feed, ReplayFeed))
        self._scan = Scan(clients, registrar, log)
        self._told_space: str | None = None
        self.counts = Counts()

    def _process(self, frame: LiveFrame) -> None:
        place = frame.place()
        try:
            if place.spacing is None:
                raise ValueError(place.reason)
            surface = self._segmenter(
                frame.pixels, place.spacing, geometry=frame.geometry, value_range=frame.value_range
            ).confident(self._min_confidence)
        except ValueError as error:
            self._display.clear(frame.stamp)
            self._log(f"skipped a frame: {error}")
            return
        self.counts.segmented += 1
        self.counts.unposed += not place.is_posed
        self._display.show(frame, surface, place)
        if place.is_posed:
            self._scan.add(surface, place, frame.connection)
        if place.reason:
            self._log(f"a frame has no pose: {place.reason}")
        elif place.space != self._told_space:
            self._told_space = place.space
            where = f"the coordinate frame {place.space}" if place.is_tracked else "their own plane"
            self._log(f"the frames are placed in {where}, with the scale of {place.spacing_source}")

    def run(self, stop: Event) -> None:
        """Until `stop` is set. A fault in the feed, such as a damaged recording, is raised."""
        frames: Frames = Mailbox()
        faults: list[Exception] = []

        def run_feed() -> None:
            try:
                self._feed.run(frames, stop)
            except Exception as error:
                faults.append(error)
                stop.set()

        Thread(target=run_feed, daemon=True).start()
        self._scan.start(stop)
        reported = time.monotonic()
        try:
            while not stop.is_set():
                item = frames.take(_POLL_SECONDS)
                self.counts.dropped = frames.dropped
                if isinstance(item, LiveFrame):
                    self._process(item)
                elif item is None:
                    self._display.clear_if_stale()
                else:
                    self._display.clear()
                if time.monotonic() - reported > _STATUS_SECONDS and self.counts.segmented:
                    self._log(f"{self.counts}; {len(self._clients)} clients")
                    reported = time.monotonic()
        finally:
            self._display.clear()
            self._clients.close()
        if faults:
            raise faults[0]
