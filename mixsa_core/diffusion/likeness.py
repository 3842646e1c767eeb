"""Whether two latents show the same scene, whatever each is drawn in."""

from __future__ import annotations

import torch.nn.functional as F
from torch import Tensor

from ..pictures.filters import steepness

CELLS = 16
# An outline is more alike than the first to its own photo, and seldom the second to another.
SAME_SCENE, OTHER_SCENE = 0.3, 0.2


def layout_of(latent: Tensor) -> Tensor:
    """Where one latent is busy, as a vector of length 1."""
    busy = steepness(F.pad(latent.float().cpu(), (1,) * 4, mode="replicate")[0])
    cells = F.adaptive_avg_pool2d(busy[None, 1:-1, 1:-1], CELLS)
    # Most pictures are busiest in the middle, which tells nothing.
    detail = cells - F.avg_pool2d(cells, 5, 1, 2, count_include_pad=False)
    return F.normalize(detail.flatten(), dim=0)


def are_swapped(outline: Tensor, reference: Tensor, photo: Tensor) -> bool:
    """By their layouts: whether the outline is the reference's, and not the photo's."""
    return bool(outline @ reference > SAME_SCENE and outline @ photo < OTHER_SCENE)
