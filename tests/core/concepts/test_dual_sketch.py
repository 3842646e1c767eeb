"""Reading and tracing dual sketches."""

import pytest
import torch

from comfyui_mixsa.mixsa_core.concepts.sketch import from_drawings, from_lines
from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.tests.core.concepts.pictures import drawing, overlap, shapes


def sketch_of(image, colour="red", detail=None, mask=None):
    return from_drawings(image[0], None if detail is None else detail[0], colour, mask)


def read(*drawn, **inputs):
    return sketch_of(*drawn, **inputs).layers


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
        read(sketch_of(drawing()).picture()),
    ):
        assert torch.equal(layers, expected)
    assert not read(drawing(detail=None), detail=drawing(None, None))[1].any()


def test_a_subject_cut_by_the_frame_is_filled():
    mask = read(drawing(box=(40, 30, 160, 260), gap=0))[2]
    assert mask[150, 100] and not mask[150, 10]


def test_an_open_contour_needs_a_mask():
    with pytest.raises(MixSAError, match="encloses nothing"):
        read(drawing(gap=60))
    assert read(drawing(gap=60), mask=torch.ones(160, 200))[2].all()
    with pytest.raises(MixSAError, match="mask is empty"):
        read(drawing(), mask=torch.zeros(160, 200))
    with pytest.raises(MixSAError, match="no contour"):
        read(drawing(contour=None))


def test_tracing_takes_the_contour_from_the_mask_and_the_detail_from_inside():
    mask = torch.zeros(1, 160, 200)
    mask[:, 60:100, 70:130] = 1
    traced = from_lines(drawing(detail="black")[0], mask[0])
    contour, detail, _ = traced.layers
    assert contour[60, 100] and not contour[30, 100]
    assert detail.sum() == 82
    assert (read(traced.picture())[2] != (mask[0] > 0)).float().mean() < 0.01


def test_head_and_shoulders_drawn_off_the_frame_are_filled():
    bust = shapes()["bust"]
    border = bust & (torch.nn.functional.max_pool2d((~bust).float()[None], 5, 1, 2)[0] > 0)
    assert overlap(read((~border).float()[None, ..., None].expand(-1, -1, -1, 3))[2], bust) > 0.95


def test_on_a_canvas_of_another_shape_the_subject_is_whole():
    sketch = sketch_of(drawing(box=(2, 30, 70, 130), gap=0))
    assert sketch.fitted((400, 200))[2].sum() == sketch.mask.sum()
