"""Where live frames come from: an OpenIGTLink server, or a recording played in a loop."""

import socket
import time
from collections import deque
from collections.abc import Callable
from threading import Condition, Event
from typing import NamedTuple, TypeAlias

import numpy as np

from .._arguments import Frame, Pair
from ..geometry import Geometry
from ..io import Recording
from ..io.recording import spacing_of
from ..io.transforms import (
    Config,
    Matrices,
    Transforms,
    chain,
    default_reference,
    names,
    route,
    split_name,
    usable,
)
from . import igtl
from .mailbox import Mailbox

Log: TypeAlias = Callable[[str], None]

_RETRY_SECONDS = 0.5
_SILENCE_SECONDS = 5
_TRANSFORM_WAIT_SECONDS = 0.01
_MAX_LINKS = 64
_INVALID = np.full((4, 4), np.nan)


class LiveFrame(NamedTuple):
    pixels: Frame
    stamp: int
    spacing: Pair
    #: Gives the image-to-world matrix, NaN if it is invalid. It is asked after segmenting, by
    #: which time the transforms that follow an image have arrived.
    pose: Callable[[], Matrices]
    geometry: Geometry | None = None
    value_range: Pair | None = None


def _in_image_plane(spacing: Pair) -> Matrices:
    return np.diag([spacing[1], spacing[0], 1, 1])


def _all_ok(metadata: dict[str, str]) -> bool:
    return all(value.upper() == "OK" for key, value in metadata.items() if key.endswith("Status"))


class LinkFeed:
    """Reads a server's IMAGE and TRANSFORM messages, and reconnects for ever."""

    def __init__(
        self,
        host: str,
        port: int,
        *,
        image: str | None,
        spacing: Pair | None,
        config: Config | None,
        reference: str | None,
        log: Log,
    ) -> None:
        self._address, self._wanted, self._spacing, self._log = (host, port), image, spacing, log
        self._fixed = config.transforms if config else {}
        self._reference = reference
        self._spacing_seen: Pair | None = None
        self._history: dict[tuple[str, str], deque[tuple[int, Matrices]]] = {}
        self._arrived = Condition()

    def _current(self, link: tuple[str, str], stamp: int) -> Matrices:
        """PlusServer withholds an invalid transform, so one from another moment is no pose."""
        with self._arrived:
            self._arrived.wait_for(
                lambda: self._history[link][-1][0] >= stamp, _TRANSFORM_WAIT_SECONDS
            )
            return next((matrix for at, matrix in self._history[link] if at == stamp), _INVALID)

    def _chained_pose(self, stamp: int, spacing: Pair) -> Matrices:
        """For an image without a pose of its own: the configuration's chain."""
        if not self._fixed:
            return _in_image_plane(spacing)
        transforms: Transforms = self._fixed | dict.fromkeys(tuple(self._history), _INVALID)
        target = self._reference or default_reference(transforms)
        if (links := route(transforms, "Image", target)) is None:
            self._log(
                f"no chain of transforms leads from Image to {target}; "
                f"there are {names(transforms)}"
            )
            return _INVALID
        current = {link: self._current(link, stamp) for link in links if link in self._history}
        return chain(transforms | current, "Image", links)

    def _own_pose(self, message: igtl.Message, matrix: Matrices) -> Matrices:
        """An image comes with a matrix even when the tracker has lost the probe."""
        if any(key.endswith("TransformStatus") for key in message.metadata):
            return matrix
        links = [link for link in tuple(self._history) if link[0] == "Probe"]
        lost = any(np.isnan(self._current(link, message.stamp)[0, 0]) for link in links)
        return _INVALID if lost else matrix

    def _frame(self, message: igtl.Message) -> LiveFrame:
        pixels, matrix = igtl.read_image(message.content)
        matrix = usable(matrix)
        implied = spacing_of(matrix[None])
        # A scale of exactly 1 is what a sender puts when it has no calibration.
        calibrated = implied is not None and any(abs(step - 1) > 1e-4 for step in implied)
        if calibrated:
            self._spacing_seen = implied
        calibration = self._fixed.get(("Image", "Probe"), _INVALID)
        spacing = self._spacing or self._spacing_seen or spacing_of(calibration[None])
        if spacing is None:
            raise ValueError(
                f"the image {message.device!r} carries no scale: give --spacing or --config"
            )

        def pose() -> Matrices:
            if not _all_ok(message.metadata) or (self._spacing_seen and not calibrated):
                return _INVALID
            return (
                self._own_pose(message, matrix)
                if calibrated
                else self._chained_pose(message.stamp, spacing)
            )

        return LiveFrame(pixels, message.stamp, spacing, pose)

    def _note_transform(self, message: igtl.Message) -> None:
        matrix, link = usable(igtl.read_transform(message.content)), split_name(message.device)
        if link is None or (link not in self._history and len(self._history) >= _MAX_LINKS):
            return
        # Told to send invalid transforms, PlusServer sends the identity.
        valid = _all_ok(message.metadata) and not (
            link[0] == "Probe" and np.array_equal(matrix, np.eye(4))
        )
        with self._arrived:
            self._history.setdefault(link, deque(maxlen=16)).append(
                (message.stamp, matrix if valid else _INVALID)
            )
            self._arrived.notify()

    def _listen(self, connection: socket.socket, frames: Mailbox[LiveFrame], stop: Event) -> None:
        connection.sendall(igtl.greeting())
        wanted, last_image = self._wanted, time.monotonic()
        seen: set[str] = set()
        while not stop.is_set():
            try:
                message = igtl.receive(connection)
                if message.kind == "TRANSFORM":
                    self._note_transform(message)
                elif message.kind == "IMAGE" and message.device == (
                    wanted := wanted or message.device
                ):
                    last_image = time.monotonic()
                    frames.put(self._frame(message))
                if len(seen) < _MAX_LINKS:
                    seen.add(f"{message.kind} {message.device}")
            except ValueError as error:
                self._log(f"skipped a message: {error}")
            if time.monotonic() - last_image > _SILENCE_SECONDS:
                self._log(
                    f"no image {wanted or ''} arrives; "
                    f"the server has sent: {', '.join(sorted(seen))}"
                )
                last_image = time.monotonic()

    def run(self, frames: Mailbox[LiveFrame], stop: Event) -> None:
        place = "{}:{}".format(*self._address)
        while not stop.is_set():
            try:
                with socket.create_connection(self._address, _SILENCE_SECONDS) as connection:
                    self._log(f"connected to {place}")
                    self._listen(connection, frames, stop)
            except OSError as error:
                self._log(f"no stream from {place} ({error.strerror or error}); trying again")
            stop.wait(_RETRY_SECONDS)


class ReplayFeed:
    """Plays a recording at its own rate, again and again."""

    def __init__(self, recording: Recording) -> None:
        if recording.spacing is None:
            raise ValueError("the recording carries no scale: give --spacing or --config")
        self._recording, self._spacing = recording, recording.spacing

    def run(self, frames: Mailbox[LiveFrame], stop: Event) -> None:
        recording, due = self._recording, time.monotonic()
        period = 1 / recording.rate
        while True:
            for index, pixels in enumerate(recording.frames):
                due = max(due + period, time.monotonic())
                if stop.wait(due - time.monotonic()):
                    return
                if recording.valid is None or recording.valid[index]:
                    pose = (
                        _in_image_plane(self._spacing)
                        if recording.poses is None
                        else recording.poses[index]
                    )
                    stamp = int(time.time() * 2**32)
                    frames.put(
                        LiveFrame(
                            pixels,
                            stamp,
                            self._spacing,
                            pose.copy,
                            recording.geometry,
                            recording.value_range,
                        )
                    )
