"""DDIM and its inverse, on x = x₀ + σ·ε.

Sigmas descend, end in zero, and stay in main memory, so that no step waits for the device.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor

Denoiser = Callable[[Tensor, float], Tensor]
"""Estimates x₀ from x and σ."""


def leading_sigmas(training_sigmas: Tensor, steps: int) -> Tensor:
    """The timesteps of Stable Diffusion's own DDIM: 1, 21, … 981 for 50 steps."""
    rising = training_sigmas[1 :: len(training_sigmas) // steps][:steps]
    return rising.new_tensor([*rising.flip(0).tolist(), 0])


def sample(denoise: Denoiser, trail: Tensor, sigmas: Tensor) -> Tensor:
    x = trail[:, 0]
    for sigma, sigma_next in pairwise(sigmas):
        x = denoise(x, float(sigma)).lerp(x, float(sigma_next / sigma))
    return x


def invert(denoise: Denoiser, x: Tensor, sigmas: Tensor) -> Tensor:
    """Each step asks the network at the sigma it steps to, so every sampling sigma has features."""
    for sigma, sigma_next in pairwise(sigmas.flip(0)):
        x = x + (sigma_next - sigma) * slope_above(denoise, x, float(sigma), float(sigma_next))
    return x[:, None]


def slope_above(denoise: Denoiser, x: Tensor, sigma: float, sigma_next: float) -> Tensor:
    """ε at the next sigma, of a latent that is still at the lower one."""
    # The host divides its input by √(1 + σ²).
    below, above = torch.tensor([sigma, sigma_next])
    probe = x * ((1 + above**2) / (1 + below**2)).sqrt()
    return (probe - denoise(probe, sigma_next)) / above
