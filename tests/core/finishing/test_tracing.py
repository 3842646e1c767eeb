"""Tracing, checked with an independent renderer."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from comfyui_mixsa.mixsa_core.finishing.vector.curves import path_data
from comfyui_mixsa.mixsa_core.finishing.vector.paths import in_pen_order, length_of
from comfyui_mixsa.mixsa_core.finishing.vector.plot import lines_of
from comfyui_mixsa.mixsa_core.pictures.levelling import prepare_drawing
from comfyui_mixsa.mixsa_core.pictures.strokes import marks_of
from comfyui_mixsa.tests.core.drawing import instant
from comfyui_mixsa.tests.core.finishing.rendering import drawn, ink_of, traced
from tools import samples


def share_within_two_pixels(ink, of):
    return (ndimage.distance_transform_edt(~of)[ink] <= 2).mean()


def assert_faithful(grey, mode):
    ink, again = (
        grey.numpy() < (1 + float(grey.min())) / 2,
        ink_of(traced(grey, mode, 0.37 * grey.shape[1]), grey.shape) > 0.37,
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

    paths = lines_of(marks_of(drawn(cross)), 1)
    assert len(paths) == 2
    assert all(length_of(path) < 1.03 * np.hypot(*(path[0] - path[-1])) for path in paths)


def test_a_bumpy_stroke_has_no_spurs_a_smudge_no_path_and_a_ring_is_closed():
    def paint(pen):
        pen.line((10, 30, 190, 30), 0, 7)
        for x in range(30, 180, 25):
            pen.rectangle((x, 24, x + 2, 30), 0)
        pen.ellipse((180, 180, 184, 184), 210)  # A smudge.
        pen.ellipse((50, 80, 150, 180), outline=0, width=4)

    line, ring = lines_of(marks_of(drawn(paint)), 1)
    assert length_of(line) == pytest.approx(178, abs=8)
    assert np.array_equal(ring[0], ring[-1])
    assert np.abs(np.hypot(*(ring - (100.5, 130.5)).T) - 48.5).max() < 1.2


def test_a_pen_stops_short_of_a_fading_end_but_draws_all_of_a_fine_line():
    def paint(pen):
        pen.line((10, 50, 130, 50), 0, 5)
        pen.line((130, 50, 146, 50), 0, 1)
        pen.line((10, 150, 146, 150), 0, 1)

    tapered, fine = sorted(lines_of(marks_of(drawn(paint)), 5), key=lambda path: path[0, 1])
    assert 128 < tapered[:, 0].max() < 136
    assert length_of(fine) == pytest.approx(136, abs=4)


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
    paths = ElementTree.fromstring(traced(grey, mode, width)).findall(".//{*}path")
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


def error_in_tone(ink):
    """Of a square drawing's plot with a half-millimetre pen, in patches of 6 mm."""
    plotted = torch.tensor(ink_of(traced(1 - ink), (2048, 2048)))
    ours, theirs = (F.adaptive_avg_pool2d(each[None], 32) for each in (plotted, ink))
    return (ours - theirs).abs().mean() / ink.mean()


@pytest.mark.parametrize("medium", samples.MEDIA)
def test_a_plot_keeps_the_drawings_tone(medium):
    assert error_in_tone(instant(samples.photo("astronaut"), samples.starter(medium))) < 0.25


def test_a_small_drawing_keeps_the_lines_that_lie_between_its_pixels():
    ink = instant(samples.photo("chelsea", (512, 512)), samples.starter("pen"))
    assert error_in_tone(F.avg_pool2d(ink[None], 2)[0]) < 0.18


@pytest.mark.parametrize("pen", [0.3, 0.5, 1.2])
def test_each_tone_is_hatched_to_its_own_darkness_in_a_layer_of_its_own(pen):
    tones, grey = (0.2, 0.4, 0.55, 0.8, 1), torch.ones(400, 700)
    for index, tone in enumerate(tones):
        grey[100:300, 50 + 120 * index : 150 + 120 * index] = 1 - tone
    svg = traced(grey, pen_mm=pen)
    ink = ink_of(svg, (1600, 2800))
    for index, tone in enumerate(tones):
        patch = ink[440:1160, 240 + 480 * index : 560 + 480 * index]
        assert patch.mean() == pytest.approx(tone, abs=0.06)
    assert ink[:390].max() == ink[1210:].max() == 0
    lines, hatching = ElementTree.fromstring(svg)
    assert len(lines) < 25 < len(hatching)
    assert not len(ElementTree.fromstring(traced(grey, pen_mm=pen, hatched=False))[1])


def test_a_ring_is_round_and_a_box_has_corners_when_enlarged():
    turn = np.linspace(0, 2 * np.pi, 13)
    ring = 50 + 40 * np.stack([np.cos(turn), np.sin(turn)], 1)
    box = np.array([[35.0, 35], [65, 35], [65, 65], [35, 65]])
    paths = "".join(f'<path d="{data}"/>' for data in path_data([ring, box]))
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100" fill="none" '
        f'stroke="black" stroke-width=".2">{paths}</svg>'
    )
    y, x = np.nonzero(ink_of(svg.encode(), (1000, 1000)) > 0.5)
    radii = np.hypot(y - 500, x - 500)
    # Straight steps would dip by 14.
    assert np.abs(radii[(radii > 300) & (x < 800)] - 400).max() < 3
    assert np.abs(np.maximum(abs(y - 500), abs(x - 500))[radii < 300] - 150).max() < 3
