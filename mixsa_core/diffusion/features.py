"""What self-attention sees during an inversion, kept by block and by noise level.

Q, K and V are bias-free linear maps of one tensor, the block's normalised input. Keeping that
tensor keeps all three, and mixing it mixes the queries.
"""

from __future__ import annotations

import bisect
import math
import re
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import MixSAError
from ..pictures.tensors import Size
from .blocks import BlockCall
from .sd1 import LEVELS

PAPER_LAYERS = (10, 11)
STORED_AS = torch.float16


def parse_layers(text: str) -> tuple[int, ...]:
    words = re.findall(r"[^\s,;]+", text.lower())
    if words == ["none"]:
        return ()
    known = {str(layer) for layer in LEVELS}
    for word in words:
        if word not in known:
            raise MixSAError(
                f"'{word[:20]}' is not a layer with self-attention. SD1.x has it in decoder blocks "
                "3 to 11: list some of those, such as '10, 11', or write 'none'."
            )
    return tuple(sorted({int(word) for word in words}))


def regrid(maps: Tensor, grid: Size) -> Tensor:
    """[batch, rows, columns, channels] resampled in 2-D, as [batch, tokens, channels]."""
    if maps.shape[1:3] != grid:
        maps = F.interpolate(maps.movedim(-1, 1), grid, mode="bilinear").movedim(1, -1)
    return maps.flatten(1, 2)


@dataclass(frozen=True)
class Features:
    """For each layer and sigma, a [batch, rows, columns, channels] tensor in main memory."""

    maps: dict[int, dict[float, Tensor]] = field(default_factory=dict, repr=False)

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(sorted(self.maps))

    @property
    def nbytes(self) -> int:
        return sum(kept.nbytes for track in self.maps.values() for kept in track.values())

    def record(self, tokens: Tensor, call: BlockCall) -> None:
        grid = call.require_grid(tokens)
        kept = tokens[: call.pictures].unflatten(1, grid).to("cpu", STORED_AS, copy=True)
        self.maps.setdefault(call.layer, {}).setdefault(call.sigma, kept)

    def at(self, layer: int, sigma: float, like: Tensor) -> Tensor:
        """Interpolated in log sigma and clamped at the ends, with `like`'s device and precision."""
        track = self.maps[layer]
        sigmas = sorted(track)
        sigma = min(max(sigma, sigmas[0]), sigmas[-1])
        index = bisect.bisect_left(sigmas, sigma)
        above = track[sigmas[index]].to(like)
        # Deep Shrink changes a block's grid from one step to the next.
        if sigmas[index] == sigma or track[sigmas[index - 1]].shape != above.shape:
            return above
        low, high = sigmas[index - 1 : index + 1]
        return track[low].to(like).lerp(above, math.log(sigma / low) / math.log(high / low))
