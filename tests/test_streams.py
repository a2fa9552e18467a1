"""Scale and pose of live streams, fed to the resolver message by message."""

import numpy as np
import pytest
from recordings import CALIBRATION, FRAMES, POSES, PROBES, REFERENCE, write_config
from sweeps import random_sweep, write_transforms

from usbone_fast.io.placement import Choices
from usbone_fast.io.stream import StreamResolver
from usbone_fast.io.transforms import Config

IDENTITY, FLAT = np.eye(4), np.diag([0.2, 0.2, 1, 1])
IN_TRACKER = [probe @ CALIBRATION for probe in PROBES]


class Stream:
    def __init__(self, **choices):
        self.resolver = StreamResolver(Choices(**choices))

    def send(self, seconds, metadata=None, **transforms):
        for name, matrix in transforms.items():
            self.resolver.add_transform(name[:20], matrix, int(seconds * 2**32), metadata or {})

    def track(self, index, seconds):
        self.send(seconds, ProbeToTracker=PROBES[index], ReferenceToTracker=REFERENCE)

    def add(self, seconds, matrix=IDENTITY, name="Image_Image", **statuses):
        metadata = {f"{link}TransformStatus": status for link, status in statuses.items()}
        return self.resolver.add_image(name, FRAMES[0], matrix, int(seconds * 2**32), metadata)

    def image(self, *arguments, **statuses):
        return self.resolver.place(self.add(*arguments, **statuses))


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    for name in ("_BRIEF_WAIT_SECONDS", "_WAIT_SECONDS"):
        monkeypatch.setattr(f"usbone_fast.io.stream.{name}", 0)


@pytest.fixture
def config(tmp_path):
    return Config(write_config(tmp_path / "c.xml"))


def assert_posed(placement, pose, space="Reference"):
    assert (placement.reason, placement.space, placement.is_posed) == (None, space, True)
    np.testing.assert_allclose(placement.matrix, pose, atol=1e-9)
    assert placement.spacing == pytest.approx((0.2, 0.2))


def assert_lost(placement, cause):
    assert (placement.is_tracked, placement.is_posed) == (True, False)
    assert np.isnan(placement.matrix).all()
    assert cause in placement.reason


@pytest.mark.parametrize("own", [False, True])
def test_only_the_chain_s_links_count(config, own):
    stream = Stream(config=config)
    image = (POSES[0], "Image_Reference") if own else (IDENTITY, "Image_Image")
    stream.track(0, 1)
    stream.send(1, {"TransformStatus": "MISSING"}, StylusToTracker=IDENTITY)
    assert_posed(stream.image(1, *image, StylusToTracker="MISSING", ProbeToTracker="OK"), POSES[0])
    stream.track(0, 2)
    assert_lost(stream.image(2, *image, ReferenceToTracker="MISSING"), "ReferenceToTracker")


@pytest.mark.parametrize("probe", ["Probe", "Ultrasound", "Sonde"])
def test_a_posed_image_needs_its_probe_and_not_a_stylus(probe):
    stream = Stream()
    stream.send(1, **{f"{probe}ToReference": PROBES[0], "StylusToReference": PROBES[1]})
    assert_posed(stream.image(1, POSES[0], "Image_Reference"), POSES[0])
    stream.send(2, **{f"{probe}ToReference": PROBES[0]})
    assert_posed(stream.image(2, POSES[1], "Image_Reference"), POSES[1])
    assert_lost(stream.image(3, POSES[1], "Image_Reference"), probe)
    stream.send(4, **{f"{probe}ToReference": IDENTITY})
    assert_lost(stream.image(4, POSES[1], "Image_Reference"), probe)


def test_a_posed_image_is_lost_with_its_own_transform():
    stream = Stream()
    stream.send(1, ImageToReference=POSES[0])
    assert_posed(stream.image(1, POSES[0], "Image_Reference"), POSES[0])
    assert_lost(stream.image(2, POSES[0], "Image_Reference"), "ImageToReference")


def test_the_space_never_jumps(config):
    stream = Stream(config=config)
    stream.send(1, ProbeToTracker=PROBES[0])
    assert_lost(stream.image(1), "--reference Tracker")
    stream.track(1, 1.03)
    assert_posed(stream.image(1.03), POSES[1])
    stream.send(1.06, ProbeToTracker=PROBES[2])
    assert_lost(stream.image(1.06), "ReferenceToTracker")


def test_the_tracker_s_space_is_taken_if_chosen_or_if_the_tools_include_no_reference(config):
    for options, statuses in (({"reference": "Tracker"}, {}), ({}, {"ProbeToTracker": "OK"})):
        stream = Stream(config=config, **options)
        stream.send(1, ProbeToTracker=PROBES[0])
        assert_posed(stream.image(1, **statuses), IN_TRACKER[0], "Tracker")


@pytest.mark.parametrize("lag", [None, 0, 0.004, -0.004])
@pytest.mark.parametrize("image_first", [False, True])
def test_each_image_gets_the_current_pose(config, lag, image_first, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("usbone_fast.io.stream.monotonic", lambda: clock[0])
    stream = Stream(config=config)
    for count in range(20):
        clock[0] = 1 + count / 30
        image_time, track_time = (0, 0) if lag is None else (clock[0], clock[0] + lag)
        image = stream.add(image_time) if image_first else None
        stream.track(count % 3, track_time)
        assert_posed(stream.resolver.place(image or stream.add(image_time)), POSES[count % 3])
    clock[0] += 0.5
    assert_lost(stream.image(0 if lag is None else clock[0]), "ProbeToTracker")


@pytest.mark.parametrize("probe", ["Probe", "Transducer", "Ultrasound"])
def test_a_calibration_in_the_stream_holds_until_the_next(probe):
    stream = Stream()
    stream.send(1, **{f"ImageTo{probe}": CALIBRATION})
    for index in range(3):
        stream.send(index + 1, **{f"{probe}ToReference": np.linalg.inv(REFERENCE) @ PROBES[index]})
        assert_posed(stream.image(index + 1), POSES[index])
    stream.send(9, **{f"ImageTo{probe}": CALIBRATION @ np.diag([2, 2, 2, 1])})
    assert stream.image(9).spacing == pytest.approx((0.4, 0.4))


def test_options_are_used_with_an_image_that_has_a_scale(config):
    stream = Stream(config=config)
    stream.track(0, 1)
    assert_posed(stream.image(1, FLAT, "Image"), POSES[0])
    stream.track(0, 2)
    assert "against 0.4 x 0.4" in stream.image(2, FLAT @ np.diag([2, 2, 1, 1]), "Image").reason
    stream = Stream(reference="Tracker")
    stream.track(1, 1)
    assert_posed(stream.image(1, POSES[1], "Image_Reference"), IN_TRACKER[1], "Tracker")
    assert_lost(Stream(reference="Needle").image(1, POSES[1], "Image_Reference"), "to Needle")


def test_an_untracked_image_lies_in_its_own_plane():
    for placement in (Stream(spacing=0.2).image(1), Stream().image(1, FLAT, "Image")):
        assert (placement.space, placement.is_posed, placement.reason) == ("Image", False, None)
        np.testing.assert_allclose(placement.matrix, FLAT)
    assert "carries no scale" in Stream().image(1).reason


@pytest.mark.parametrize("is_in_metadata", [False, True])
def test_names_that_the_header_cuts(config, is_in_metadata):
    stream = Stream(config=config)
    for tool, matrix in (("Probe", PROBES[0]), ("Reference", REFERENCE)):
        name = f"{tool}ToOpticalTracker"
        stream.send(1, {"IGTL_DEVICE_NAME": name} if is_in_metadata else {}, **{name: matrix})
    assert_posed(stream.image(1), POSES[0])


def test_a_streamed_sweep_gives_its_poses(tmp_path):
    for seed in range(40):
        sweep = random_sweep(seed)
        config = Config(write_transforms(tmp_path / "c.xml", *sweep.fixed.items()))
        stream = Stream(config=config, reference=sweep.space)
        for index, pose in enumerate(sweep.poses):
            seconds = (1 + index / 30) * (seed % 2)
            valid = {
                name: m[index] for name, m in sweep.tracked.items() if sweep.is_valid(name, index)
            }
            stream.send(seconds, **valid)
            placement = stream.image(seconds)
            assert placement.is_posed == (index not in sweep.lost), seed
            if placement.is_posed:
                np.testing.assert_allclose(placement.matrix, pose, atol=1e-6)
                np.testing.assert_allclose(placement.spacing, sweep.spacings[index])


def test_a_depth_gives_a_stream_its_scale_once_there_is_a_field():
    resolver = StreamResolver(Choices(depth=38.4))
    blank, scan = (
        resolver.place(resolver.add_image("Image", frame, IDENTITY, 0, {}))
        for frame in (FRAMES[0] * 0, FRAMES[0])
    )
    assert "no field" in blank.reason
    assert (scan.spacing, scan.spacing_source) == (pytest.approx((0.2, 0.2)), "the given depth")
