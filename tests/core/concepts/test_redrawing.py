"""Painting over a dual sketch."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from comfyui_mixsa.mixsa_core.concepts.redrawing import redrawn, to_repaint
from comfyui_mixsa.mixsa_core.concepts.sketch import from_drawings
from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.tests.core.concepts.pictures import drawing

SKETCH = from_drawings(drawing()[0], None, "red", None)
HANDLE = [(150, 60), (190, 60), (190, 100), (150, 100)]


def edited(*strokes):
    layer, mask = Image.new("RGBA", (200, 160)), Image.new("1", (200, 160))
    for pen, points in strokes:
        ImageDraw.Draw(mask if pen == "mask" else layer).line(
            points, 1 if pen == "mask" else pen, 14, "curve"
        )
    return redrawn(SKETCH, torch.tensor(np.array(mask)), torch.tensor(np.array(layer)) / 255)


def test_red_adds_a_fine_detail_line_and_leaves_the_shape():
    contour, detail, mask = edited(("red", [(70, 105), (130, 105)])).layers
    assert detail[95:115, 100].sum() == 3
    assert torch.equal(contour, SKETCH.layers[0]) and torch.equal(mask, SKETCH.layers[2])


@pytest.mark.parametrize("pen", ["mask", "white"])
def test_the_mask_pen_and_white_erase(pen):
    assert not edited((pen, [(70, 80), (130, 80)])).layers[1].any()


@pytest.mark.parametrize("erased", [[], [("mask", [(158, 68), (160, 92)])]])
def test_black_adds_to_the_shape_whether_or_not_the_old_contour_is_erased(erased):
    after = edited(("black", HANDLE), *erased)
    assert after.mask[80, 175] == after.mask[80, 100] == 1
    assert to_repaint(SKETCH, after)[80, 193] == 1 > to_repaint(SKETCH, SKETCH)[80, 175]


def test_a_part_is_cut_off_by_a_new_contour_and_erasing_the_old():
    after = edited(("black", [(135, 36), (135, 124)]), ("mask", [(148, 48), (160, 80), (148, 112)]))
    assert after.mask[80, 100] == 1 > after.mask[80, 152]
    assert to_repaint(SKETCH, after)[80, 152] == 1


@pytest.mark.parametrize("more", [[], [("black", [(5, 5), (30, 5), (30, 25), (5, 25), (5, 5)])]])
def test_a_contour_left_open_is_said(more):
    with pytest.raises(MixSAError, match="Close it"):
        edited(("mask", [(150, 50), (160, 80), (150, 110)]), *more)
