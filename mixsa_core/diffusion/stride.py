"""The paper's 50 steps of DDIM, with the network asked at only some of them.

The other answers lie on a line, in log sigma, through two that were given. A finer solver would
converge on another picture than the paper's, whose steps have an error of their own.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from . import ddim, sd1
from .ddim import Denoiser

PAPER_STEPS = 50
PAPER_SIGMAS = ddim.leading_sigmas(sd1.training_sigmas(), PAPER_STEPS).tolist()[::-1]
# Neighbours among those differ by 4% or more.
SAME_SIGMA = 1.01


@dataclass(frozen=True)
class _Trend:
    """The last answer and the one before it, each with its sigma."""

    known: tuple[tuple[float, Tensor], ...] = ()

    def after(self, sigma: float, answer: Tensor) -> _Trend:
        return _Trend((*self.known[-1:], (sigma, answer)))

    def at(self, sigma: float) -> Tensor:
        (first, earlier), (last, later) = self.known[0], self.known[-1]
        if first == last:
            return later
        return earlier.lerp(later, math.log(sigma / first) / math.log(last / first))


def some_sigmas(training_sigmas: Tensor, steps: int) -> Tensor:
    """Of the paper's, as evenly spaced in log sigma as they allow."""
    rising = ddim.leading_sigmas(training_sigmas, PAPER_STEPS)[:-1].flip(0)
    logs, chosen = rising.log(), [0]
    for left in range(min(steps, PAPER_STEPS) - 1, 0, -1):
        wanted = logs[chosen[-1]].lerp(logs[-1], 1 / left)
        free = logs[chosen[-1] + 1 : PAPER_STEPS + 1 - left]
        chosen.append(chosen[-1] + 1 + int((free - wanted).abs().argmin()))
    return torch.cat([rising[chosen].flip(0), torch.zeros(1)])


def invert(denoise: Denoiser, x: Tensor, sigmas: Tensor) -> Tensor:
    """Each stride is taken twice: to where the network is asked, and again with its answer."""
    slopes = _Trend()
    for low, high in pairwise(sigmas.flip(0).tolist()):
        steps = _steps_between(low, high)
        near = _risen(x, steps[:-1], slopes)
        slopes = slopes.after(high, ddim.slope_above(denoise, near, *steps[-1]))
        x = _risen(x, steps, slopes)
    return x[:, None]


def sample(denoise: Denoiser, trail: Tensor, sigmas: Tensor) -> Tensor:
    x, answers = trail[:, 0], _Trend()
    for high, low in pairwise(sigmas.tolist()):
        answers = answers.after(high, denoise(x, high))
        for sigma_next, sigma in reversed(_steps_between(low, high)):
            x = answers.at(sigma).lerp(x, sigma_next / sigma)
    return x


def _steps_between(low: float, high: float) -> list[tuple[float, float]]:
    skipped = (sigma for sigma in PAPER_SIGMAS if 0 < low * SAME_SIGMA < sigma < high / SAME_SIGMA)
    return list(pairwise([low, *skipped, high]))


def _risen(x: Tensor, steps: list[tuple[float, float]], slopes: _Trend) -> Tensor:
    return sum(((above - sigma) * slopes.at(above) for sigma, above in steps), x)
