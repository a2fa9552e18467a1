"""Scale and pose for a live stream, which states them one message at a time."""

import re
from collections import deque
from collections.abc import Mapping
from copy import copy
from threading import Condition
from time import monotonic
from typing import NamedTuple

import numpy as np

from .._arguments import Frame, Pair
from .chains import CROP, is_on_probe, is_unit, pixel_frame
from .depth import spacing_from_depth
from .pairing import Moment, Sample, Track
from .placement import IMAGE_PLANE, Choices, Placement, Stated, known_pair
from .resolver import resolve
from .transforms import INVALID, Link, Matrices, names, pixel_sizes, route, split_name, usable

_NAME_LENGTH = 20  # An OpenIGTLink header cuts longer ones.
_MAX_LINKS = 64
_WAIT_SECONDS = 0.01  # For the transforms that follow an image.
_UNNAMED_SPACE = "World"
_HAND_TOOLS = re.compile("Stylus|Needle|Pointer|Cautery|Drill|Tool")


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
    return not matrix[[0, 1, 2, 2, 2], [1, 0, 0, 1, 3]].any()


class StreamResolver:
    """Places the images of one connection. Make a new one for the next.

    One thread adds the messages as they arrive, and another may call `place`.
    """

    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._fixed = choices.config.transforms if choices.config else {}
        self._arrived = Condition()
        self._images: deque[Moment] = deque(maxlen=_MAX_LINKS)
        self._image_count = 0
        self._tracks: dict[Link, Track] = {}
        self._whole_frames = {"Reference", "Tracker", "Probe", choices.reference or "Reference"}
        self._whole_frames.update(*self._fixed)
        self._cut_frames: set[str] = set()
        self._space: str | None = choices.reference
        self._named_space: str | None = None  # What the image's name ends with.
        self._own_space: str | None = None  # Where its matrix leads, once that has been seen.
        self._last_spacing: Pair | None = None
        self._measured: dict[tuple[int, ...], Pair] = {}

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
        with self._arrived:
            sample = Sample(self._now(stamp), matrix if all(statuses) else INVALID, any(statuses))
            if link in self._tracks:
                self._tracks[link].samples.append(sample)
            else:
                self._tracks[link] = Track(sample, self._images)
                self._whole_frames.add(link[0])
                (self._cut_frames if len(name) == _NAME_LENGTH else self._whole_frames).add(link[1])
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
        is_ok = all(
            _is_ok(metadata.get(key, "OK")) for key in ("Status", "ImageStatus", "TransformStatus")
        )
        name = _whole_name(device, metadata)
        with self._arrived:
            moment, previous = self._now(stamp), self._images[-1] if self._images else None
            self._images.append(moment)
            self._image_count += 1
        return StreamImage(pixels, name, matrix, statuses, is_ok, moment, previous)

    def place(self, image: StreamImage) -> Placement:
        """Where an image is. It waits a moment for transforms that follow the image."""
        matrix = usable(image.matrix)
        spacing = None if is_unit(sizes := pixel_sizes(matrix)) else known_pair(sizes)
        with self._arrived:
            self._arrived.wait_for(lambda: self._is_complete(image, spacing), _WAIT_SECONDS)
            stated, lost = self._statement(image, matrix, spacing)
        return self._resolve(image, stated, lost)

    def _now(self, stamp: int) -> Moment:
        return Moment(stamp, monotonic(), self._image_count)

    def _completed(self, frame: str, image: StreamImage) -> str:
        """The whole name of a frame that a header may have cut, if only one fits."""
        whole = self._whole_frames.union(*image.statuses)
        if frame in whole:
            return frame
        fitting = [name for name in whole | self._cut_frames if name.startswith(frame)]
        longest = max(fitting, key=len, default=frame)
        return longest if all(map(longest.startswith, fitting)) else frame

    def _named_tracks(self, image: StreamImage) -> dict[Link, Track]:
        """PlusServer sends whole names once it is greeted, so the later of two namesakes holds."""
        return {
            (start, self._completed(end, image) if end in self._cut_frames else end): track
            for (start, end), track in self._tracks.items()
        }

    def _own_link(self, image: StreamImage, spacing: Pair | None) -> Link | None:
        """The transform that an image's matrix is: ImageToReference, for `Image_Reference`."""
        _, _, frame = image.name.partition("_")
        if len(image.name) == _NAME_LENGTH and frame:
            frame = self._completed(frame, image)
        known = self._whole_frames.union(self._cut_frames, *image.statuses)
        if frame in known or (image.name.startswith("Image_") and frame[:1].isupper()):
            self._named_space = None if frame == IMAGE_PLANE else frame
            self._own_space = self._own_space or (self._named_space if spacing else None)
        elif spacing and not _lies_flat(image.matrix):
            self._own_space = _UNNAMED_SPACE
        return None if self._own_space is None else ("Image", self._own_space)

    def _choose_space(self, image: StreamImage, sent: list[Link]) -> str | None:
        """None for a stream that is not tracked. A reference marker may be out of view at first,
        so the tracker's space is taken only where the list of tools has none."""
        if self._space:
            return self._space
        embedded = self._own_space or self._named_space
        if embedded and not is_on_probe(embedded):
            return embedded
        config, links = self._choices.config, [*sent, *image.statuses]
        is_calibrated = self._own_space or any("Image" in link for link in sent)
        if not config and (not is_calibrated or all(map(_is_calibration, links))):
            return None
        tools = {start for start, _ in image.statuses} | (config.tools if config else set())
        if tools and "Reference" not in tools.union(*links):
            trackers = {end for start, end in links if start in tools and not is_on_probe(end)}
            if len(trackers) == 1:
                self._space = trackers.pop()
        return self._space or "Reference"

    def _links(self, image: StreamImage, spacing: Pair | None) -> tuple[str | None, list[Link]]:
        """The space, and the chain to it, or else the links that may hold a calibration."""
        own = self._own_link(image, spacing)
        sent = [*self._named_tracks(image), *self._fixed]
        space = self._choose_space(image, sent)
        links = route([own, *sent] if own else sent, pixel_frame(sent), space) if space else None
        if links is None:
            links = [link for link in [own, *sent] if link and all(map(is_on_probe, link))]
            links += [link for link in sent if link[0] == "Image" and link not in links]
        return space, links

    def _witnesses(self, image: StreamImage, own: Link) -> set[Link]:
        """The links behind an image's matrix, which is sent even if one of them is lost."""
        known = {*self._named_tracks(image), *image.statuses, *self._fixed} - {own}
        space = "Reference" if own[1] == _UNNAMED_SPACE else own[1]
        if is_on_probe(space):
            return set()
        if links := route(known, "Image", space):
            return {own, *links}
        if not any(is_on_probe(start) for start, end in known if not is_on_probe(end)):
            return {own, *(link for link in known if not _HAND_TOOLS.search(link[0]))}
        return {own, *(link for link in known if is_on_probe(link[0]) or link[0] == space)}

    def _needed(self, image: StreamImage, links: list[Link]) -> set[Link]:
        own = ("Image", self._own_space or "")
        return {*links, *(self._witnesses(image, own) if own in links else ())}

    def _is_complete(self, image: StreamImage, spacing: Pair | None) -> bool:
        space, links = self._links(image, spacing)
        if space and not any(space in link for link in links):
            return False
        if image.previous is None and space is None:
            return False  # Nothing tells yet whether transforms follow the images.
        tracks = self._named_tracks(image)
        return all(
            tracks[link].has_reached(image.moment, image.previous)
            for link in self._needed(image, links)
            if link in tracks and not (_is_calibration(link) and len(tracks[link].samples) == 1)
        )

    def _current(self, image: StreamImage, link: Link, track: Track) -> Matrices:
        if _is_calibration(link):
            return usable(track.latest(image.moment, image.previous).matrix)
        sample = track.at(image.moment, image.previous)
        if sample is None:
            return INVALID
        # Told to send invalid transforms, PlusServer sends the identity.
        is_vouched = sample.is_vouched or image.statuses.get(link)
        is_filler = not is_vouched and np.array_equal(sample.matrix, np.eye(4))
        return INVALID if is_filler else usable(sample.matrix)

    def _statement(
        self, image: StreamImage, matrix: Matrices, spacing: Pair | None
    ) -> tuple[Stated, str | None]:
        """What holds at an image's moment, and why it can have no pose."""
        space, links = self._links(image, spacing)
        tracks, own = self._named_tracks(image), ("Image", self._own_space or "")
        needed = self._needed(image, links)
        # An image's own list of statuses is complete, so its witnesses need not have come.
        current = {
            link: self._current(image, link, tracks[link])
            for link in needed & tracks.keys() - {own}
            if link in links or link not in image.statuses
        }
        if own in links:
            current[own] = matrix if spacing else INVALID
        lost = {link for link in needed if not image.statuses.get(link, True)}
        lost.update(link for link, value in current.items() if np.isnan(value[0, 0]))
        reason = None
        if space and not any(space in link for link in links):
            reason = _no_chain(space, [*self._fixed, *tracks], self._choices.reference)
        elif space and lost:
            reason = f"no valid {names(sorted(lost))} has the image's time"
        elif not image.is_ok:
            reason = "the image's status is not OK"
        stated = Stated(
            count=1,
            tracked={link: (self._fixed | current)[link][None] for link in links},
            spacing=spacing,
            spacing_source="the image's matrix",
            pixel_to_image=matrix if spacing and self._own_space is None else None,
            space=space,
            takes_config=True,
        )
        return stated, reason

    def _measure(self, pixels: Frame, depth_mm: float, aspect: float) -> Pair:
        if pixels.shape not in self._measured:
            self._measured = {pixels.shape: spacing_from_depth([pixels], depth_mm, aspect)}
        return self._measured[pixels.shape]

    def _resolve(self, image: StreamImage, stated: Stated, reason: str | None) -> Placement:
        choices, space = copy(self._choices), stated.space
        # A chain that is not whole yet is no error in a stream, and its calibration still counts.
        choices.config = choices.reference = None
        stated.space = space or IMAGE_PLANE
        try:
            found = resolve(stated, choices, lambda *given: self._measure(image.pixels, *given))
        except ValueError as error:
            return Placement(None, INVALID, stated.space, None, None, str(error))
        pose = None if found.poses is None else found.poses[0]
        if space is None and stated.spacing and found.spacing == stated.spacing:
            pose = image.matrix  # In its plane, but where the sender shows it.
        if reason or (space and pose is None):
            pose, reason = INVALID, reason or " ".join(found.notes)
        spacing = found.spacing or (self._last_spacing if space and reason else None)
        self._last_spacing = spacing
        if spacing is None:
            reason = f"the image {image.name!r} carries no scale: give --config, or --spacing"
        return Placement.of(
            spacing,
            pose,
            space=space,
            spacing_source=found.spacing_source,
            pose_source=found.pose_source,
            reason=reason,
        )


def _is_calibration(link: Link) -> bool:
    return link == CROP or all(map(is_on_probe, link))


def _no_chain(space: str, links: list[Link], chosen: str | None) -> str:
    advice = "" if chosen else "; if there is no reference marker, give --reference Tracker"
    return f"no chain of transforms leads from Image to {space}; there are {names(links)}{advice}"
