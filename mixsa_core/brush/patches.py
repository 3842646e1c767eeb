"""Attention with a drawing's own patches as keys and values.

With patches for a data set, the best denoiser is attention in closed form (Qiu, Kutulakos and
Lindell, 2026). As the noise goes to zero, its softmax becomes a choice of the nearest key.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..diffusion.mixing import PAPER_ZETA
from ..pictures.filters import blurred, flow_of, ramp, smeared

SIDE = 8
STRIDE = SIDE // 2
KEYS = 6000
COMPONENTS = 24
# So that the scores stay in a CPU's cache.
QUERIES_AT_ONCE = 256


@dataclass(frozen=True)
class Patches:
    """Keys are the drawing as a clean line would have it, and values the drawing as it is."""

    keys: Tensor
    values: Tensor
    basis: Tensor
    """The keys' principal components, in which they are compared."""

    @classmethod
    def of(cls, ink: Tensor) -> Patches:
        clean = blurred(smeared(ink, flow_of(blurred(ink, 0.7), 2)[0], 1.0), 0.35)
        inked = (blurred(ink, 2) > 0.03 * ink.max()).nonzero()
        seeded = torch.Generator().manual_seed(0)
        rows, columns = inked[torch.randint(len(inked), (KEYS,), generator=seeded)].T

        def cut(picture: Tensor) -> Tensor:
            windows = F.pad(picture, (STRIDE,) * 4).unfold(0, SIDE, 1).unfold(1, SIDE, 1)
            # Mirrored and turned by whole pixels, since resampling would wash out the grain.
            a, b, c, d = windows[rows, columns].chunk(4)
            paper = torch.zeros(1, SIDE, SIDE)
            return torch.cat([a, b.flip(1, 2), c.flip(1), d.transpose(1, 2), paper]).flatten(1)

        keys = cut(clean)
        return cls(keys, cut(ink), torch.linalg.eigh(keys.T @ keys).eigenvectors[:, -COMPONENTS:])

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.values.nbytes

    def touch(self, guide: Tensor, zeta: Tensor) -> Tensor:
        """What to add to `guide`: the grain of the nearest patches, and then their shapes too."""
        keys, values, basis = (each.to(guide) for each in (self.keys, self.values, self.basis))
        padded = F.pad(guide[None, None], (STRIDE, SIDE, STRIDE, SIDE))
        queries = F.unfold(padded, SIDE, stride=STRIDE)[0].T
        inked = queries.amax(1) > 0.02
        offers = keys @ basis
        bias, asks = -offers.square().sum(1) / 2, (queries[inked] @ basis).split(QUERIES_AT_ONCE)
        chosen = torch.cat([torch.addmm(bias, some, offers.T).max(1).indices for some in asks])

        def laid(patches: Tensor) -> Tensor:
            every = torch.zeros_like(queries).index_put_((inked,), patches)
            page = F.fold(every.T[None], padded.shape[2:], SIDE, stride=STRIDE)[0, 0]
            return page[STRIDE:-SIDE, STRIDE:-SIDE]

        window = hann(SIDE).to(guide)
        # Grain is unrelated from patch to patch, so it is its power that must add up to one.
        grain = laid((values - keys)[chosen] * window.sqrt())
        shapes = laid((keys[chosen] - queries[inked]) * window)
        return ramp(zeta, 0, PAPER_ZETA) * grain + zeta**2 * shapes


def hann(side: int) -> Tensor:
    """Flat, like a patch. Windows half a side apart add up to one."""
    edge = torch.sin((torch.arange(side) + 0.5) * math.pi / side) ** 2
    return (edge[:, None] * edge).flatten()
