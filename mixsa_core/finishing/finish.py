"""The paper's last step, which turns a decoded picture into ink on white paper."""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..pictures.tensors import Size, resize_grey

MODES = ("paper", "two_level")
PAPER_THRESHOLD = 230
# Stable Diffusion's VAE gives white back as 0.98 or a little more.
VAE_PAPER = 0.97

# Fixed, and not fitted to each picture, so that the frames of a video do not flicker.
CONTRAST = 1.15
SMOOTHING_RADIUS = 2
SMOOTHING_SPACE = 1.5
SMOOTHING_TONE = 0.08
BAND_PIXELS = 200_000


def finish(grey: Tensor, mode: str, threshold: int, size: Size | None = None) -> Tensor:
    """Smooths, raises the contrast and whitens. Enlarging before whitening keeps edges sharp."""
    grey = bilateral(grey)
    if size is not None:
        grey = resize_grey(grey, size)
    pivot = PAPER_THRESHOLD / 255
    grey = grey.sub_(pivot).mul_(CONTRAST).add_(pivot)
    # The threshold is a grey of the picture as it came, so it moves with the contrast.
    cut = PAPER_THRESHOLD + CONTRAST * (min(threshold, 254) - PAPER_THRESHOLD)
    paper, grey = grey > (cut + 0.5) / 255, grey.clamp_(0, 1)
    return paper.float() if mode == "two_level" else grey.masked_fill_(paper, 1)


def light_finish(grey: Tensor, start: Tensor, size: Size) -> Tensor:
    """Only whitens, and least where the `start` has ink: smoothing would smear its hatching."""
    drawn = F.max_pool2d((start < 1).float()[None], 3, 1, 1)[0] > 0
    paper = grey > torch.where(drawn, VAE_PAPER, PAPER_THRESHOLD / 255)
    ink = resize_grey((1 - grey).masked_fill_(paper, 0), size)
    return 1 - ink.masked_fill_(ink < 1 - VAE_PAPER, 0)


def bilateral(grey: Tensor) -> Tensor:
    """Kornia's filter holds every neighbour of every pixel at once, which a large page forbids."""
    radius, width = SMOOTHING_RADIUS, grey.shape[1]
    padded = F.pad(grey[None], (radius,) * 4, mode="replicate")[0]
    offsets = range(-radius, radius + 1)
    disc = [(y, x) for y in offsets for x in offsets if 0 < math.hypot(y, x) <= radius]
    smoothed = torch.empty_like(grey)
    rows = max(1, BAND_PIXELS // width)
    for top in range(0, len(grey), rows):
        band = grey[top : top + rows]
        shift, total = torch.zeros_like(band), torch.ones_like(band)
        for y, x in disc:
            step = padded.narrow(0, top + radius + y, len(band)).narrow(1, radius + x, width) - band
            falloff = (y * y + x * x) / (2 * SMOOTHING_SPACE**2)
            weight = (
                step.square().mul_(-0.5 / SMOOTHING_TONE**2).sub_(falloff).clamp_(min=-30).exp_()
            )
            shift.addcmul_(weight, step)
            total += weight
        smoothed[top : top + rows] = band + shift / total
    return smoothed
