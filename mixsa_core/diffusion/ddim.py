"""DDIM and its inverse, on x = x₀ + σ·ε.

Sigmas descend, end in zero, and stay in main memory, so that no step waits for the device.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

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
        # The host divides its input by √(1 + σ²), and this latent is still at the lower σ.
        probe = x * ((1 + sigma_next**2) / (1 + sigma**2)).sqrt()
        epsilon = (probe - denoise(probe, float(sigma_next))) / sigma_next
        x = x + (sigma_next - sigma) * epsilon
    return x[:, None]
