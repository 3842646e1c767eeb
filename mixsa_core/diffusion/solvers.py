"""The table of solvers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from . import ddim, retrace, stride
from .ddim import Denoiser


@dataclass(frozen=True)
class Solver:
    sigmas: Callable[[Tensor, int], Tensor]
    """Its schedule, from the model's training sigmas and a number of steps."""
    invert: Callable[[Denoiser, Tensor, Tensor], Tensor]
    """From x₀ and the sigmas to a trail, [batch, points, *latent], that begins with the noise."""
    sample: Callable[[Denoiser, Tensor, Tensor], Tensor]
    """From a trail and the sigmas to x₀."""
    is_euler: bool
    """Whether any Euler sampler gets the same from the noise alone."""


SOLVERS = {
    "ddim": Solver(ddim.leading_sigmas, ddim.invert, ddim.sample, is_euler=True),
    "stride": Solver(stride.some_sigmas, stride.invert, stride.sample, is_euler=False),
    "retrace": Solver(retrace.geometric_sigmas, retrace.invert, retrace.sample, is_euler=False),
}
