"""What `usbone serve` adds to segmentation on loopback: python benchmarks/live.py [SECONDS]."""

import multiprocessing
import socket
import struct
import sys
import time
from pathlib import Path
from threading import Event

import numpy as np

import usbone_fast as ub
from usbone_fast.io.placement import Choices
from usbone_fast.live import feeds, igtl, server
from usbone_fast.live.clients import Clients

RATE = 60


def serve(source, port, spent):
    """The server of `usbone serve`, with a stopwatch on its segmenter."""
    segmenter, stop = ub.Segmenter("fusion", threads=1), Event()

    def timed(*arguments, **options):
        start = time.perf_counter()
        surface = segmenter(*arguments, **options)
        spent.value = time.perf_counter() - start
        return surface

    log = lambda message: None  # noqa: E731
    feed = feeds.LinkFeed(*source, image=None, choices=Choices(), log=log)
    clients = Clients("127.0.0.1", 0, stop)
    port.put(clients.port)
    server.Server(feed, timed, clients, log=log).run(stop)


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


def main(seconds):
    listener = socket.create_server(("127.0.0.1", 0))
    port, spent = multiprocessing.Queue(), multiprocessing.RawValue("d")
    process = multiprocessing.Process(
        target=serve, args=(listener.getsockname(), port, spent), daemon=True
    )
    process.start()
    viewer = socket.create_connection(("127.0.0.1", port.get())).makefile("rb")
    scanner = listener.accept()[0]
    scanner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    pose = np.diag([0.1, 0.1, 0.1, 1])
    frames = [ub.simulate(seed=seed).frame for seed in range(16)]
    messages = [igtl.pack("IMAGE", "Image", 1, igtl.image_body(frame, pose)) for frame in frames]
    time.sleep(0.5)

    times, memory, begin = np.empty((seconds * RATE, 2)), [], time.perf_counter()
    for index in range(len(times)):
        time.sleep(max(0, begin + index / RATE - time.perf_counter()))
        start, device = time.perf_counter(), b""
        scanner.sendall(messages[index % len(messages)])
        while not device.startswith(b"BoneMask"):  # The last message of a frame.
            device, size = struct.unpack(">14x20s8xQ8x", viewer.read(58))
            viewer.read(size)
        times[index] = spent.value, time.perf_counter() - start - spent.value
        if (index + 1) % (len(times) // 10) == 0:
            memory.append(resident_mb(process.pid))
    print(f"{len(times)} frames of {frames[0].shape} in {time.perf_counter() - begin:.1f} s")
    for name, column in zip(("segmentation", "added"), 1e3 * times.T, strict=True):
        print(f"{name}: median {np.median(column):.2f} ms, 99% {np.percentile(column, 99):.2f} ms")
    print("resident MB after each tenth:", *(f"{size:.1f}" for size in memory))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 600)
