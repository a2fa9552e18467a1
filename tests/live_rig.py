"""A scanner and a viewer on loopback, on either side of `usbone serve`.

pyigtl codes the messages, but for POLYDATA. Its sockets lose split headers, so these are our own.
"""

import socket
import struct
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cache
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pyigtl
import pytest
from recordings import FRAMES, POSES

import usbone_fast as ub
from usbone_fast.io.placement import Choices
from usbone_fast.live.clients import Clients
from usbone_fast.live.feeds import LinkFeed
from usbone_fast.live.server import Server

PATIENCE_SECONDS = 30


@cache
def segmenter():
    return ub.Segmenter(threads=1)


def expected(index, pose=None):
    return segmenter()(FRAMES[index], 0.2).to_world(POSES[index] if pose is None else pose)


def packed(message, name, metadata):
    metadata = (metadata or {}) | ({"IGTL_DEVICE_NAME": name} if len(name) > 20 else {})
    message.device_name = name[:20]
    message.header_version, message.metadata = 2 if metadata else 1, metadata
    return message.pack()


def image(index, pose=None, metadata=None, stamp=None, name="Image", pixels=None, axes="ras"):
    message = pyigtl.ImageMessage(
        np.ascontiguousarray(FRAMES[index] if pixels is None else pixels)[None],
        POSES[index] if pose is None else pose,
        world_coordinate_system=axes,
    )
    message.timestamp = 100 + index if stamp is None else stamp
    return packed(message, name, metadata)


def transform(name, matrix, stamp, metadata=None):
    message = pyigtl.TransformMessage(matrix)
    message.timestamp = stamp
    return packed(message, name, metadata)


def polydata(body):
    """As the protocol's document lays it out."""
    count, *sizes, attributes = struct.unpack_from(">10I", body)
    found = SimpleNamespace(points=np.frombuffer(body, ">f4", 3 * count, 40).reshape(-1, 3))
    at = 40 + 12 * count
    for kind, cells, size in zip(
        ("vertices", "lines", "polygons", "strips"), sizes[::2], sizes[1::2], strict=True
    ):
        words = iter(np.frombuffer(body, ">u4", size // 4, at).tolist())
        vars(found)[kind] = [[next(words) for _ in range(length)] for length in words]
        assert len(vars(found)[kind]) == cells
        at += size
    assert not found.vertices
    if attributes:
        assert body[at : at + 18] == struct.pack(">BBI12s", 0, 1, count, b"confidence")
        at += 18
    found.confidence = np.frombuffer(body[at:], ">f4")
    return found


class Rig:
    def __init__(self, stack):
        self.stack = stack
        self.listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(PATIENCE_SECONDS)
        self.newest = {}

    def connect(self):
        address = "127.0.0.1", self.port
        return self.stack.enter_context(socket.create_connection(address, PATIENCE_SECONDS))

    def watch(self):
        self.viewer = self.connect()
        self.stream = self.stack.enter_context(self.viewer.makefile("rb"))

    def accept(self):
        self.scanner = self.stack.enter_context(self.listener.accept()[0])
        self.scanner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, messages):
        self.scanner.sendall(messages)

    def next(self, device):
        """The next message of a device. `newest` keeps those of the others."""
        while True:
            fields = pyigtl.MessageBase.parse_header(self.stream.read(58))
            body = self.stream.read(fields["body_size"])
            if fields["message_type"] == "POLYDATA":
                message = polydata(body)
            else:
                message = pyigtl.MessageBase.create_message(fields["message_type"])
                message.unpack(fields, body)
            self.newest[fields["device_name"]] = message
            if fields["device_name"] == device:
                return message

    def result(self):
        """What Slicer shows of the next frame."""
        mask = self.next("BoneMask")
        result, markups = self.newest["BoneSurface"], self.newest["BonePoints"]
        assert len(markups.positions)  # Slicer ignores an empty message.
        shown = np.reshape(markups.rgba_colors, (-1, 4))[:, 3] > 0
        result.markups = np.reshape(markups.positions, (-1, 3))[shown]
        result.mask, result.stamp = mask, mask.timestamp
        result.space = self.newest["BoneSpace"].string
        result.is_clear = not (len(result.points) or shown.any() or mask.image.any())
        return result


class ThreadRig(Rig):
    """With the server in this process."""

    def __init__(self, stack, image=None, min_confidence=0, registrar=None, **choices):
        super().__init__(stack)
        self.log, stop = [], Event()
        address = self.listener.getsockname()
        feed = LinkFeed(*address, image=image, choices=Choices(**choices), log=self.log.append)
        clients = Clients("127.0.0.1", 0, stop)
        self.port = clients.port
        self.server = Server(
            feed,
            segmenter(),
            clients,
            log=self.log.append,
            min_confidence=min_confidence,
            registrar=registrar,
        )
        Thread(target=self.server.run, args=(stop,), daemon=True).start()
        stack.callback(stop.set)
        self.watch()
        while not len(clients):
            time.sleep(0.001)
        self.accept()


class CommandRig(Rig):
    def __init__(self, stack, *options):
        super().__init__(stack)
        source = f"127.0.0.1:{self.listener.getsockname()[1]}"
        arguments = map(str, ("serve", "--source", source, "--port", 0, *options))
        self.process = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-m", "usbone_fast", *arguments],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        stack.callback(self.process.kill)
        self.address = self.process.stdout.readline().split()[-1].rstrip(".")
        self.port = int(self.address.split(":")[1])
        self.watch()
        if "--replay" not in options:
            self.accept()

    def stop(self):
        self.process.terminate()
        out, err = self.process.communicate(timeout=PATIENCE_SECONDS)
        assert (self.process.returncode, "Traceback" in err) == (0, False), err
        return out + err


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setattr("usbone_fast.live.display._STALE_SECONDS", 1000)  # A machine may be busy.
    with ExitStack() as stack:
        yield lambda **options: ThreadRig(stack, **options)


@pytest.fixture
def command_rig():
    with ExitStack() as stack:
        yield lambda *options: CommandRig(stack, *options)
