"""Video, by PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from .._arguments import Frame
from .recording import Frames, Recording, check_sides

# Only containers: a playlist under a video's name could make FFmpeg open other files or URLs.
_OPTIONS = {"format_whitelist": "asf,avi,matroska,mov,mpeg,mpegts,mpegvideo"}


@contextmanager
def _video(path: Path) -> Iterator[tuple[Any, Any]]:
    with path.open("rb") as file, av.open(file, "r", container_options=_OPTIONS) as container:
        if not container.streams.video:
            raise ValueError("it has no video")
        yield container, container.streams.video[0]


def read_video(path: Path) -> Recording:
    with _video(path) as (container, stream):
        check_sides(stream.height, stream.width)
        packets = [(p.pts, p.is_discard) for p in container.demux(stream) if p.size]
        ticks = [pts for pts, discard in packets if not discard]
        seconds = None if None in ticks else np.sort(ticks) * float(stream.time_base)
        promised = stream.frames
    if not ticks:
        raise ValueError("it has no frames")

    def decode(start: int) -> Iterator[Frame]:
        with _video(path) as (container, stream):
            for frame in islice(container.decode(stream), start, None):
                yield frame.to_ndarray(format="gray")

    recording = Recording(Frames(path, len(ticks), decode), timestamps=seconds)
    if len(packets) < promised:
        recording.notes.append(
            f"It holds {len(packets)} of the {promised} frames that it lists, and may be truncated."
        )
    return recording


class VideoWriter:
    """An MPEG-4 file of pictures of one size."""

    def __init__(self, path: Path, rate: float) -> None:
        self._file = path.open("wb")
        self._container = av.open(self._file, "w", format="mp4")
        self._stream: Any = self._container.add_stream(
            "mpeg4", rate=Fraction(rate).limit_denominator(100)
        )
        self._stream.codec_context.qmin, self._stream.codec_context.qmax = 2, 4
        self._started = False

    def add(self, picture: Image.Image) -> None:
        if not self._started:  # The codec needs even sizes.
            self._stream.width, self._stream.height = (side + side % 2 for side in picture.size)
            self._started = True
        pixels = np.asarray(
            picture.crop((0, 0, self._stream.width, self._stream.height)).convert("RGB")
        )
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))

    def close(self) -> None:
        with self._file, self._container:
            if self._started:
                self._container.mux(self._stream.encode())
