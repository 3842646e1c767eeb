"""A few-step stand-in for DDIM.

Few plain steps leave a latent far too clean for its sigma, above all in its fine detail. So the
inversion weighs all the slopes that it has seen, with weights that are right for Gaussian data of
any deviation: the one case in which the path is known.

It keeps each point u at which it asked the network, and the answer D(u). Sampling follows the
deviation δ from that trail, which obeys DDIM's equation with the denoiser D_mixed(u + δ) − D(u).
What is left of the inversion's error cancels, so with no mixing the picture comes back exactly.
"""

from __future__ import annotations

import math
from itertools import pairwise

import torch
from torch import Tensor

from .ddim import Denoiser
from .sd1 import FIRST_TIMESTEP

# The first question is asked of the clean latent, so its sigma must be low: this, over the steps.
FINEST = 0.5
# A latent's parts deviate by this much, from plain paper's grain to the overall tone.
DEVIATIONS = (0.1, 4.0)
# Keeps the weights small, since a real network is not linear.
RIDGE = 1e-3


def geometric_sigmas(training_sigmas: Tensor, steps: int) -> Tensor:
    """Evenly spaced in log sigma, each on a timestep that the network was trained on."""
    logs = training_sigmas.log()
    finest = max(math.log(FINEST / steps), float(logs[1]))
    wanted = torch.linspace(finest, float(logs[FIRST_TIMESTEP]), steps)
    timesteps = (logs - wanted[:, None]).abs().argmin(1).unique()
    return torch.cat([training_sigmas[timesteps].flip(0), torch.zeros(1)])


def invert(denoise: Denoiser, x: Tensor, sigmas: Tensor) -> Tensor:
    """The trail is the noise, x₀, the points and the answers, the noisiest first."""
    rising = sigmas.tolist()[-2::-1]
    terms, points, answers = [x], [], []
    for sigma, weights in zip(rising, _weights(rising), strict=True):
        points.append(torch.stack([t * w for t, w in zip(terms, weights, strict=True)]).sum(0))
        answers.append(denoise(points[-1], sigma))
        terms.append((points[-1] - answers[-1]) / sigma)
    return torch.stack([points[-1], x, *points[::-1], *answers[::-1]], 1)


def sample(denoise: Denoiser, trail: Tensor, sigmas: Tensor) -> Tensor:
    """DPM-Solver++(2M) on the deviation."""
    origin, (points, answers) = trail[:, 1], trail[:, 2:].chunk(2, 1)
    deviation, change = trail[:, 0] - points[:, 0], torch.zeros_like(origin)
    falling = sigmas.tolist()
    for step, (sigma, sigma_next) in enumerate(pairwise(falling)):
        previous = change
        change = target = denoise(points[:, step] + deviation, sigma) - answers[:, step]
        if step > 0 and sigma_next > 0:
            ratio = math.log(sigma / sigma_next) / math.log(falling[step - 1] / sigma)
            target = change + (change - previous) * ratio / 2
        deviation = target.lerp(deviation, sigma_next / sigma)
    # What the last answer missed of the picture would be a ghost wherever the mixing changed it.
    missed = origin - answers[:, -1]
    kept, changed = (each.square().sum(1, keepdim=True) for each in (missed, change))
    return answers[:, -1] + change + missed * kept / (kept + changed).clamp(min=1e-12)


def _weights(rising: list[float]) -> list[list[float]]:
    """For each point, the weights of x₀ and of the slopes so far."""
    least, most = map(math.log10, DEVIATIONS)
    variances = torch.logspace(least, most, 48, dtype=torch.float64).square()
    terms, found = torch.ones_like(variances)[:, None], []
    for sigma in rising:
        relative = terms / (1 + sigma**2 / variances).sqrt()[:, None]
        gram = relative.T @ relative / len(variances)
        weights = torch.linalg.solve(gram + RIDGE * gram.diag().diag(), relative.mean(0))
        slope = terms @ weights * sigma / (variances + sigma**2)
        terms = torch.cat([terms, slope[:, None]], 1)
        found.append(weights.tolist())
    return found
