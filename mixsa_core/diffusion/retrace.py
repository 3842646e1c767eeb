"""A few-step stand-in for DDIM that solves only for what the mixing changes.

The inversion keeps each point u at which it asked the network, and the answer D(u). Sampling
follows the deviation δ from that trail, which obeys DDIM's equation with the denoiser
D_mixed(u + δ) − D(u). The inversion's own error cancels, so with no mixing the picture comes back
exactly, however few the steps.
"""

from __future__ import annotations

import math
from itertools import pairwise

import torch
from torch import Tensor

from .ddim import Denoiser
from .sd1 import FIRST_TIMESTEP

# The last sigma is this, over the number of steps.
FINEST = 1.8


def geometric_sigmas(training_sigmas: Tensor, steps: int) -> Tensor:
    """Evenly spaced in log sigma, each on a timestep that the network was trained on."""
    logs = training_sigmas.log()
    wanted = torch.linspace(math.log(FINEST / steps), float(logs[FIRST_TIMESTEP]), steps)
    timesteps = (logs - wanted[:, None]).abs().argmin(1).unique()
    return torch.cat([training_sigmas[timesteps].flip(0), torch.zeros(1)])


def invert(denoise: Denoiser, x: Tensor, sigmas: Tensor) -> Tensor:
    """Asks the network where the last slope says the step will land, then takes the new one."""
    origin, slope = x, torch.zeros_like(x)
    probes, answers = [], []
    for sigma, sigma_next in pairwise(sigmas.flip(0)):
        probes.append(x + (sigma_next - sigma) * slope)
        answers.append(denoise(probes[-1], sigma_next))
        slope = (probes[-1] - answers[-1]) / sigma_next
        x = x + (sigma_next - sigma) * slope
    return torch.stack([x, origin, *probes[::-1], *answers[::-1]], 1)


def sample(denoise: Denoiser, trail: Tensor, sigmas: Tensor) -> Tensor:
    """DPM-Solver++(2M) on the deviation."""
    origin, (probes, answers) = trail[:, 1], trail[:, 2:].chunk(2, 1)
    deviation = previous = torch.zeros_like(origin)
    for step, (sigma, sigma_next) in enumerate(pairwise(sigmas)):
        probe, answer = probes[:, step], answers[:, step]
        change = target = denoise(probe + deviation, sigma) - answer
        if step > 0 and sigma_next > 0:
            ratio = (sigma / sigma_next).log() / (sigmas[step - 1] / sigma).log()
            target = change + (change - previous) * ratio / 2
        deviation, previous = target.lerp(deviation, sigma_next / sigma), change
    return origin + deviation
