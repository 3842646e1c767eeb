"""What the method needs to know of Stable Diffusion 1.x."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from ..pictures.tensors import Size

LATENT_CHANNELS = 4
TRAINING_STEPS = 1000
# Where 50 steps of its own DDIM begin.
FIRST_TIMESTEP = 981

# The decoder blocks that have self-attention, and how often each one's grid is halved.
LEVELS = {3: 2, 4: 2, 5: 2, 6: 1, 7: 1, 8: 1, 9: 0, 10: 0, 11: 0}

# Its VAE gives white back as 0.98 or a little more.
VAE_PAPER = 0.97
# Past a rim of this many cells, the latent varies by 0.2 on a flat page and by 10 on a faint line.
VAE_RIM, FLAT_LATENT = 4, 0.5


def training_sigmas() -> Tensor:
    kept = (1 - torch.linspace(0.00085**0.5, 0.012**0.5, TRAINING_STEPS) ** 2).cumprod(0)
    return ((1 - kept) / kept).sqrt()


def token_count(layer: int, latent: Size) -> int:
    return math.prod(math.ceil(side / 2 ** LEVELS[layer]) for side in latent)
