"""Cutting a page up, and putting it together."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from comfyui_mixsa.mixsa_core.jobs import tiles


@given(st.integers(1, 700), st.integers(1, 700), st.sampled_from([64, 200]))
def test_tiles_put_any_page_back_together(height, width, side):
    page = torch.rand(height, width, generator=torch.Generator().manual_seed(0))
    windows = tiles.windows((height, width), side)
    assert torch.allclose(
        tiles.assemble((height, width), ((w, page[w]) for w in windows)), page, atol=1e-5
    )


def test_tiles_of_unequal_tone_fade_into_each_other():
    page = tiles.assemble(
        (512, 960),
        (
            (w, torch.full((512, 512), float(w[1].start > 0)))
            for w in tiles.windows((512, 960), 512)
        ),
    )
    assert page[0].diff().abs().max() < 0.04
