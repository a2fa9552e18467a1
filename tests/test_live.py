"""`usbone serve` between a scanner and a viewer that the tests play on loopback."""

import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pyigtl
import pytest
from helpers import usbone
from live_rig import command_rig, expected, image, rig, segmenter, transform  # noqa: F401
from recordings import FRAMES, POSES, PROBES, REFERENCE, words, write_config, write_plus

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.live.mailbox import Mailbox

# ruff: noqa: F811


def test_the_crc_is_ecma_182():
    assert _core.crc64(np.frombuffer(b"123456789", np.uint8)) == 0x6C40DF5F0B497347
    data = np.random.default_rng(0).integers(256, size=1003, dtype=np.uint8)
    assert _core.crc64(data) == pyigtl.messages.CRC64(data.tobytes())


def test_only_the_newest_is_kept_and_the_rest_are_counted():
    mailbox = Mailbox()
    for item in range(5):
        mailbox.put(item)
    assert (mailbox.take(0), mailbox.take(0), mailbox.dropped) == (4, None, 4)


def test_an_ending_waits_for_the_last_item_and_gives_way_to_a_new_one():
    mailbox = Mailbox()
    mailbox.put(1)
    mailbox.put_ending("end")
    assert [mailbox.take(0) for _ in range(3)] == [1, "end", None]
    mailbox.put_ending("end")
    mailbox.put(2)
    assert (mailbox.take(0), mailbox.take(0), mailbox.dropped) == (2, None, 0)


def test_points_and_mask_come_back_in_the_image_s_coordinates(command_rig):
    live = command_rig()
    assert live.address.startswith("127.0.0.1:")
    live.send(image(0, metadata={"ProbeToTrackerTransformStatus": "OK"}, name="Image_Reference"))
    result, surface = live.result(), ub.Segmenter()(FRAMES[0], 0.2)
    np.testing.assert_allclose(result.points, expected(0), atol=0.02)
    np.testing.assert_allclose(result.markups, expected(0)[::5], atol=0.02)
    np.testing.assert_allclose(result.confidence, surface.confidence, atol=1e-3)
    assert [len(line) for line in result.lines] == [len(line) for line in surface.segments]
    assert (result.stamp, result.space) == (100, "Reference")
    np.testing.assert_allclose(result.mask.ijk_to_world_matrix, POSES[0], atol=1e-3)
    assert result.mask.image[0][tuple(np.round(surface.points).astype(int).T)].all()
    log = live.stop()
    assert "1 frames segmented, 0 dropped" in log
    assert "the coordinate frame Reference" in log
    assert live.result().is_clear


def test_doubtful_points_are_left_out_and_break_the_line(rig):
    confidence = ub.Segmenter()(FRAMES[0], 0.2).confidence
    least = float(np.sort(confidence)[len(confidence) // 2]) - 1e-7
    live = rig(min_confidence=least)
    live.send(image(0, np.diag([0.2, 0.2, 0.2, 1])))
    result, kept = live.result(), np.flatnonzero(confidence >= least)
    np.testing.assert_allclose(result.confidence, confidence[kept])
    assert np.concatenate(result.lines).tolist() == list(range(len(kept)))
    assert all((np.diff(kept[line]) == 1).all() for line in result.lines)


def test_an_image_with_an_invalid_pose_gives_no_points(rig):
    live = rig()
    live.send(image(0, metadata={"ProbeToTrackerTransformStatus": "MISSING"}))
    assert live.result().is_clear
    live.send(transform("ProbeToReference", PROBES[1], 101) + image(1))
    assert len(live.result().points) > 0
    live.send(image(2))  # Its transform is withheld.
    assert live.result().is_clear
    assert live.server.counts.unposed == 2


def test_an_uncalibrated_image_needs_a_scale_or_a_configuration(command_rig, tmp_path):
    links = {"ProbeToTracker": PROBES[0], "ReferenceToTracker": REFERENCE}
    live = command_rig("--config", write_config(tmp_path / "c.xml"))
    live.send(b"".join(transform(*link, 100) for link in links.items()) + image(0, np.eye(4)))
    np.testing.assert_allclose(live.result().points, expected(0), atol=0.02)
    live = command_rig()
    live.send(image(0, np.eye(4)))
    time.sleep(0.2)
    live.send(image(1))
    assert live.result().stamp == 101
    assert "carries no scale" in live.stop()


def test_an_untracked_image_is_shown_in_its_plane_and_counted_as_unposed(rig):
    live = rig(spacing=0.2)
    live.send(image(0, np.eye(4)))
    result = live.result()
    np.testing.assert_allclose(result.points, expected(0, np.diag([0.2, 0.2, 1, 1])), atol=1e-4)
    assert (result.space, live.server.counts.unposed) == ("Image", 1)


@pytest.mark.parametrize("axes", ["ras", "lps"])
def test_results_keep_the_sender_s_flag_and_numbers(rig, axes):
    live = rig()
    live.send(image(0, axes=axes))
    result = live.result()
    assert result.mask.world_coordinate_system == axes
    np.testing.assert_allclose(result.points, expected(0), atol=0.02)


def no_bone(live):
    live.send(image(1, pixels=np.zeros_like(FRAMES[0])))


def refused_scale(live):
    live.send(image(1, POSES[1] @ np.diag([50, 50, 1, 1])))


def volume_for_a_frame(live):
    live.send(pyigtl.ImageMessage(FRAMES, POSES[1], timestamp=101, device_name="Image").pack())


def lost_source(live):
    live.scanner.close()


def no_more_images(live):
    pass


@pytest.mark.parametrize(
    "event", [no_bone, refused_scale, volume_for_a_frame, lost_source, no_more_images]
)
def test_stale_points_are_cleared(rig, monkeypatch, event):
    if event is no_more_images:
        monkeypatch.setattr("usbone_fast.live.display._STALE_SECONDS", 0.1)
    live = rig()
    live.send(image(0))
    assert not live.result().is_clear
    event(live)
    assert live.result().is_clear


def test_a_restarted_source_is_taken_as_new(rig):
    live = rig()
    live.send(transform("ProbeToReference", PROBES[0], 100) + image(0, name="Image_Reference"))
    assert live.result().space == "Reference"
    live.scanner.close()
    assert live.result().is_clear
    live.accept()
    live.send(image(1, name="Image_Tracker", stamp=7))
    result = live.result()
    np.testing.assert_allclose(result.points, expected(1), atol=0.02)
    assert result.space == "Tracker"


def test_the_image_is_chosen_by_its_whole_name(rig):
    name = "Image_ReferenceMarkerOnTheTibia"
    live = rig(image=name)
    live.send(image(0, name=name[:20] + "Femur") + image(1, name=name))
    result = live.result()
    assert (result.stamp, result.space) == (101, "ReferenceMarkerOnTheTibia")


def test_a_client_may_send_anything_or_read_nothing(rig):
    live = rig()
    live.connect()  # It never reads.
    live.viewer.sendall(image(0, pixels=np.zeros((400, 400), np.uint8)) + b"not a message" * 99)
    for index in range(3):
        live.send(image(index))
        np.testing.assert_allclose(live.result().points, expected(index), atol=0.02)


def test_split_damaged_and_oversized_messages_and_a_dropped_connection(rig):
    live, whole = rig(), image(0)
    for piece in (whole[:20], whole[20:70], whole[70:]):
        live.send(piece)
        time.sleep(0.05)
    assert live.result().stamp == 100
    live.send(whole[:-1] + bytes([whole[-1] ^ 1]) + pyigtl.StringMessage("hello").pack() + image(1))
    assert live.result().stamp == 101
    live.send(whole[:42] + struct.pack(">QQ", 2**60, 0))
    assert live.result().is_clear
    live.accept()
    live.send(whole[:999])
    live.scanner.close()
    live.accept()
    live.send(image(2))
    np.testing.assert_allclose(live.result().points, expected(2), atol=0.02)
    log = " ".join(live.log)
    assert all(cause in log for cause in ("fails its CRC", "the limit is 256 MB", "trying again"))


def test_a_burst_ends_with_the_newest_frame(rig):
    live = rig()
    live.send(b"".join(image(i % 3, stamp=1000 + i) for i in range(200)))
    while live.result().stamp != 1199:
        pass
    assert live.server.counts.segmented + live.server.counts.dropped == 200


def test_replay(command_rig, tmp_path):
    recording, table = write_plus(tmp_path / "a.mha"), tmp_path / "poses.csv"
    np.save(tmp_path / "a.npy", FRAMES)
    header = " ".join(f"m{row}{column}" for row, column in np.ndindex(4, 4))
    table.write_text("\n".join([header, *map(words, POSES)]).replace(" ", ","))
    for options in (
        (recording, "--config", write_config(tmp_path / "c.xml")),
        (tmp_path / "a.npy", "--poses", table),
    ):
        live, seen = command_rig("--replay", *options), set()
        while len(seen) < len(FRAMES):
            points = live.result().points
            (index,) = (i for i in range(3) if np.allclose(points[0], expected(i)[0], atol=0.02))
            np.testing.assert_allclose(points, expected(index), atol=0.02)
            seen.add(index)
        live.stop()
    refusal = usbone("serve", "--replay", recording, "--port", 0, status=2).stderr
    assert "carries no scale" in refusal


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
    table = np.loadtxt(result.stdout.splitlines())
    np.testing.assert_allclose(table[:, :3], expected(0, pose), atol=0.02)
    np.testing.assert_allclose(table[:, 3], ub.Segmenter()(FRAMES[0], 0.2).confidence, atol=1e-3)


def test_a_deep_stream_s_white_rises_and_never_falls(rig):
    live, bright = rig(), FRAMES[0].astype(np.uint16) * 16
    dim = bright // 5
    hot = dim.copy()
    hot[0, 0] = 60000
    for stamp, (pixels, white) in enumerate(
        [(dim, 1023), (bright, 4095), (dim, 4095), (hot, 4095)], start=100
    ):
        live.send(image(0, pixels=pixels, stamp=stamp))
        surface = segmenter()(pixels, 0.2, value_range=(0, white))
        np.testing.assert_allclose(live.result().confidence, surface.confidence, atol=1e-6)
    told = [line.split(",")[0] for line in live.log if "white" in line]
    assert told == ["Black is 0 and white is 1023", "Black is 0 and white is 4095"]


def test_black_and_white_may_be_given(command_rig):
    live = command_rig("--value-range", -1000, -745)
    live.send(image(0, pixels=FRAMES[0].astype(np.int16) - 1000))
    np.testing.assert_allclose(live.result().points, expected(0), atol=0.02)
