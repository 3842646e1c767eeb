"""What a photo's parts are, by DINOv2: fur is like fur whatever its colour, and unlike a collar."""

from __future__ import annotations

import torch.nn.functional as F
from torch import Tensor

from ..pictures.filters import blurred, ramp, rescaled, steepness
from ..pictures.tensors import Size, resize, scale_to, scaled, size_of
from .detectors import Network
from .networks.dino import PATCH

DESCRIBER = "dinov2"
# Patches with a cosine under the first have nothing in common, and over the second are one thing.
UNLIKE, ALIKE = 0.25, 0.5
HOPS = 4


def meanings_of(photo: Tensor, describer: Network, side: int) -> Tensor:
    """One image as about side² unit vectors, [rows, columns, channels]."""
    grid = scaled(size_of(photo), scale_to(size_of(photo), side))
    rows, columns = (max(2, length) for length in grid)
    tokens = describer(resize(photo, (PATCH * rows, PATCH * columns)).movedim(-1, 1))
    return F.normalize(tokens[0], dim=-1)


def kin_of(mask: Tensor, meanings: Tensor) -> Tensor:
    """How like the masked thing each place is: about 1 on all of it, though the mask has a part."""
    patches, grid = meanings.flatten(0, 1), (meanings.shape[0], meanings.shape[1])
    walk = F.normalize(ramp(patches @ patches.T, UNLIKE, ALIKE), p=1, dim=1)
    kin = given = rescaled(mask, grid).flatten()
    for _ in range(HOPS):
        kin = walk @ kin
    least, usual = kin.quantile(0.02), kin @ given / given.sum()
    kin = (kin - least) / (usual - least + 1e-6)
    return rescaled(kin.view(grid), (mask.shape[0], mask.shape[1]))


def change_of(meanings: Tensor, size: Size) -> Tensor:
    """How fast one thing gives way to another. Texture has little of it."""
    patches = meanings.flatten(0, 1)
    # Each patch also carries its place and some noise, which its likes average out.
    calm = F.normalize((12 * patches @ patches.T).softmax(1) @ patches).view_as(meanings)
    return blurred(rescaled(steepness(calm.movedim(-1, 0)), size), 4)
