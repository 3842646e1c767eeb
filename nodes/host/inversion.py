"""The value that DDIM Invert hands to the other nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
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
    layout: Tensor = field(repr=False)
    """Of its first picture."""
    is_blank: bool
    solver: Solver = field(repr=False)
    trail: Tensor = field(repr=False)
    """What that solver samples from."""

    @classmethod
    def joined(cls, parts: Sequence[Inversion]) -> Inversion:
        """Of pictures that were inverted alike."""
        return replace(
            parts[0],
            latent=torch.cat([part.latent for part in parts]),
            features=Features.joined([part.features for part in parts]),
            picture=" ".join(part.picture for part in parts),
            is_blank=any(part.is_blank for part in parts),
            trail=torch.cat([part.trail for part in parts]),
        )

    @property
    def nbytes(self) -> int:
        return self.latent.nbytes + self.features.nbytes + self.trail.nbytes

    def with_features_on(self, device: torch.device) -> Inversion:
        return replace(self, features=self.features.moved(device))
