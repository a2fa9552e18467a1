"""Scale and pose for a live stream, which states them one message at a time."""

from collections import deque
from collections.abc import Mapping
from copy import copy
from threading import Condition
from time import monotonic
from typing import NamedTuple

import numpy as np

from .._arguments import Frame, Pair
from .chains import is_calibration, is_unit
from .depth import DepthGauge
from .pairing import Moment, Sample, Track
from .placement import IMAGE_PLANE, Choices, Placement, Stated, known_pair
from .resolver import resolve
from .stream_chain import NAME_LENGTH, Names, StreamChain, find_chain
from .transforms import INVALID, Link, Matrices, Transforms, names, pixel_sizes, split_name, usable

_MAX_LINKS = 64
_KEPT_IMAGES = 64
# How long transforms may follow their image: to be better than one in hand, and to come at all.
_BRIEF_WAIT_SECONDS = 0.01
_WAIT_SECONDS = 0.04
_IDENTITY = np.eye(4)


class StreamImage(NamedTuple):
    """What `StreamResolver.place` needs of an IMAGE message."""

    pixels: Frame
    name: str
    matrix: Matrices
    statuses: dict[Link, bool]  #: Of every tool, used or not.
    is_ok: bool
    moment: Moment
    previous: Moment | None


def _is_ok(status: str) -> bool:
    return status.strip().upper() == "OK"


def _whole_name(device: str, metadata: Mapping[str, str]) -> str:
    return metadata.get("IGTL_DEVICE_NAME") or device


def _lies_flat(matrix: Matrices) -> bool:
    """Whether a matrix holds a spacing and a margin, but nothing that a tracker would give."""
    return not (matrix[0, 1] or matrix[1, 0] or matrix[2, 0] or matrix[2, 1] or matrix[2, 3])


def _current(image: StreamImage, link: Link, track: Track) -> Matrices:
    if is_calibration(link):
        return track.latest(image.moment, image.previous).matrix
    sample = track.at(image.moment, image.previous)
    if sample is None:
        return INVALID
    # Told to send invalid transforms, PlusServer sends the identity.
    is_vouched = sample.is_vouched or image.statuses.get(link)
    return sample.matrix if is_vouched or (sample.matrix != _IDENTITY).any() else INVALID


class StreamResolver:
    """Places the images of one connection. Make a new one for the next.

    One thread adds the messages as they arrive, and one other may call `place`.
    """

    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._fixed = choices.config.transforms if choices.config else {}
        # The chain is chosen here, and one that is not whole yet is no error.
        self._scale_choices = copy(choices)
        self._scale_choices.config = self._scale_choices.reference = None
        self._gauge = DepthGauge()
        self._arrived = Condition()
        self._images: deque[Moment] = deque(maxlen=_KEPT_IMAGES)
        self._tracks: dict[Link, Track] = {}
        self._cut: frozenset[Link] = frozenset()
        self._has_scale = self._has_pose = False
        self._found: tuple[Names, StreamChain] | None = None
        self._space = choices.reference  # Once an image is posed in it, it never changes.
        self._last_spacing: Pair | None = None

    def add_transform(
        self, device: str, matrix: Matrices, stamp: int, metadata: Mapping[str, str]
    ) -> None:
        """Note a TRANSFORM. `stamp` is in seconds times 2^32, as in its header."""
        name = _whole_name(device, metadata)
        link = split_name(name)
        if link is None or (link not in self._tracks and len(self._tracks) >= _MAX_LINKS):
            return
        keys = "TransformStatus", "Status", f"{name}TransformStatus"
        statuses = [_is_ok(metadata[key]) for key in keys if key in metadata]
        is_valid = all(statuses) and np.isfinite(matrix).all()
        with self._arrived:
            sample = Sample(self._now(stamp), matrix if is_valid else INVALID, any(statuses))
            if link in self._tracks:
                self._tracks[link].samples.append(sample)
            else:
                self._tracks[link] = Track(sample, self._images)
                self._cut |= {link} if len(name) == NAME_LENGTH else set()
            self._arrived.notify_all()

    def add_image(
        self, device: str, pixels: Frame, matrix: Matrices, stamp: int, metadata: Mapping[str, str]
    ) -> StreamImage:
        """Note an IMAGE, whose `matrix` takes (column, row, 0, 1) to the sender's coordinates."""
        statuses = {
            link: _is_ok(status)
            for key, status in metadata.items()
            if key.endswith("TransformStatus")
            and (link := split_name(key.removesuffix("TransformStatus")))
        }
        keys = "Status", "ImageStatus", "TransformStatus"
        is_ok = all(_is_ok(metadata.get(key, "OK")) for key in keys)
        with self._arrived:
            moment, previous = self._now(stamp), self._images[-1] if self._images else None
            self._images.append(moment)
        name = _whole_name(device, metadata)
        return StreamImage(pixels, name, matrix, statuses, is_ok, moment, previous)

    def place(self, image: StreamImage) -> Placement:
        """Where an image is. It waits a moment for transforms that follow the image."""
        sizes = pixel_sizes(image.matrix)
        spacing = None if is_unit(sizes) or not 0 < sizes.prod() < np.inf else known_pair(sizes)
        self._has_scale |= spacing is not None
        self._has_pose |= spacing is not None and not _lies_flat(image.matrix)
        with self._arrived:
            if not self._arrived.wait_for(lambda: self._is_complete(image), _BRIEF_WAIT_SECONDS):
                self._arrived.wait_for(lambda: self._is_enough(image), _WAIT_SECONDS)
            chain = self._chain(image)
            current = {
                link: _current(image, link, track) for link, track in self._needed(image, chain)
            }
        if chain.own:
            is_lost = spacing is None or np.isnan(current.get(chain.own, _IDENTITY)[0, 0])
            current[chain.own] = INVALID if is_lost else image.matrix
        placement = self._resolve(image, spacing, chain, current)
        if placement.is_posed:
            self._space = placement.space
        self._last_spacing = placement.spacing
        return placement

    def _now(self, stamp: int) -> Moment:
        count = self._images[-1].images_before + 1 if self._images else 0
        return Moment(stamp, monotonic(), images_before=count)

    def _chain(self, image: StreamImage) -> StreamChain:
        seen = Names(
            image=image.name,
            sent=tuple(self._tracks),
            cut=self._cut,
            listed=tuple(image.statuses),
            has_scale=self._has_scale,
            has_pose=self._has_pose,
        )
        if self._found is None or self._found[0] != seen:
            self._found = seen, find_chain(seen, self._choices, self._space)
        return self._found[1]

    def _needed(self, image: StreamImage, chain: StreamChain) -> list[tuple[Link, Track]]:
        """A witness whose status the image itself states need not arrive."""
        links = set(chain.links) - {chain.own} | chain.witnesses.difference(image.statuses)
        return [(link, self._tracks[sent]) for link, sent in chain.sent_as.items() if link in links]

    def _awaited(self, image: StreamImage, chain: StreamChain) -> list[Track]:
        return [
            track
            for link, track in self._needed(image, chain)
            if (not is_calibration(link) or track.comes_with_every_image(image.moment))
            and not track.has_reached(image.moment, image.previous)
        ]

    def _is_complete(self, image: StreamImage) -> bool:
        chain = self._chain(image)
        # Transforms that have never been seen may yet follow.
        is_open = chain.gap or (chain.space is None and image.previous is None)
        return not is_open and not self._awaited(image, chain)

    def _is_enough(self, image: StreamImage) -> bool:
        if image.previous is None and self._chain(image).gap:
            return False
        awaited = self._awaited(image, self._chain(image))
        return all(track.at(image.moment, image.previous) for track in awaited)

    def _resolve(
        self, image: StreamImage, spacing: Pair | None, chain: StreamChain, current: Transforms
    ) -> Placement:
        transforms, space = self._fixed | current, chain.space or IMAGE_PLANE
        stated = Stated(
            count=1,
            tracked={link: transforms[link][None] for link in chain.links},
            spacing=spacing,
            spacing_source="the image's matrix",
            pixel_to_image=image.matrix if spacing and not chain.own else None,
            space=space,
        )
        try:
            found = resolve(
                stated, self._scale_choices, lambda *given: self._gauge(image.pixels, *given)
            )
        except ValueError as error:
            return Placement(None, INVALID, space, None, None, reason=str(error))
        if chain.space is None:
            is_as_sent = spacing and found.spacing == spacing
            pose, reason = image.matrix if is_as_sent else None, None
        else:
            reason = chain.gap or _lost(image, chain, current)
            pose = INVALID if reason or found.poses is None else usable(found.poses[0])
            reason = reason or " ".join(found.notes) or None
            found.spacing = found.spacing or (self._last_spacing if reason else None)
        if found.spacing is None:
            reason = f"the image {image.name!r} carries no scale: give --config, or else --spacing"
        return Placement.of(
            found.spacing,
            pose,
            space=space,
            spacing_source=found.spacing_source,
            pose_source=found.pose_source,
            reason=reason,
        )


def _lost(image: StreamImage, chain: StreamChain, current: Transforms) -> str | None:
    """Why a whole chain gives no pose at this moment."""
    lost = [
        link
        for link in sorted({*chain.links, *chain.witnesses})
        if not image.statuses.get(link, True) or np.isnan(current.get(link, _IDENTITY)[0, 0])
    ]
    if lost:
        return f"no valid {names(lost)} has the image's time"
    return None if image.is_ok else "the image's status is not OK"
