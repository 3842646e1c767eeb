"""StyleID's start: the picture's noise, with the reference's mean and spread in each channel."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor


def statistics_of(noise: Tensor, sigma: float) -> Tensor:
    """[batch, spread and mean, channels, 1, 1], at the scale that the network sees."""
    return torch.stack(torch.std_mean(noise, (2, 3), keepdim=True), 1) / math.hypot(1, sigma)


def blended(statistics: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    shares = (each * (w / sum(weights)) for each, w in zip(statistics, weights, strict=True))
    return sum(shares, torch.zeros(()))


def matched(noise: Tensor, sigma: float, statistics: Tensor) -> Tensor:
    spread, mean = torch.std_mean(noise, (2, 3), keepdim=True)
    new_spread, new_mean = (statistics * math.hypot(1, sigma)).unbind(1)
    return (noise - mean) / spread.clamp(min=1e-6) * new_spread + new_mean
