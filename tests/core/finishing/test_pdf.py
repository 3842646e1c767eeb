"""PDFs, as PDFium reads them."""

import weakref

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from comfyui_mixsa.mixsa_core.finishing.pdf import write_pdf
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from tools import samples


def test_pages_come_back_exactly_and_at_their_true_size(tmp_path):
    colour = to_pillow(samples.photo("coffee", (150, 301))[0])
    pages = [
        colour,
        colour.convert("L").convert("RGB"),
        colour.convert("1").convert("L").rotate(90, expand=True),
    ]
    assert write_pdf(tmp_path / "a.pdf", pages, 150) == 3
    for ours, read in zip(pages, pypdfium2.PdfDocument(tmp_path / "a.pdf"), strict=True):
        assert read.get_size() == pytest.approx((72 * ours.width / 150, 72 * ours.height / 150))
        (picture,) = read.get_objects()
        assert picture.get_bounds() == pytest.approx((0, 0, *read.get_size()))
        assert np.array_equal(picture.get_bitmap().to_pil().convert("RGB"), ours.convert("RGB"))


def test_a_page_is_let_go_once_it_is_written(tmp_path):
    held = []

    def pages():
        for _ in range(10):
            assert sum(page() is not None for page in held) <= 2
            held.append(weakref.ref(page := Image.effect_noise((64, 64), 40).convert("RGB")))
            yield page

    assert write_pdf(tmp_path / "a.pdf", pages(), 300) == 10
