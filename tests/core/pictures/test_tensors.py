"""Working sizes and masks."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from comfyui_mixsa.mixsa_core.pictures.tensors import masks_for, resize, to_grey, working_size


@given(st.integers(1, 20_000), st.integers(1, 20_000), st.sampled_from([64, 512, 1024]))
def test_a_working_size_suits_the_vae_and_is_bounded(height, width, side):
    rows, columns = working_size((height, width), side)
    assert rows % 8 == columns % 8 == 0
    assert 0.8 * side**2 <= rows * columns <= 1.2 * side**2


@given(st.integers(1, 4), st.integers(1, 40), st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_any_mask_fits_any_batch(batch, height, width, mask_side, shared):
    masks = masks_for(
        torch.ones(batch, height, width, 3), torch.ones(1 if shared else batch, mask_side, 7)
    )
    assert torch.allclose(masks, torch.ones(batch, height, width))


def test_green_is_the_lightest_primary_and_blue_the_darkest():
    assert to_grey(torch.eye(3)).mul(255).round().tolist() == [76, 150, 29]


def test_fine_stripes_shrink_to_an_even_grey():
    stripes = (torch.arange(500) % 2).float().view(1, 1, 500, 1).expand(1, 50, 500, 3)
    assert (resize(stripes, (8, 72)) - 0.5).abs().max() < 0.06
