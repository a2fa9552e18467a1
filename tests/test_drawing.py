import numpy as np

from usbone_fast import drawing


def test_an_overlay_shows_each_point_s_confidence():
    points = np.array([[10, 4], [10, 5], [10, 6], [19, 29]])
    frame = np.full((20, 30), 90, np.uint8)
    picture = drawing.overlay(frame, points, truth=[[3, 3]], confidence=np.array([0, 0.52, 1, 1]))
    pixels = np.asarray(picture.convert("RGB"))
    assert pixels[tuple(points.T)].tolist() == [[200, 0, 120], [255, 110, 0], *[[255, 240, 0]] * 2]
    assert (pixels[3, 3].tolist(), pixels[0, 20].tolist()) == ([0, 190, 255], [90] * 3)


def test_more_confidence_is_lighter():
    luma = drawing.confidence_colours(np.linspace(0, 1, 11)) @ (0.299, 0.587, 0.114)
    assert (np.diff(luma) > 0).all()
