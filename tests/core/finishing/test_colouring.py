"""Colouring pages."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from scipy import ndimage

from comfyui_mixsa.mixsa_core.finishing.colouring import colouring_page
from comfyui_mixsa.mixsa_core.pictures.reading import from_pillow
from tools.evaluation.widths import measure_strokes


def drawn(paint, size=(200, 200)):
    page = Image.new("L", size, 255)
    paint(ImageDraw.Draw(page))
    return from_pillow(page)[0, ..., 0]


def rough_sketch(pen):
    pen.arc((20, 40, 180, 200), 2, 359, 140, 2)  # A faint thin ring, with a gap of 4 pixels.
    pen.rectangle((220, 40, 370, 200), outline=0, width=9)
    pen.line((290, 40, 290, 188), 0, 3)  # Stops short of the frame.
    pen.ellipse((100, 240, 103, 243), 0)


def page_of(**changes):
    settings = {"paper": "A4", "dpi": 150, "line_mm": 1, "speck_mm": 3, "gap_mm": 4, **changes}
    return colouring_page(drawn(rough_sketch, (400, 280)), **settings)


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
    assert colouring_page(torch.ones(30, 20), "A5", 72, 1, 3, 3).min() == 1
