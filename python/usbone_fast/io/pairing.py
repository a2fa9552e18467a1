"""Which of a stream's transforms belongs to which of its images."""

from collections import deque
from collections.abc import Collection
from typing import NamedTuple

from .transforms import Matrices

_TICKS_A_SECOND = 2**32
_ALWAYS_CURRENT_SECONDS = 0.05  # One period of a slow tracker.
_NEVER_CURRENT_SECONDS = 0.1
_KEPT = 64


class Moment(NamedTuple):
    stamp: int  #: The sender's time, in OpenIGTLink's ticks; 0 if it has no clock.
    arrival: float  #: Our own, in seconds.
    images_before: int


class Sample(NamedTuple):
    moment: Moment
    matrix: Matrices  #: NaN if the sender calls it invalid.
    is_vouched: bool  #: Whether the sender calls it valid.


class Track:
    """The latest messages of one transform."""

    def __init__(self, first: Sample, images: Collection[Moment]) -> None:
        self._images = images  # The stream's latest.
        self.samples = deque([first], maxlen=_KEPT)
        self._leads = first.moment.images_before == 0  # It is sent before its image.

    def has_reached(self, image: Moment, previous: Moment | None) -> bool:
        """Whether no message that is still to come can suit the image better."""
        latest = self.samples[-1].moment
        if _has_clock(image, previous):
            return latest.stamp >= image.stamp
        return self._leads or latest.images_before > image.images_before

    def comes_with_every_image(self, image: Moment) -> bool:
        """A calibration may be sent with each image, or only when it changes."""
        return (
            len(self.samples) > 1
            and self.samples[-2].moment.images_before >= image.images_before - 1
        )

    def at(self, image: Moment, previous: Moment | None) -> Sample | None:
        """The sample of an image's moment, or None: PlusServer withholds an invalid one."""
        if _has_clock(image, previous) and self.samples[-1].moment.stamp:
            return self._by_stamp(image, previous)
        return self._by_arrival(image, previous)

    def latest(self, image: Moment, previous: Moment | None) -> Sample:
        """For a calibration, which holds until the next one."""
        earlier = (
            s for s in reversed(self.samples) if s.moment.images_before <= image.images_before
        )
        return self.at(image, previous) or next(earlier, self.samples[0])

    def _by_stamp(self, image: Moment, previous: Moment | None) -> Sample | None:
        if self.samples[-1].moment.stamp == image.stamp:
            return self.samples[-1]
        nearest = min(reversed(self.samples), key=lambda s: abs(s.moment.stamp - image.stamp))
        stamp = nearest.moment.stamp
        gap = abs(stamp - image.stamp)
        if gap and any(other.stamp == stamp for other in self._images):
            return None  # It is another image's.
        is_fresh = previous is None or gap <= abs(stamp - previous.stamp)
        limit = _NEVER_CURRENT_SECONDS if is_fresh else _ALWAYS_CURRENT_SECONDS
        return nearest if gap <= limit * _TICKS_A_SECOND else None

    def _by_arrival(self, image: Moment, previous: Moment | None) -> Sample | None:
        before = [s for s in self.samples if s.moment.images_before == image.images_before]
        if self._leads:
            return before[-1] if before else None
        after = [s for s in self.samples if s.moment.images_before == image.images_before + 1]
        halfway = (previous.arrival + image.arrival) / 2 if previous else -float("inf")
        near = [
            sample
            for sample in before[-1:] + after[:1]
            if halfway < sample.moment.arrival < image.arrival + _ALWAYS_CURRENT_SECONDS
        ]
        return min(near, key=lambda s: abs(s.moment.arrival - image.arrival), default=None)


def _has_clock(image: Moment, previous: Moment | None) -> bool:
    return image.stamp != 0 and (previous is None or previous.stamp != image.stamp)
