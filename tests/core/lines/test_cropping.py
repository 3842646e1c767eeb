"""Cutting a photo down to its subject."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from comfyui_mixsa.mixsa_core.lines.foreground import CROP_SHAPES, cropped_to


@given(st.integers(0, 299), st.integers(0, 399), st.integers(1, 300), st.integers(1, 400))
def test_a_crop_keeps_all_of_the_subject_in_one_of_a_few_shapes(top, left, height, width):
    subject = torch.zeros(300, 400)
    subject[top : top + height, left : left + width] = 1
    crop = cropped_to(subject[None, ..., None], subject)[0, ..., 0]
    assert crop.sum() == subject.sum()
    assert any(len(crop) / len(crop.T) == pytest.approx(a / b, rel=0.06) for a, b in CROP_SHAPES)
    assert len(crop) <= 1.5 * (1.3 * max(height, width) + 32)
