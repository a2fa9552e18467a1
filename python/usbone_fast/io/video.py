"""Video, by PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from PIL import Image

from .._arguments import Frame
from .placement import Stated
from .recording import Frames, Recording, check_sides

# Only containers: a playlist under a video's name could make FFmpeg open other files or URLs.
_OPTIONS = {"format_whitelist": "asf,avi,flv,matroska,mov,mpeg,mpegts,mpegvideo,ogg"}
_SLACK_FRAMES = 1.5  # By which a whole file may end before its stated duration.


@contextmanager
def _video(path: Path) -> Iterator[tuple[Any, Any]]:
    with path.open("rb") as file, av.open(file, "r", container_options=_OPTIONS) as container:
        if not container.streams.video:
            raise ValueError("it has no video")
        yield container, container.streams.video[0]


class _Turn(NamedTuple):
    """From a stored frame to the one that a player shows."""

    transposed: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, frame: Any) -> "_Turn":
        matrix = frame.side_data.get("DISPLAYMATRIX") if frame else None
        if matrix is None:
            return cls()
        # A pixel at (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d, *_ = np.sign(np.frombuffer(matrix, np.int32)).tolist()
        if a and b:
            raise ValueError("its rotation is not a multiple of 90 degrees")
        return cls(transposed=bool(b), down=b or d or 1, across=c or a or 1)

    def __call__(self, pixels: Frame) -> Frame:
        return (pixels.T if self.transposed else pixels)[:: self.down, :: self.across]


def _shortfall(container: Any, stream: Any, held: int, end_seconds: float) -> str | None:
    """What is missing from a file that was cut short. Matroska lists only its duration."""
    if held < stream.frames:
        return f"{held} of the {stream.frames} frames"
    duration = (container.duration or 0) / av.time_base
    slack = _SLACK_FRAMES * end_seconds / held
    if "matroska" in container.format.name and end_seconds + slack < duration:
        return f"{end_seconds:.3g} of the {duration:.3g} seconds"
    return None


def _packets(container: Any, *streams: Any) -> Iterator[Any]:
    """A captured transport stream starts with pictures that cannot be decoded."""
    video, is_started = container.streams.video[0], container.format.name != "mpegts"
    for packet in container.demux(*streams):
        is_started = is_started or (packet.stream is video and packet.is_keyframe)
        if is_started:
            yield packet


def read_video(path: Path) -> tuple[Recording, Stated]:
    with _video(path) as (container, stream):
        check_sides(stream.codec_context.height, stream.codec_context.width)
        ticks, held, end_seconds, first = [], 0, 0.0, None
        for packet in _packets(container):
            if packet.size and packet.pts is not None:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                end_seconds = max(end_seconds, end)
            if packet.stream is stream:
                first = first or next(iter(packet.decode()), None)
                held += bool(packet.size)
                if packet.size and not packet.is_discard:
                    ticks.append(packet.pts)
        if not ticks:
            raise ValueError("it has no frames")
        seconds = None if None in ticks else np.sort(ticks) * float(stream.time_base)
        shortfall, turn = _shortfall(container, stream, held, end_seconds), _Turn.of(first)
        width_to_height = float(stream.sample_aspect_ratio or 1)
        # Other formats fill their range, but a 16-bit one may hold fewer bits.
        is_deep = bool(first and first.format.name.startswith("gray16"))

    def decode(start: int) -> Iterator[Frame]:
        with _video(path) as (container, stream):
            decoded = (frame for packet in _packets(container, stream) for frame in packet.decode())
            for frame in islice(decoded, start, None):
                yield turn(frame.to_ndarray(format="gray16le" if is_deep else "gray"))

    frames = Frames(path, len(ticks), decode, is_deep=is_deep, can_seek=False)
    recording = Recording(frames, timestamps=seconds)
    if shortfall:
        recording.notes.append(f"It holds {shortfall} that it lists, and may be truncated.")
    aspect = width_to_height if turn.transposed else 1 / width_to_height
    return recording, Stated(len(ticks), aspect=aspect)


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
        codec = self._stream.codec_context
        if not self._started:  # It needs even sizes.
            codec.width, codec.height = (side + side % 2 for side in picture.size)
            self._started = True
        pixels = np.asarray(picture.crop((0, 0, codec.width, codec.height)).convert("RGB"))
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))

    def close(self) -> None:
        with self._file, self._container:
            if self._started:
                self._container.mux(self._stream.encode())
