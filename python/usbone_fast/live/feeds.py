"""Where live frames come from: an OpenIGTLink server, or a recording played in a loop."""

import socket
import time
from collections.abc import Callable
from functools import partial
from threading import Event
from typing import NamedTuple, TypeAlias

from .._arguments import Frame, Pair
from ..geometry import Geometry
from ..io import Recording
from ..io.levels import range_note, widened
from ..io.placement import Choices, Placement
from ..io.stream import StreamResolver
from . import igtl
from .mailbox import Mailbox

Log: TypeAlias = Callable[[str], None]

_RETRY_SECONDS = 0.5
_SILENCE_SECONDS = 5
_MAX_NAMES = 64  # Of the devices that are listed when the wanted image does not come.


class LiveFrame(NamedTuple):
    pixels: Frame
    stamp: int
    #: Asked only if the frame is not dropped. It may wait for the transforms that follow an image.
    place: Callable[[], Placement]
    axes: int = igtl.RAS
    geometry: Geometry | None = None
    value_range: Pair | None = None
    connection: int = 0  #: It changes whenever the source may have restarted.


class Gap:
    """In place of a frame: the source was lost, or its image could not be read."""


Frames: TypeAlias = Mailbox[LiveFrame | Gap]


class LinkFeed:
    """Reads a server's IMAGE and TRANSFORM messages, and reconnects for ever."""

    def __init__(
        self,
        host: str,
        port: int,
        *,
        image: str | None,
        choices: Choices,
        log: Log,
        value_range: Pair | None = None,
    ) -> None:
        self._address, self._wanted, self._choices, self._log = (host, port), image, choices, log
        self._connections = 0
        self._given_range = value_range
        self._seen_range: Pair | None = None  # On this connection.

    def _range_for(self, pixels: Frame) -> Pair | None:
        if self._given_range:
            return self._given_range
        earlier, self._seen_range = self._seen_range, widened(self._seen_range, pixels)
        if self._seen_range and self._seen_range != earlier:
            self._log(range_note(self._seen_range, "the stream's brightest pixels"))
        return self._seen_range

    def _hand_over(self, message: igtl.Message, resolver: StreamResolver, frames: Frames) -> None:
        try:
            pixels, matrix, axes = igtl.read_image(message.content)
        except ValueError:
            frames.put_ending(Gap())
            raise
        image = resolver.add_image(message.device, pixels, matrix, message.stamp, message.metadata)
        frame = LiveFrame(
            pixels,
            message.stamp,
            place=partial(resolver.place, image),
            axes=axes,
            value_range=self._range_for(pixels),
            connection=self._connections,
        )
        frames.put(frame)

    def _listen(self, connection: socket.socket, frames: Frames, stop: Event) -> None:
        connection.sendall(igtl.greeting())
        resolver = StreamResolver(self._choices)  # The source may have a new configuration.
        self._seen_range = None
        wanted, last_image = self._wanted, time.monotonic()
        seen: set[str] = set()
        while not stop.is_set():
            try:
                message = igtl.receive(connection)
                if message.kind == "TRANSFORM":
                    matrix = igtl.read_transform(message.content)
                    resolver.add_transform(message.device, matrix, message.stamp, message.metadata)
                elif message.kind == "IMAGE":
                    wanted = wanted or message.device
                    if igtl.is_same_name(message.device, wanted):
                        last_image = time.monotonic()
                        self._hand_over(message, resolver, frames)
                if len(seen) < _MAX_NAMES:
                    seen.add(f"{message.kind} {message.device}")
            except ValueError as error:
                self._log(f"skipped a message: {error}")
            if time.monotonic() - last_image > _SILENCE_SECONDS:
                self._log(
                    f"no image {wanted or ''} arrives; "
                    f"the server has sent: {', '.join(sorted(seen))}"
                )
                last_image = time.monotonic()

    def run(self, frames: Frames, stop: Event) -> None:
        address = "{}:{}".format(*self._address)
        while not stop.is_set():
            try:
                with socket.create_connection(self._address, _SILENCE_SECONDS) as connection:
                    self._log(f"connected to {address}")
                    self._connections += 1
                    self._listen(connection, frames, stop)
            except OSError as error:
                frames.put_ending(Gap())
                self._log(f"no stream from {address} ({error.strerror or error}); trying again")
            stop.wait(_RETRY_SECONDS)


class ReplayFeed:
    """Plays a recording at its own rate, again and again."""

    def __init__(self, recording: Recording) -> None:
        if recording.no_scale:
            raise ValueError(f"the recording carries no scale: {recording.no_scale}")
        self._recording = recording

    def run(self, frames: Frames, stop: Event) -> None:
        recording, due = self._recording, time.monotonic()
        period = 1 / recording.rate
        while True:
            for index, pixels in enumerate(recording.frames):
                due = max(due + period, time.monotonic())
                if stop.wait(due - time.monotonic()):
                    return
                if recording.valid is not None and not recording.valid[index]:
                    frames.put_ending(Gap())
                    continue
                frame = LiveFrame(
                    pixels,
                    stamp=igtl.stamp_now(),
                    place=partial(recording.placement, index),
                    geometry=recording.geometry,
                    value_range=recording.value_range,
                )
                frames.put(frame)
