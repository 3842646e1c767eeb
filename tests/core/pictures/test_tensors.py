"""Working sizes and masks."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from comfyui_mixsa.mixsa_core.pictures.tensors import masks_for, working_size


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
