"""`usbone serve`."""

import signal
from pathlib import Path
from threading import Event

from click import IntRange, command, option

from .._arguments import Pair
from ..registration import Registrar
from ..segmenter import Segmenter
from .common import (
    PATH,
    complain,
    parse_spacing,
    say,
    with_config,
    with_ct_label,
    with_depth,
    with_device,
    with_min_confidence,
    with_model,
    with_poses,
    with_reference,
    with_region,
    with_spacing,
    with_value_range,
)


def _address(text: str) -> tuple[str, int]:
    host, colon, port = text.rpartition(":")
    host, port = (host, port) if colon else (text, "18944")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f"--source must be HOST or HOST:PORT, got {text!r}")
    return host.strip("[]"), int(port)


def _registrar(ct: Path, label: str | None, threads: int) -> Registrar:
    from ..io.meshes import read_mesh

    bone = read_mesh(ct, label)
    if bone.space is None:
        complain(
            f"{ct} says neither RAS nor LPS, so SweepToCT leads to its own coordinates. "
            "In Slicer, load it with the coordinate system RAS.",
            "note",
        )
    return Registrar(bone, threads=threads)


@command(short_help="Segment a live OpenIGTLink stream.")
@option(
    "--source",
    default="127.0.0.1:18944",
    metavar="HOST:PORT",
    help="The OpenIGTLink server that sends images.",
)
@option("--replay", type=PATH, metavar="FILE", help="Play this recording instead.")
@option("--image", metavar="NAME", help="The image's device name.  [default: the first seen]")
@option(
    "--listen",
    default="127.0.0.1",
    metavar="HOST",
    help="Where to serve. Anyone who can reach it gets the results.",
)
@option(
    "--port",
    type=IntRange(0, 65535),
    default=18945,
    help="The port to serve on; 0 for any free one.",
)
@with_spacing
@with_depth
@with_config
@with_poses
@with_reference
@with_region
@with_value_range
@option("--ct", type=PATH, metavar="FILE", help="Register the scan to this mesh or label map.")
@with_ct_label
@with_model
@with_min_confidence
@with_device
@option("--threads", type=IntRange(1), default=1, help="Threads to use.")
def serve(
    *,
    source: str,
    replay: Path | None,
    image: str | None,
    listen: str,
    port: int,
    spacing: str | None,
    depth: float | None,
    config: Path | None,
    poses: Path | None,
    reference: str | None,
    region: int | None,
    value_range: Pair | None,
    ct: Path | None,
    label: str | None,
    model: str,
    min_confidence: float,
    device: str,
    threads: int,
) -> None:
    """Segment a live OpenIGTLink stream, and serve the surface to 3D Slicer. Ctrl-C stops it."""
    from .. import io
    from ..io.placement import Choices
    from ..io.transforms import Config
    from ..live.clients import Clients
    from ..live.feeds import LinkFeed, ReplayFeed
    from ..live.server import Server, quietly

    log, pixel_mm = quietly(lambda message: complain(message, "note")), parse_spacing(spacing)
    if label is not None and ct is None:
        raise ValueError("--label needs --ct")
    registrar = None if ct is None else _registrar(ct, label, threads)
    feed: LinkFeed | ReplayFeed
    if replay is not None:
        recording = io.read(
            replay,
            config,
            pixel_mm,
            reference=reference,
            region=region,
            poses=poses,
            depth=depth,
            value_range=value_range,
        )
        feed = ReplayFeed(recording)
        for note in recording.notes:
            log(note)
    elif poses is not None:
        raise ValueError("--poses needs --replay; a live stream brings its own")
    elif region is not None:
        raise ValueError("--region needs --replay, with a DICOM file")
    else:
        plus = Config(config) if config else None
        choices = Choices(spacing=pixel_mm, depth=depth, config=plus, reference=reference)
        feed = LinkFeed(
            *_address(source), image=image, choices=choices, log=log, value_range=value_range
        )
    segmenter, stop = Segmenter(model, threads, device), Event()
    segmenter([[0]], spacing=1.0, value_range=value_range)  # A bad range is refused now.
    clients = Clients(listen, port, stop)
    server = Server(
        feed, segmenter, clients, log=log, min_confidence=min_confidence, registrar=registrar
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A service manager's Ctrl-C.
    try:
        say(f"Serving BoneSurface, BonePoints, BoneMask and BoneSweep on {listen}:{clients.port}.")
        server.run(stop)
    except KeyboardInterrupt:
        pass
    finally:
        stop.set()
        say(f"{server.counts}.")
