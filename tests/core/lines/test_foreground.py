"""Completing a subject, and cutting a photo down to it."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from comfyui_mixsa.mixsa_core.lines.foreground import (
    CROP_SHAPES,
    cropped_to,
    missed_by,
    mistaken_by,
)


@given(st.integers(0, 299), st.integers(0, 399), st.integers(1, 300), st.integers(1, 400))
def test_a_crop_keeps_all_of_the_subject_in_one_of_a_few_shapes(top, left, height, width):
    subject = torch.zeros(300, 400)
    subject[top : top + height, left : left + width] = 1
    crop = cropped_to(subject[None, ..., None], subject)[0, ..., 0]
    assert crop.sum() == subject.sum()
    assert any(len(crop) / len(crop.T) == pytest.approx(a / b, rel=0.06) for a, b in CROP_SHAPES)
    assert len(crop) <= 1.5 * (1.3 * max(height, width) + 32)


@pytest.mark.parametrize(("tone", "share"), [(0.5, 1), (0.9, 0)], ids=["a sail", "the sky"])
def test_a_part_that_means_the_same_is_added_unless_it_is_the_background_showing(tone, share):
    subject, photo = torch.zeros(200, 200), torch.full((1, 200, 200, 3), 0.9)
    meanings = torch.eye(2)[0].repeat(20, 20, 1)
    meanings[3:17, 5:15] = torch.eye(2)[1]
    subject[100:170, 50:150], photo[0, 100:170, 50:150], photo[0, 30:100, 50:150] = 1, 0.2, tone
    assert missed_by(subject, meanings, photo)[40:100, 60:140].float().mean() == share


@pytest.mark.parametrize(("tone", "share"), [(0.1, 1), (0.5, 0)], ids=["black", "grey"])
def test_a_black_coat_is_added_though_it_has_the_colour_of_the_night_behind_it(tone, share):
    subject, photo = torch.zeros(200, 200), torch.full((1, 200, 200, 3), tone)
    meanings = torch.eye(2)[0].repeat(20, 20, 1)
    meanings[3:, 5:15] = torch.eye(2)[1]
    subject[30:100, 50:150], photo[0, 30:100, 50:150] = 1, 0.8
    assert missed_by(subject, meanings, photo)[105:, 60:140].float().mean() == share


@pytest.mark.parametrize(("kind", "share"), [(0, 1), (2, 0)], ids=["background", "a held thing"])
def test_what_a_mask_has_of_the_background_is_found_and_a_held_thing_is_not(kind, share):
    subject, meanings = torch.zeros(300, 300), torch.eye(3)[0].repeat(30, 30, 1)
    meanings[10:25, 8:22], meanings[5:10, 8:22] = torch.eye(3)[[1, kind]]
    subject[50:250, 80:220] = 1
    mistaken = mistaken_by(subject, meanings, torch.full((1, 300, 300, 3), 0.5))
    assert mistaken[55:90, 90:210].float().mean() == share
    assert not mistaken[105:].any()
