"""Which of a stream's transforms place its images, and in which space. Only names decide it."""

import re
from collections.abc import Collection
from typing import NamedTuple

from .chains import is_calibration, is_on_probe, pixel_frame
from .placement import IMAGE_PLANE, UNNAMED_SPACE, Choices
from .transforms import Link, names, route

NAME_LENGTH = 20  # An OpenIGTLink header cuts longer names.
_HAND_TOOLS = re.compile("Stylus|Needle|Pointer|Cautery|Drill|Tool")


class Names(NamedTuple):
    """All that a stream has named so far."""

    image: str
    sent: tuple[Link, ...]  #: TRANSFORM messages, in the order of their first arrival.
    cut: frozenset[Link]  #: Those of them whose names may have been cut.
    listed: tuple[Link, ...]  #: In the image's metadata, which has every tool, used or not.
    has_scale: bool  #: Whether an image's matrix has had a scale...
    has_pose: bool  #: ...and a turn or an offset that only a tracker would give.


class StreamChain(NamedTuple):
    space: str | None  #: None if the stream is not tracked.
    #: From the pixels to `space`; or if there is no way, those that may hold a calibration.
    links: list[Link]
    own: Link | None  #: The one that the image's matrix is, such as ImageToReference.
    #: The links from which the sender made `own`. It sends the image even if one is lost.
    witnesses: set[Link]
    sent_as: dict[Link, Link]  #: The names under which links arrive.
    gap: str | None  #: Why no chain leads to `space`.


def _completed(frame: str, whole: set[str], cut: set[str]) -> str:
    """The whole name of a coordinate frame, if only one fits."""
    fitting = [name for name in whole | cut if name.startswith(frame)]
    longest = max(fitting, key=len, default=frame)
    return longest if frame not in whole and all(map(longest.startswith, fitting)) else frame


def _embedded_frame(seen: Names, whole: set[str], cut: set[str]) -> str | None:
    """Where the image's matrix leads. PlusServer appends that to its name: Image_Reference."""
    name, _, frame = seen.image.partition("_")
    if frame and len(seen.image) == NAME_LENGTH:
        frame = _completed(frame, whole, cut)
    if frame in whole | cut or (name == "Image" and frame[:1].isupper()):
        return None if frame == IMAGE_PLANE else frame
    return UNNAMED_SPACE if seen.has_pose else None


def _default_space(links: Collection[Link], tools: set[str]) -> str:
    """A reference marker may be out of view at first, so the tracker's own space is taken only
    where the tools are listed, and there is no reference among them."""
    trackers = {end for start, end in links if start in tools and not is_on_probe(end)}
    has_no_reference = len(trackers) == 1 and "Reference" not in tools.union(*links)
    return trackers.pop() if has_no_reference else "Reference"


def _witnesses(own: Link, known: set[Link]) -> set[Link]:
    space = "Reference" if own[1] == UNNAMED_SPACE else own[1]
    if is_on_probe(space):
        return set()
    if links := route(known - {own}, "Image", space):
        return {own, *links}
    if any(is_on_probe(link[0]) and not is_calibration(link) for link in known - {own}):
        return {own, *(link for link in known if is_on_probe(link[0]) or link[0] == space)}
    # The probe has a name of its own, so only what is plainly another tool can be left out.
    return {own, *(link for link in known if not _HAND_TOOLS.search(link[0]))}


def find_chain(seen: Names, choices: Choices, space: str | None) -> StreamChain:
    """`space` is the one that was chosen, or that earlier images were placed in."""
    config = choices.config
    fixed = list(config.transforms if config else ())
    whole = {"Image", "Probe", "Reference", "Tracker", space or "Reference"}.union(
        *fixed, *seen.listed, *(link[:1] if link in seen.cut else link for link in seen.sent)
    )
    cut = {end for _, end in seen.cut}
    # PlusServer sends whole names once it is greeted, so the later of two namesakes holds.
    sent_as = {(link[0], _completed(link[1], whole, cut)): link for link in seen.sent}
    embedded = _embedded_frame(seen, whole, cut)
    own = ("Image", embedded) if embedded and seen.has_scale else None
    available = [*([own] if own else []), *sent_as, *fixed]
    known = {*available, *seen.listed}

    is_calibrated = any("Image" in link for link in available)
    if space is None and embedded and not is_on_probe(embedded):
        space = embedded
    elif space is None and (config or (is_calibrated and not all(map(is_calibration, known)))):
        tools = {start for start, _ in seen.listed} | (config.tools if config else set())
        space = _default_space(known, tools)

    links, gap = route(available, pixel_frame(available), space) if space else None, None
    if links is None:
        links = [link for link in available if is_calibration(link) or link[0] == "Image"]
        if space:
            gap = f"no chain of transforms leads from Image to {space}; "
            gap += f"there are {names(available)}"
        if gap and not choices.reference and not any(space in link for link in available):
            gap += "; if there is no reference marker, give --reference Tracker"
    witnesses = _witnesses(own, known) if own and own in links else set()
    return StreamChain(space, links, own, witnesses, sent_as, gap)
