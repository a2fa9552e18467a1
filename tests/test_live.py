"""`usbone serve` between a scanner and a viewer that the tests play on loopback."""

import socket
import struct
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyigtl
import pytest
from helpers import usbone
from recordings import FRAMES, POSES, PROBES, REFERENCE, write_config, write_plus

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.live.mailbox import Mailbox


class Rig:
    """pyigtl codes the messages; its sockets lose split headers, so these are the tests' own."""

    def __init__(self, stack, *options):
        self.stack = stack
        self.listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(30)
        source = f"127.0.0.1:{self.listener.getsockname()[1]}"
        command = [
            sys.executable,
            "-m",
            "usbone_fast",
            "serve",
            "--source",
            source,
            "--port",
            "0",
            *map(str, options),
        ]
        self.process = stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        stack.callback(self.process.kill)
        self.address = self.process.stdout.readline().split()[-1].rstrip(".")
        self.port = int(self.address.split(":")[1])
        viewer = stack.enter_context(socket.create_connection(("127.0.0.1", self.port), 30))
        self.viewer = stack.enter_context(viewer.makefile("rb"))
        if "--replay" not in options:
            self.accept()
        time.sleep(0.3)

    def accept(self):
        self.scanner = self.stack.enter_context(self.listener.accept()[0])

    def result(self):
        """The POINT and mask messages of the next frame."""
        found = {}
        while "BoneMask" not in found:
            fields = pyigtl.MessageBase.parse_header(self.viewer.read(58))
            body = self.viewer.read(fields["body_size"])
            if fields["message_type"] != "POLYDATA":
                message = found[fields["device_name"]] = pyigtl.MessageBase.create_message(
                    fields["message_type"]
                )
                message.unpack(fields, body)
        return found["BonePoints"], found["BoneMask"]

    def points(self):
        return np.reshape(self.result()[0].positions, (-1, 3))

    def stop(self):
        self.process.terminate()
        out, err = self.process.communicate(timeout=30)
        assert (self.process.returncode, "Traceback" in err) == (0, False), err
        return out + err


@pytest.fixture
def rig():
    with ExitStack() as stack:
        yield lambda *options: Rig(stack, *options)


def image(index, pose=None, metadata=None, stamp=None):
    pose = POSES[index] if pose is None else pose
    message = pyigtl.ImageMessage(
        FRAMES[index][None], pose, timestamp=stamp or 100 + index, device_name="Image"
    )
    message.header_version, message.metadata = 2 if metadata else 1, metadata or {}
    return message.pack()


def transform(name, matrix, stamp):
    return pyigtl.TransformMessage(matrix, timestamp=stamp, device_name=name).pack()


def expected(index, pose=None):
    return ub.Segmenter()(FRAMES[index], 0.2).to_world(POSES[index] if pose is None else pose)


def test_the_crc_is_ecma_182():
    assert _core.crc64(np.frombuffer(b"123456789", np.uint8)) == 0x6C40DF5F0B497347
    data = np.random.default_rng(0).integers(256, size=1003, dtype=np.uint8)
    assert _core.crc64(data) == pyigtl.messages.CRC64(data.tobytes())


def test_only_the_newest_is_kept_and_the_rest_are_counted():
    mailbox = Mailbox()
    for item in range(5):
        mailbox.put(item)
    assert (mailbox.take(0), mailbox.take(0), mailbox.dropped) == (4, None, 4)


def test_points_and_mask_come_back_in_the_image_s_coordinates(rig):
    live = rig()
    assert live.address.startswith("127.0.0.1:")
    live.scanner.sendall(image(0, metadata={"ProbeToTrackerTransformStatus": "OK"}))
    points, mask = live.result()
    np.testing.assert_allclose(points.positions, expected(0)[::5], atol=0.02)
    assert points.timestamp == 100
    np.testing.assert_allclose(mask.ijk_to_world_matrix, POSES[0], atol=1e-3)
    assert mask.image[0][tuple(np.round(ub.Segmenter()(FRAMES[0], 0.2).points).astype(int).T)].all()
    assert "1 frames segmented, 0 dropped" in live.stop()


def test_an_image_with_an_invalid_pose_gives_no_points(rig):
    live = rig()
    live.scanner.sendall(image(0, metadata={"ProbeToTrackerTransformStatus": "MISSING"}))
    assert len(live.points()) == 0
    live.scanner.sendall(transform("ProbeToReference", PROBES[1], 101) + image(1))
    assert len(live.points()) > 0
    live.scanner.sendall(image(2))  # Its transform is withheld.
    assert len(live.points()) == 0
    assert "2 without a valid pose" in live.stop()


def test_an_uncalibrated_image_needs_a_scale_or_a_configuration(rig, tmp_path):
    chain = transform("ProbeToTracker", PROBES[0], 100) + transform(
        "ReferenceToTracker", REFERENCE, 100
    )
    live = rig("--config", write_config(tmp_path / "c.xml"))
    live.scanner.sendall(chain + image(0, np.eye(4)))
    np.testing.assert_allclose(live.points(), expected(0)[::5], atol=0.02)
    live = rig()
    live.scanner.sendall(image(0, np.eye(4)) + image(1))
    assert live.result()[0].timestamp == 101
    assert "carries no scale" in live.stop()


def test_split_damaged_and_oversized_messages_and_a_dropped_connection(rig):
    live, whole = rig(), image(0)
    for piece in (whole[:20], whole[20:70], whole[70:]):
        live.scanner.sendall(piece)
        time.sleep(0.05)
    assert live.result()[0].timestamp == 100
    live.scanner.sendall(
        whole[:-1] + bytes([whole[-1] ^ 1]) + pyigtl.StringMessage("hello").pack() + image(1)
    )
    assert live.result()[0].timestamp == 101
    live.scanner.sendall(whole[:42] + struct.pack(">QQ", 2**60, 0))
    live.accept()
    live.scanner.sendall(whole[:999])
    live.scanner.close()
    live.accept()
    live.scanner.sendall(image(2))
    np.testing.assert_allclose(live.points(), expected(2)[::5], atol=0.02)
    log = live.stop()
    assert all(cause in log for cause in ("fails its CRC", "the limit is 256 MB", "trying again"))


def test_a_burst_ends_with_the_newest_frame(rig):
    live = rig()
    live.scanner.sendall(b"".join(image(i % 3, stamp=1000 + i) for i in range(200)))
    while live.result()[0].timestamp != 1199:
        pass
    segmented, dropped = (
        int(part.split()[0]) for part in live.stop().splitlines()[0].split(",")[:2]
    )
    assert segmented + dropped == 200


def test_replay(rig, tmp_path):
    live = rig(
        "--replay", write_plus(tmp_path / "a.mha"), "--config", write_config(tmp_path / "c.xml")
    )
    seen = {len(live.points()) for _ in range(8)}
    assert seen == {len(expected(index)[::5]) for index in range(3)}
    assert (
        "carries no scale"
        in usbone("serve", "--replay", tmp_path / "a.mha", "--port", 0, status=2).stderr
    )


@pytest.mark.skipif(
    not Path("/usr/include/openigtlink").exists(), reason="needs libopenigtlink-dev"
)
def test_against_the_openigtlink_library(rig, tmp_path):
    source, peer = Path(__file__).with_name("igtl_peer.cpp"), tmp_path / "peer"
    subprocess.run(
        ["c++", "-w", "-I/usr/include/openigtlink", source, "-lOpenIGTLink", "-o", peer], check=True
    )
    FRAMES[0].tofile(tmp_path / "frame")
    live = rig()
    descriptor = live.scanner.fileno()
    command = [peer, str(descriptor), str(live.port), tmp_path / "frame"]
    result = subprocess.run(
        command, pass_fds=[descriptor], capture_output=True, text=True, timeout=30, check=True
    )
    pose = np.array([[0, 0.2, 0, 5], [-0.2, 0, 0, 6], [0, 0, 0.2, 7], [0, 0, 0, 1]])
    pose[:3, 3] -= pose[:3, :2] @ (87.5, 95.5)
    np.testing.assert_allclose(np.loadtxt(result.stdout.splitlines()), expected(0, pose), atol=0.02)
