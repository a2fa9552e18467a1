"""`usbone serve`."""

import signal
from pathlib import Path
from threading import Event
from typing import Annotated

from typer import Option

from ..segmenter import Segmenter
from .common import (
    Config,
    Device,
    ModelName,
    Reference,
    Spacing,
    Threads,
    complain,
    parse_spacing,
    say,
)


def _address(text: str) -> tuple[str, int]:
    host, colon, port = text.rpartition(":")
    host, port = (host, port) if colon else (text, "18944")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f"--source must be HOST or HOST:PORT, got {text!r}")
    return host.strip("[]"), int(port)


def serve(
    source: Annotated[
        str, Option(metavar="HOST:PORT", help="The OpenIGTLink server that sends images.")
    ] = "127.0.0.1:18944",
    replay: Annotated[
        Path | None, Option(metavar="FILE", help="Play this recording instead.")
    ] = None,
    image: Annotated[
        str | None,
        Option(metavar="NAME", help="The image's device name. [default: the first seen]"),
    ] = None,
    listen: Annotated[
        str,
        Option(metavar="HOST", help="Where to serve. Anyone who can reach it gets the results."),
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, help="The port to serve on; 0 for any free one.")
    ] = 18945,
    spacing: Spacing = None,
    config: Config = None,
    reference: Reference = None,
    model: ModelName = "default",
    device: Device = "cpu",
    threads: Threads = 1,
) -> None:
    """Segment a live OpenIGTLink stream, and serve the surface to 3D Slicer. Ctrl-C stops it."""
    from .. import io
    from ..io.transforms import Config as PlusConfig
    from ..live import feeds, server
    from ..live.clients import Clients

    log, step = server.quietly(lambda message: complain(message, "note")), parse_spacing(spacing)
    feed: feeds.LinkFeed | feeds.ReplayFeed
    if replay is None:
        plus = PlusConfig(config) if config else None
        feed = feeds.LinkFeed(
            *_address(source), image=image, spacing=step, config=plus, reference=reference, log=log
        )
    else:
        recording = io.read(replay, config, step, reference=reference)
        feed = feeds.ReplayFeed(recording)
        for note in recording.notes:
            log(note)
    segmenter, stop, counts = Segmenter(model, threads, device), Event(), server.Counts()
    clients = Clients(listen, port, stop)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A service manager's Ctrl-C.
    say(f"Serving BoneSurface, BonePoints and BoneMask on {listen}:{clients.port}.")
    try:
        server.serve(feed, segmenter, clients, stop, log, counts)
    except KeyboardInterrupt:
        pass
    finally:
        stop.set()
        say(f"{counts}.")
