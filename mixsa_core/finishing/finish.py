"""The paper's last step, which turns a decoded picture into ink on white paper."""

from __future__ import annotations

import torch
from torch import Tensor

from ..diffusion.sd1 import VAE_PAPER
from ..pictures.filters import bilateral, peak_within
from ..pictures.tensors import Size, resize_grey

MODES = ("paper", "two_level")
PAPER_THRESHOLD = 230

# Fixed, and not fitted to each picture, so that the frames of a video do not flicker.
CONTRAST = 1.15
SMOOTHING_RADIUS = 2
SMOOTHING_SPACE = 1.5
SMOOTHING_TONE = 0.08


def finish(grey: Tensor, mode: str, threshold: int, size: Size | None = None) -> Tensor:
    """Smooths, raises the contrast and whitens. Enlarging before whitening keeps edges sharp."""
    grey = bilateral(grey, SMOOTHING_RADIUS, SMOOTHING_SPACE, SMOOTHING_TONE)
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
    drawn = peak_within(start < 1, 1)
    paper = grey > torch.where(drawn, VAE_PAPER, PAPER_THRESHOLD / 255)
    ink = resize_grey((1 - grey).masked_fill_(paper, 0), size)
    return 1 - ink.masked_fill_(ink < 1 - VAE_PAPER, 0)
