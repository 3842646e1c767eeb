"""Reading and tracing dual sketches."""

import pytest
import torch
from PIL import Image, ImageDraw

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.pictures.files import from_pillow
from comfyui_mixsa.nodes.concepts.sketches import DrawnSketch, TracedSketch, TrainingPair


def drawing(contour="black", detail="red", paper="white", gap=3, box=(40, 30, 160, 130)):
    page = Image.new("RGB", (200, 160), paper)
    pen = ImageDraw.Draw(page)
    if contour:
        pen.arc(box, gap, 360, contour, 2)
    if detail:
        pen.line((80, 80, 120, 80), detail, 2)
    return from_pillow(page)


def read(image, colour="red", **inputs):
    return DrawnSketch.execute(image, colour, **inputs)[0].layers


def test_a_two_colour_drawing_is_split_and_its_contour_filled():
    contour, detail, mask = read(drawing())
    assert contour[30, 100] and not contour[80, 100]
    assert detail.sum() == 82
    assert float(mask.sum()) == pytest.approx(3.1416 * 60.5 * 50.5, rel=0.03)


def test_other_ways_of_drawing_it_give_the_same_sketch():
    expected = read(drawing())
    for layers in (
        read(drawing("white", "red", "black")),
        read(drawing(paper="#d8d0b0")),
        read(drawing("red", "blue"), "blue"),
        read(drawing(detail=None), detail=drawing(None, "black")),
        read(DrawnSketch.execute(drawing(), "red")[2]),
    ):
        assert torch.equal(layers, expected)
    assert not read(drawing(detail=None), detail=drawing(None, None))[1].any()


def test_a_subject_cut_by_the_frame_is_filled():
    mask = read(drawing(box=(40, 30, 160, 260), gap=0))[2]
    assert mask[150, 100] and not mask[150, 10]


def test_an_open_contour_needs_a_mask():
    with pytest.raises(MixSAError, match="encloses nothing"):
        read(drawing(gap=60))
    assert read(drawing(gap=60), mask=torch.ones(1, 20, 20))[2].all()
    with pytest.raises(MixSAError, match="mask is empty"):
        read(drawing(), mask=torch.zeros(1, 20, 20))
    with pytest.raises(MixSAError, match="no contour"):
        read(drawing(contour=None))


def test_tracing_takes_the_contour_from_the_mask_and_the_detail_from_inside():
    mask = torch.zeros(1, 160, 200)
    mask[:, 60:100, 70:130] = 1
    traced, _, picture = TracedSketch.execute(drawing(detail="black"), mask).args
    contour, detail, _ = traced.layers
    assert contour[60, 100] and not contour[30, 100]
    assert detail.sum() == 82
    assert (read(picture)[2] != (mask[0] > 0)).float().mean() < 0.01


def test_pairs_must_match_and_are_limited():
    sketch, pairs = DrawnSketch.execute(drawing(), "red")[0], ()
    with pytest.raises(MixSAError, match="same shape"):
        TrainingPair.execute(torch.ones(1, 200, 160, 3), sketch)
    for _ in range(6):
        pairs = TrainingPair.execute(torch.ones(1, 80, 100, 3), sketch, pairs)[0]
    with pytest.raises(MixSAError, match="at most 6"):
        TrainingPair.execute(drawing(), sketch, pairs)
