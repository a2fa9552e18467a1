"""A sweep gives its true points over the network too, however its sender writes it."""

import numpy as np
import pytest
from live_rig import image, rig, segmenter, transform  # noqa: F401
from sweeps import CHAINS, pick, random_sweep, write_transforms

from usbone_fast.io.transforms import Config

# ruff: noqa: F811


def messages(sweep, index, *, stamps, lost, image_first, own_pose):
    """One frame's. An invalid transform is flagged, withheld, or replaced by the identity."""
    image_time = 0 if stamps == "none" else 1000 + index / 4
    transform_time = image_time + 0.004 * (stamps == "own")
    transforms, statuses = b"", {}
    for name, matrices in sweep.tracked.items():
        is_valid = sweep.is_valid(name, index)
        status = "OK" if is_valid else "MISSING"
        if lost == "flagged":
            statuses[f"{name}TransformStatus"] = status
            transforms += transform(
                name, matrices[index], transform_time, {"TransformStatus": status}
            )
        elif is_valid or lost == "identity":
            transforms += transform(
                name, matrices[index] if is_valid else np.eye(4), transform_time
            )
    pose, frame = (sweep.poses[index], sweep.space) if own_pose else (np.eye(4), "Image")
    picture = image(index, pose, statuses, image_time, f"Image_{frame}", sweep.frames[index])
    return picture + transforms if image_first else transforms + picture


@pytest.mark.parametrize("seed", range(20))
def test_a_live_sweep_gives_its_points(rig, tmp_path, monkeypatch, seed):
    # A busy machine must not decide which messages arrive together.
    clock = [0.0]
    monkeypatch.setattr("usbone_fast.io.stream.monotonic", lambda: clock[0])
    monkeypatch.setattr("usbone_fast.io.stream._WAIT_SECONDS", 0.2)
    random = np.random.default_rng(seed)
    way = {
        "stamps": pick(random, ["shared", "own", "none"]),
        "lost": pick(random, ["flagged", "withheld", "identity"]),
        "image_first": pick(random, [False, True]),
        "own_pose": pick(random, [False, False, True]),
    }
    sweep = random_sweep(seed, chain=CHAINS[seed % len(CHAINS)], crop=None)
    config = sweep.fixed and Config(write_transforms(tmp_path / "c.xml", *sweep.fixed.items()))
    live = rig(config=config or None, reference="Tracker" if sweep.space == "Tracker" else None)
    for index, frame in enumerate(sweep.frames):
        clock[0] = index / 4
        live.send(messages(sweep, index, **way))
        result = live.result()
        assert result.space == sweep.space, way
        if index in sweep.lost:
            assert result.is_clear, way
            continue
        assert not result.is_clear, (way, live.log)
        row, column = np.argwhere(frame == 255)[0]
        marker = result.mask.ijk_to_world_matrix @ (column, row, 0, 1)
        np.testing.assert_allclose(marker[:3], sweep.points[index], atol=0.01, err_msg=str(way))
        bone = segmenter()(frame, sweep.spacings[index]).to_world(sweep.poses[index])
        np.testing.assert_allclose(result.points, bone, atol=0.05, err_msg=str(way))
