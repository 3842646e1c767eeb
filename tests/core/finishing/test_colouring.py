"""Colouring pages."""

from functools import partial

import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage.morphology import skeletonize

from comfyui_mixsa.mixsa_core.errors import NothingToDrawError
from comfyui_mixsa.mixsa_core.finishing.colouring.calming import calmed, flowing
from comfyui_mixsa.mixsa_core.finishing.colouring.evidence import edges_along
from comfyui_mixsa.mixsa_core.finishing.colouring.faces import Face, Spot
from comfyui_mixsa.mixsa_core.finishing.colouring.page import colouring_page
from comfyui_mixsa.mixsa_core.finishing.colouring.regions import regions_of, snapped
from comfyui_mixsa.mixsa_core.finishing.colouring.scene import Viewer
from comfyui_mixsa.mixsa_core.finishing.colouring.shapes import Design, shapes_of_scene
from comfyui_mixsa.mixsa_core.finishing.vector.paths import inked
from comfyui_mixsa.mixsa_core.lines.foreground import subject_if_any
from comfyui_mixsa.mixsa_core.pictures.filters import (
    blurred,
    borders_of,
    depth,
    dilated,
    opened,
    rescaled,
)
from comfyui_mixsa.mixsa_core.pictures.strokes import marks_of
from comfyui_mixsa.mixsa_core.pictures.tensors import to_rgb
from comfyui_mixsa.tests.core.drawing import instant, network
from comfyui_mixsa.tests.core.finishing.rendering import drawn
from comfyui_mixsa.tests.core.finishing.scenes import scene_with
from tools import samples
from tools.evaluation.widths import measure_strokes


def rough_sketch(pen):
    pen.arc((20, 40, 180, 200), 2, 359, 140, 2)  # A faint thin ring, with a gap of 4 pixels.
    pen.rectangle((220, 40, 370, 200), outline=0, width=9)
    pen.line((290, 40, 290, 188), 0, 3)  # Stops short of the frame.
    pen.ellipse((100, 240, 103, 243), 0)


def page_of(**changes):
    settings = {"paper": "A4", "dpi": 150, "line_mm": 1, "speck_mm": 3, "gap_mm": 4, **changes}
    return colouring_page(drawn(rough_sketch, (400, 280)), Design(**settings))


def test_a_colouring_page_is_clean_closed_even_and_print_size():
    page = page_of()
    assert page.shape == (1240, 1754)
    assert page.unique().tolist() == [0, 1]
    everywhere = np.ones((3, 3))
    assert ndimage.label(page == 0, everywhere)[1] == 2
    assert ndimage.label(page == 1, everywhere)[1] == 4
    for half in page.chunk(2, dim=1):
        assert measure_strokes(half).width == pytest.approx(150 / 25.4, abs=1)


def test_a_speck_and_a_loose_end_stay_when_asked_but_a_shape_is_closed_anyway():
    page = page_of(gap_mm=0, speck_mm=0)
    assert ndimage.label(page == 0, np.ones((3, 3)))[1] == 3
    assert ndimage.label(page == 1)[1] >= 3


def test_a_gap_far_wider_than_gap_mm_is_closed():
    sketch = drawn(lambda pen: pen.arc((40, 40, 360, 360), 20, 350, 0, 3), (400, 400))
    cells = ndimage.label(colouring_page(sketch, Design(dpi=72)) == 1)[0]
    assert cells[421, 297] not in (0, cells[0, 0])


@pytest.mark.parametrize(
    ("grey", "cause"), [(torch.ones(30, 20), "no shape"), (torch.rand(9, 900), "too narrow")]
)
def test_a_blank_or_odd_sketch_is_named(grey, cause):
    with pytest.raises(NothingToDrawError, match=cause):
        colouring_page(grey, Design())


def test_a_pole_on_the_subject_is_one_line_and_grass_beside_it_is_left_out():
    def subject(pen):
        pen.ellipse((100, 100, 400, 400), 0)
        pen.line((390, 250, 700, 250), 0, 3)

    def sketch(pen):
        pen.ellipse((100, 100, 400, 400), outline=0, width=3)
        pen.line((390, 250, 700, 250), 0, 3)
        pen.line((100, 620, 700, 600), 0, 3)

    mask, lines = 1 - drawn(subject, (800, 800)), drawn(sketch, (800, 800))
    photo = lines.minimum(1 - mask)[None, ..., None].expand(1, -1, -1, 3)
    nowhere = torch.zeros(800, 800, dtype=torch.bool)
    akin = (torch.arange(800) > 500)[:, None] | nowhere
    contours = blurred(borders_of(opened(mask, 9) > 0.5).float(), 3) * 3.5
    scene = scene_with(photo, subject=mask, contours=contours, akin=akin)
    ink = shapes_of_scene(marks_of(lines), Design(), 800 / 190, scene).lines.numpy()
    assert [ndimage.label(ink[:500, x])[1] for x in (450, 550, 650)] == [1, 1, 1]
    assert ndimage.label(ink, np.ones((3, 3)))[1] == 1


def shapes_of_painting(paint, **seen):
    """Of flat shapes, whose borders the sketch and SAM both have. The dark ones are the subject."""
    grey = drawn(paint, (800, 800))
    borders = dilated(borders_of(grey).float(), 3)
    photo, contours = to_rgb(grey[None]), (2 * blurred(borders, 2)).clamp(max=1)
    scene = scene_with(photo, subject=(grey < 0.4).float(), contours=contours, **seen)
    return shapes_of_scene(marks_of(1 - borders), Design(), 800 / 190, scene)


@pytest.mark.parametrize("is_akin", [True, False])
def test_a_background_keeps_its_horizon_and_a_missed_limb_and_loses_other_blobs(is_akin):
    def paint(pen):
        pen.rectangle((0, 680, 800, 800), 128)
        pen.rectangle((300, 350, 640, 560), 128)
        pen.ellipse((450, 40, 700, 260), 128)
        pen.ellipse((100, 300, 400, 600), 0)

    akin = torch.zeros(800, 800, dtype=torch.bool)
    akin[350:560, 300:640] = is_akin
    lines = shapes_of_painting(paint, akin=akin).lines
    assert lines[660:710].any(0).all()
    assert lines[450, 625:650].any() == is_akin
    assert not lines[:280].any()


@pytest.mark.parametrize("seam", [True, False])
def test_two_things_get_a_bold_line_between_them_only_where_the_photo_has_an_edge(seam):
    def paint(pen):
        pen.rectangle((100, 100, 700, 700), 0)
        pen.rectangle((400, 100, 700, 700), 80 * seam)

    things = torch.zeros(800, 800, dtype=torch.long)
    things[100:700, 100:400], things[100:700, 400:700] = 1, 2
    shapes = shapes_of_painting(paint, things=things)
    assert (shapes.lines & shapes.outline)[150:650, 380:420].any(1).float().mean() == seam


@pytest.mark.parametrize("creatures", [1, 2])
def test_no_eye_is_left_in_the_air(creatures):
    eyes = [Spot(np.array([x, 400.0]), 10 * np.eye(2)) for x in (250, 650)]
    faces = [Face(False, None, eyes[n::creatures], None, None) for n in range(creatures)]
    shapes = shapes_of_painting(lambda pen: pen.ellipse((100, 200, 500, 600), 0), faces=faces)
    assert [round(eye[:, 0].mean(), -1) for eye in shapes.features.black] == [250]


def test_a_web_that_the_mask_spans_between_two_legs_is_cut_away():
    def creature(pen, web=False):
        pen.ellipse((100, 100, 500, 400), 0)
        for x in (230, 310):
            pen.rectangle((x, 380, x + 30, 520), 0)
        pen.rectangle((260, 380, 310, 500 if web else 381), 0)

    true, rough = (drawn(partial(creature, web=web), (600, 600)) < 0.5 for web in (False, True))
    inside = snapped(rough.float(), edges_along(borders_of(true)))
    assert not inside[410:, 266:304].any()
    assert inside[depth(true) > 3].all()


@pytest.mark.parametrize("top", [-40, 0, 12])
def test_a_ball_by_the_frame_is_closed_and_grows_no_neck(top):
    ball = drawn(lambda pen: pen.ellipse((200, top, 600, top + 400), 0), (800, 800)) < 0.5
    short = ball & (torch.arange(800) > 3)[:, None]
    inside = snapped(short.float(), edges_along(borders_of(ball)))
    assert inside[0].any() == (top < 12)
    assert inside[:8].sum(1).max() <= ball[9].sum()
    assert (inside != ball).sum() < 0.02 * ball.sum()


def test_a_rim_of_light_joins_the_subject_and_a_collar_as_narrow_stays():
    def marks(pen):
        pen.rectangle((50, 50, 350, 350), outline=0, width=3)
        pen.line((50, 140, 350, 140), 0, 3)
        pen.line((50, 170, 350, 170), 0, 3)
        pen.line([(120, 350), (120, 322), (280, 322), (280, 350)], 0, 3)

    subject = drawn(lambda pen: pen.rectangle((50, 50, 350, 350), 0), (400, 400)) < 0.5
    edges, ones = edges_along(drawn(marks, (400, 400)) < 0.5), torch.ones(400, 400)
    regions = regions_of(edges, subject, 0.5 * ones, None, 18 * ones)
    head, collar, body, rim = regions[[100, 155, 250, 338], 200].tolist()
    assert len({head, collar, body}) == 3
    assert rim == body


@pytest.fixture(scope="module")
def pages(weights):
    """The astronaut's page within its frame at each difficulty, and her mask."""
    weights("u2netp"), weights("dinov2"), weights("sam2")
    with torch.inference_mode():
        photo = samples.photo("astronaut")
        sketch = 1 - instant(photo, samples.starter("pen"), beta=0)
        subject = subject_if_any(photo, network("u2netp"))
        scene = Viewer(network("dinov2"), network("sam2"), network("u2netp")).scene_of(
            photo, (800, 800)
        )
        made = (Design(dpi=150, difficulty=difficulty) for difficulty in (0, 0.5, 1))
        found = [colouring_page(sketch, each, scene)[316:1438, 59:1181] for each in made]
    return found, rescaled(subject, (1122, 1122)).numpy() > 0.5


def test_a_fill_of_the_background_stays_out_of_the_subject(pages):
    for page in pages[0]:
        cells = ndimage.label(page == 1)[0]
        outside = np.isin(cells, [cells[100, 700], cells[400, 720], cells[60, 250]]) & (cells > 0)
        assert outside.mean() > 0.1
        assert outside[pages[1]].mean() < 0.05


def test_the_subjects_outline_is_bolder_than_its_inner_lines(pages):
    page, subject = pages[0][1].numpy(), pages[1]
    widths = 2 * ndimage.distance_transform_edt(page == 0)
    on_border = ndimage.distance_transform_edt(~borders_of(torch.from_numpy(subject)).numpy()) < 8
    middles = skeletonize(page == 0)
    outline, inner = (np.median(widths[middles & at]) for at in (on_border, subject & ~on_border))
    assert outline > 1.3 * inner


def test_a_harder_page_has_more_shapes_and_every_page_has_eyes(pages):
    easy, middling, hard = (ndimage.label(page[400:] == 1)[1] for page in pages[0])
    assert 5 < easy < middling / 1.3 < hard / 1.7
    for page in pages[0]:
        for y, x in ((221, 445), (226, 540)):
            assert (page[y - 7 : y + 8, x - 7 : x + 8] == 0).float().mean() > 0.3


def test_below_the_face_every_shape_has_room_for_a_crayon(pages):
    paper = pages[0][1].numpy() == 1
    cells = ndimage.label(paper)[0]
    below = np.setdiff1d(cells[420:-20, 20:-20], cells[:420])
    widths_mm = (
        2 * ndimage.maximum(ndimage.distance_transform_edt(paper), cells, below) * 25.4 / 150
    )
    assert widths_mm.min() > 1


def test_the_finest_line_still_meets_a_bend_that_smoothing_has_moved():
    def kite(pen):
        pen.line([(200, 60), (380, 140), (200, 220), (20, 140), (200, 60), (200, 220)], 0, 2)

    page = colouring_page(drawn(kite, (400, 280)), Design(dpi=600, line_mm=0.1))
    assert ndimage.label(page == 1)[1] == 3


@pytest.mark.parametrize("width", [2, 9])
def test_the_finest_line_on_the_largest_sheet_meets_the_frame_at_any_angle(width):
    def rays(pen):
        for end in ((-200, -20), (150, -90), (520, -60), (500, 260), (250, 400), (-90, 330)):
            pen.line([(200, 150), end], 0, width)

    page = colouring_page(drawn(rays, (400, 300)), Design("A3", dpi=150, line_mm=0.1))
    assert ndimage.label(page == 1)[1] == 7


def test_a_traced_line_loses_its_tremor_and_keeps_its_corner():
    x = np.arange(300.0)
    shaky = np.stack([x, 50 + 1.5 * np.sin(x / 7)], 1)
    corner = np.stack([x.clip(max=150), 100 + (x - 150).clip(0)], 1)
    calm, kept = calmed([shaky, corner])
    assert np.abs(calm[50:250, 1] - 50).max() < 0.3
    assert np.hypot(*(kept - (150, 100)).T).min() < 3.5
    assert np.abs(flowing([shaky])[0][:, 1] - 50).max() > 1


@pytest.mark.parametrize("smoothing", [flowing, calmed])
def test_two_lines_that_only_touch_still_close_the_shapes_between_them(smoothing):
    x = np.arange(101.0)
    upper, lower = (np.stack([x, 60 + side * np.abs(x - 50)], 1) for side in (-1, 1))
    paper = ~inked(smoothing([upper, lower]), 1, (120, 100))
    assert ndimage.label(paper)[1] == 4
