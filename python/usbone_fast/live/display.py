"""What the clients show of the current frame."""

import time

import numpy as np

from .. import _core, drawing
from .._arguments import as_frame
from ..io.placement import Placement
from ..surface import Surface
from . import igtl
from .clients import Clients
from .feeds import LiveFrame

_STALE_SECONDS = 2
_MARKUP_STEP = 5  # Slicer redraws each point of a POINT message by itself, so they are thinned.


class Display:
    """Sends each frame's results, and takes them off the screen when they no longer hold."""

    def __init__(self, clients: Clients, *, with_image: bool) -> None:
        self._clients, self._with_image = clients, with_image
        self._shown_at: float | None = None
        self._axes, self._space = igtl.RAS, ""

    def _send(
        self, stamp: int, *, lines: bytes, points: bytes, mask: bytes, image: bytes = b""
    ) -> None:
        messages = [
            ("POLYDATA", "BoneSurface", lines),
            ("POINT", "BonePoints", points),
            ("STRING", "BoneSpace", igtl.string_body(self._space)),
            ("IMAGE", "BoneMask", mask),
            ("IMAGE", "Image", image),
        ]
        packed = (igtl.pack(kind, device, stamp, body) for kind, device, body in messages if body)
        self._clients.send("frame", b"".join(packed))

    def _send_nothing(self, stamp: int) -> None:
        nowhere = np.empty((0, 3))
        self._send(
            stamp,
            lines=igtl.polylines_body(nowhere, lengths=[], confidence=np.empty(0)),
            points=igtl.point_body(nowhere),
            mask=igtl.image_body(np.zeros((1, 1), np.uint8), np.eye(4), self._axes),
        )
        self._shown_at = None

    def show(self, frame: LiveFrame, surface: Surface, place: Placement) -> None:
        self._axes, self._space = frame.axes, place.space
        if np.isnan(place.matrix[0, 0]):
            self._send_nothing(frame.stamp)
            return
        world, image = surface.to_world(place.matrix), b""
        if self._with_image:
            grey = _core.to_grey(as_frame(frame.pixels), frame.value_range)
            image = igtl.image_body(grey, place.matrix, frame.axes)
        lengths = [len(segment) for segment in surface.segments]
        self._send(
            frame.stamp,
            lines=igtl.polylines_body(world, lengths, surface.confidence),
            points=igtl.point_body(world[::_MARKUP_STEP]),
            mask=igtl.image_body(drawing.mask(surface), place.matrix, frame.axes),
            image=image,
        )
        self._shown_at = time.monotonic()

    def clear(self, stamp: int | None = None) -> None:
        if self._shown_at is not None:
            self._send_nothing(igtl.stamp_now() if stamp is None else stamp)

    def clear_if_stale(self) -> None:
        """A source may stop its images and keep the connection alive."""
        if self._shown_at is not None and time.monotonic() - self._shown_at > _STALE_SECONDS:
            self.clear()
