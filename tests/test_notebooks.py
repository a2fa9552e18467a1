"""What a notebook shows."""

import io
import shutil

import numpy as np
import pytest
from helpers import scene
from matplotlib.figure import Figure
from PIL import Image

import usbone_fast as ub
from usbone_fast.drawing import confidence_colours


def test_a_plot_shows_each_point_in_the_colour_of_its_confidence():
    frame = scene(0, shape=(192, 176), spacing=(0.2, 0.25)).frame
    surface = ub.Segmenter("forest")(frame, (0.2, 0.25))
    axes = Figure().add_subplot()
    assert surface.plot(frame, axes) is axes
    (dots,) = axes.collections
    assert len(surface.points) > 20
    np.testing.assert_array_equal(axes.images[0].get_array(), frame)
    np.testing.assert_array_equal(dots.get_offsets(), surface.points[:, ::-1])
    colours = dots.to_rgba(dots.get_array())[:, :3] * 255
    np.testing.assert_allclose(colours, confidence_colours(surface.confidence), atol=2)
    assert axes.get_aspect() == pytest.approx(0.8)
    with pytest.raises(ValueError, match="surface's shape"):
        surface.plot(frame[1:], axes)


@pytest.mark.parametrize("gain", [0, 1])
def test_a_surface_shows_a_picture_with_or_without_bone(frame, gain):
    surface = ub.Segmenter("forest")(frame * gain, 0.1)
    assert min(Image.open(io.BytesIO(surface._repr_png_())).size) > 300
    assert len(repr(surface)) < 60


def test_a_comparison_shows_its_main_table_as_text(manifest, tmp_path):
    masks = shutil.copytree(manifest.parent / "labels", tmp_path / "a&b")
    comparison = ub.compare([], manifest, masks=[masks])
    assert repr(comparison) == "<Comparison on 12 frames: F@2 a&b 1.000>"
    page = comparison._repr_html_()
    assert "<th>F@2</th><td>1.000 [1.000, 1.000]</td>" in page
    assert "a&amp;b" in page
