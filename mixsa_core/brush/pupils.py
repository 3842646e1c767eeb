"""Finding the dark of the eyes, without which a face is blind."""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..pictures.filters import blurred, dilated, eroded, peak_along, ramp

SIGMAS = (1.5, 2.5, 4.0, 6.5)
# A stray dot up to this sigma passes for a touch of the pen. A larger one would be a blot.
HARMLESS = 1.5
REACH = 20


def find_pupils(light: Tensor) -> Tensor:
    """A map from 0 to 1, from log brightness. It takes in some nostrils and buttons too."""
    # Light rises in every direction from an eye, and not from the corner of a shadow.
    rims = torch.stack([peak_along(light, ray * math.pi / 4, REACH) for ray in range(8)])
    alone, calm = eroded(rims.amin(0) - light, 3) > 0.33, blurred(light, 1.2)
    # An iris has a sharp rim, unlike the soft shadow at the corner of a mouth.
    alone &= dilated(blurred(light, 2) - light, 11) > 0.13
    smooth = [blurred(light, sigma) for sigma in SIGMAS]
    middles = [alone & _eye_like(*scale, calm) for scale in zip(SIGMAS, smooth, strict=True)]
    pupils = torch.zeros_like(light)
    for index, (sigma, middle) in enumerate(zip(SIGMAS, middles, strict=True)):
        if sigma > HARMLESS:
            middle = middle & _has_twin(torch.stack(middles[index - 1 : index + 2]).any(0), sigma)
        shape = ramp(smooth[index] - light, -0.12, 0.04)
        shape *= ramp(blurred(light, 2 * sigma) - light, 0.08, 0.28)
        pupils = torch.maximum(pupils, dilated(middle.float(), round(3 * sigma) | 1) * shape)
    return pupils


def _eye_like(sigma: float, smooth: Tensor, light: Tensor) -> Tensor:
    down, across = torch.gradient(smooth)
    (yy, xy), (xx,) = torch.gradient(down), torch.gradient(across, dim=1)
    # The Hessian's eigenvalues are alike on a dot. On a line, one of them is near 0.
    mean, gap = sigma**2 * (xx + yy) / 2, sigma**2 * torch.hypot((xx - yy) / 2, xy)
    dot = (mean - gap > 0.055) & (gap < 0.55 * mean)
    # An eye has white beside it and a clear cheek below. A gap in hair has more gaps.
    level = eroded(light, 3) if sigma > HARMLESS else light
    whites = torch.minimum(*(peak_along(level, way, round(2.5 * sigma)) for way in (0, math.pi)))
    below = (torch.arange(len(light)) + round(4.5 * sigma + 3)).clamp(max=len(light) - 1)
    cheek = eroded(light, round(4 * sigma + 5) | 1)[below]
    return dot & (whites > smooth + 0.2) & (cheek > smooth + 0.18)


def _has_twin(marked: Tensor, sigma: float) -> Tensor:
    """Whether something is marked about level with each pixel, an eye's distance to one side."""
    cell = round(2 * sigma)
    cells = F.max_pool2d(marked[None].float(), cell, ceil_mode=True)
    down, across = torch.meshgrid(torch.arange(-3, 4), torch.arange(-13, 14), indexing="ij")
    wedges = (across.abs() >= 5) & (down.abs() <= 0.27 * across.abs())
    found = F.conv2d(cells, wedges.float()[None, None], padding="same")[0] > 0.5
    rows, columns = (torch.arange(length) // cell for length in marked.shape)
    return found[rows[:, None], columns]
