"""SVG for plotters, and colouring pages."""

import io
import itertools
import re
import time
from xml.etree import ElementTree

import numpy as np
import pytest
import resvg_py
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.finishing.vector.centerline import pen_paths
from comfyui_mixsa.mixsa_core.finishing.vector.paths import in_pen_order, length_of
from comfyui_mixsa.mixsa_core.finishing.vector.svg import sketch_svg
from comfyui_mixsa.mixsa_core.pictures.reading import from_pillow
from comfyui_mixsa.mixsa_core.pictures.strokes import marks_of
from comfyui_mixsa.nodes.finishing import ColouringPage, SaveSVG
from comfyui_mixsa.nodes.pictures import PrepareDrawing
from tools import samples
from tools.evaluation.widths import measure_strokes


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
        PrepareDrawing.execute(real_drawings[name], 600, "scale", True)[0][0, ..., 0], "centerline"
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


def test_the_file_is_in_millimetres_with_unfilled_paths_and_overwrites_nothing(folders):
    sketches = samples.drawing("fine_pen", 100)[:, :50].repeat(2, 1, 1, 1)
    for _ in range(2):
        SaveSVG.execute(sketches, "centerline", "plots/<a & 'b'>", 150)
    files = list((folders / "output" / "plots").iterdir())
    assert len(files) == 4
    svg = ElementTree.parse(files[0]).getroot()
    assert (svg.get("width"), svg.get("height"), svg.get("viewBox")) == (
        "150mm",
        "75mm",
        "0 0 150 75",
    )
    assert svg[0].get("fill") == "none"


@pytest.mark.parametrize(
    "prefix", ["../escape", "ABSOLUTE/escape", "link/new/escape", "a/../../escape"]
)
def test_an_svg_stays_inside_the_output_folder(folders, prefix):
    (folders / "output" / "link").symlink_to(folders / "input")
    with pytest.raises(MixSAError, match="outside"):
        SaveSVG.execute(torch.ones(1, 8, 8, 3), "outline", prefix.replace("ABSOLUTE", str(folders)))
    assert sorted(path.name for path in folders.rglob("*")) == ["input", "link", "output"]


def test_a_date_is_filled_in_and_an_empty_name_overwrites_nothing(folders):
    for prefix in ("%date:yyyy-MM-dd%/a", "", ""):
        SaveSVG.execute(torch.ones(1, 8, 8, 3), "outline", prefix)
    found = {file.relative_to(folders / "output").as_posix() for file in folders.rglob("*.svg")}
    assert found == {
        time.strftime("%Y-%m-%d/a_00001_.svg"),
        "sketch_00001_.svg",
        "sketch_00002_.svg",
    }


def rough_sketch(pen):
    pen.arc((20, 40, 180, 200), 2, 359, 140, 2)  # A faint thin ring, with a gap of 4 pixels.
    pen.rectangle((220, 40, 370, 200), outline=0, width=9)
    pen.line((290, 40, 290, 188), 0, 3)  # Stops short of the frame.
    pen.ellipse((100, 240, 103, 243), 0)


def page_of(**changes):
    settings = {"paper": "A4", "dpi": 150, "line_mm": 1, "speck_mm": 3, "gap_mm": 4, **changes}
    return ColouringPage.execute(drawn(rough_sketch, (400, 280))[None, ..., None], **settings)[0][
        0, ..., 0
    ]


def test_a_colouring_page_is_clean_closed_even_and_print_size():
    page = page_of()
    assert page.shape == (1240, 1754)
    assert page.unique().tolist() == [0, 1]
    everywhere = np.ones((3, 3))
    assert ndimage.label(page == 0, everywhere)[1] == 2
    assert ndimage.label(page == 1, everywhere)[1] == 4
    for half in page.chunk(2, dim=1):
        assert measure_strokes(half).width == pytest.approx(150 / 25.4, abs=1)


def test_gaps_and_specks_stay_when_asked():
    page = page_of(gap_mm=0, speck_mm=0)
    assert ndimage.label(page == 0, np.ones((3, 3)))[1] == 3
    assert ndimage.label(page == 1)[1] == 2


def test_a_blank_sketch_gives_a_blank_page():
    assert ColouringPage.execute(torch.ones(1, 30, 20, 3), "A5", 72, 1, 3, 3)[0].min() == 1
