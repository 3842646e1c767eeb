"""Tracing, checked with an independent renderer."""

import io
import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import resvg_py
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from comfyui_mixsa.mixsa_core.finishing.vector.centerline import pen_paths
from comfyui_mixsa.mixsa_core.finishing.vector.paths import in_pen_order, length_of
from comfyui_mixsa.mixsa_core.finishing.vector.svg import sketch_svg
from comfyui_mixsa.mixsa_core.pictures.levelling import prepare_drawing
from comfyui_mixsa.mixsa_core.pictures.reading import from_pillow
from comfyui_mixsa.mixsa_core.pictures.strokes import marks_of
from tools import samples


def drawn(paint, size=(200, 200)):
    page = Image.new("L", size, 255)
    paint(ImageDraw.Draw(page))
    return from_pillow(page)[0, ..., 0]


def rendered(svg, grey):
    height, width = grey.shape
    png = resvg_py.svg_to_bytes(
        svg.decode(), width=width, height=height, dpi=96, background="white"
    )
    return np.array(Image.open(io.BytesIO(bytes(png))).convert("L").resize((width, height))) < 160


def share_within_two_pixels(ink, of):
    return (ndimage.distance_transform_edt(~of)[ink] <= 2).mean()


def assert_faithful(grey, mode):
    ink, again = (
        grey.numpy() < (1 + float(grey.min())) / 2,
        rendered(sketch_svg(grey, mode, 190), grey),
    )
    assert share_within_two_pixels(ink, again) >= 0.95
    assert share_within_two_pixels(again, grey.numpy() < 0.9) >= 0.95


@pytest.mark.parametrize("mode", ["centerline", "outline"])
@given(st.sampled_from(["fine_pen", "marker", "pencil", "engraving"]), st.integers(0, 1000))
def test_an_independent_renderer_gives_the_drawing_back(mode, style, seed):
    assert_faithful(samples.drawing(style, 160, seed)[0, :120, :, 0], mode)


@pytest.mark.parametrize("name", ["crane_outline", "crane_pen_street"])
def test_real_line_drawings_are_traced(real_drawings, name):
    assert_faithful(
        prepare_drawing(real_drawings[name], 600, "scale", True)[0, ..., 0], "centerline"
    )


@pytest.mark.parametrize("width", [1, 3, 8])
@pytest.mark.parametrize("other", [(100, 10, 100, 190), (30, 180, 170, 20), (20, 160, 180, 40)])
def test_two_crossing_strokes_are_two_straight_paths(width, other):
    def cross(pen):
        pen.line((10, 95, 190, 105), 0, width)
        pen.line(other, 0, width)

    paths = pen_paths(marks_of(drawn(cross)))
    assert len(paths) == 2
    assert all(length_of(path) < 1.03 * np.hypot(*(path[0] - path[-1])) for path in paths)


def test_a_bumpy_stroke_has_no_spurs_a_smudge_no_path_and_a_ring_is_closed():
    def paint(pen):
        pen.line((10, 30, 190, 30), 0, 7)
        for x in range(30, 180, 25):
            pen.rectangle((x, 24, x + 2, 30), 0)
        pen.ellipse((180, 180, 184, 184), 210)  # A smudge.
        pen.ellipse((50, 80, 150, 180), outline=0, width=4)

    line, ring = pen_paths(marks_of(drawn(paint)))
    assert length_of(line) == pytest.approx(178, abs=8)
    assert np.array_equal(ring[0], ring[-1])
    assert np.abs(np.hypot(*(ring - (100.5, 130.5)).T) - 48.5).max() < 1.2


@given(
    st.integers(1, 12),
    st.integers(1, 12),
    st.integers(0, 10**6),
    st.sampled_from(["centerline", "outline"]),
)
def test_any_bitmap_gives_paths_on_its_own_page(height, width, seed, mode):
    grey = (
        torch.rand(height, width, generator=torch.Generator().manual_seed(seed)) > seed % 5 / 4
    ).float()
    paths = ElementTree.fromstring(sketch_svg(grey, mode, width)).findall(".//{*}path")
    points = np.array(
        re.findall(r"-?[\d.]+", " ".join(path.get("d") for path in paths)), float
    ).reshape(-1, 2)
    assert (len(points) > 0) == (grey.min() < grey.max())
    assert ((points >= -0.01) & (points <= (width + 0.01, height + 0.01))).all()


def test_ordering_cuts_pen_travel_and_loses_nothing():
    rng = np.random.default_rng(0)
    paths = [rng.uniform(0, 1000, 2) + rng.uniform(0, 20, (2, 2)) for _ in range(500)]
    ordered = in_pen_order(paths)

    def travel(paths):
        return sum(np.hypot(*(b[0] - a[-1])) for a, b in itertools.pairwise(paths))

    assert travel(ordered) < travel(paths) / 10
    assert sorted(map(length_of, ordered)) == pytest.approx(sorted(map(length_of, paths)))
