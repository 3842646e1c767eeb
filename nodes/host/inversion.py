"""The value that DDIM Invert hands to the other nodes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from ...mixsa_core.diffusion.features import Features
from ...mixsa_core.diffusion.solvers import Solver

Conditioning = list[list[Any]]


@dataclass(frozen=True)
class Inversion:
    latent: Tensor = field(repr=False)
    sigmas: Tensor = field(repr=False)
    conditioning: Conditioning = field(repr=False)
    features: Features
    model_fingerprint: str
    picture: str
    """A digest of the latent that was inverted."""
    is_blank: bool
    solver: Solver = field(repr=False)
    trail: Tensor = field(repr=False)
    """What that solver samples from."""

    @property
    def nbytes(self) -> int:
        return self.latent.nbytes + self.features.nbytes + self.trail.nbytes
