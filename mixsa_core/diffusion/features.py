"""What self-attention sees during an inversion, kept by block and by noise level.

Q, K and V are bias-free linear maps of one tensor, the block's normalised input. Keeping that
tensor keeps all three, and mixing it mixes the queries.
"""

from __future__ import annotations

import bisect
import math
import re
from collections.abc import Sequence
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
    """For each layer and sigma, a [rows, columns, channels] tensor for each picture."""

    maps: dict[int, dict[float, tuple[Tensor, ...]]] = field(default_factory=dict, repr=False)

    @classmethod
    def joined(cls, parts: Sequence[Features]) -> Features:
        """Of pictures that were inverted alike. It copies nothing."""
        return cls(
            {
                layer: {s: sum((part.maps[layer][s] for part in parts), ()) for s in track}
                for layer, track in parts[0].maps.items()
            }
        )

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(sorted(self.maps))

    @property
    def nbytes(self) -> int:
        return sum(
            each.nbytes for track in self.maps.values() for kept in track.values() for each in kept
        )

    def moved(self, device: torch.device) -> Features:
        return Features(
            {
                layer: {s: tuple(each.to(device) for each in kept) for s, kept in track.items()}
                for layer, track in self.maps.items()
            }
        )

    def at(self, layer: int, sigma: float, like: Tensor) -> Tensor:
        """Interpolated in log sigma and clamped at the ends, with `like`'s device and precision."""
        track = self.maps[layer]
        sigmas = sorted(track)
        sigma = min(max(sigma, sigmas[0]), sigmas[-1])
        index = bisect.bisect_left(sigmas, sigma)
        above = _batch(track[sigmas[index]], like)
        # Deep Shrink changes a block's grid from one step to the next.
        if sigmas[index] == sigma or track[sigmas[index - 1]][0].shape != above.shape[1:]:
            return above
        low, high = sigmas[index - 1 : index + 1]
        return _batch(track[low], like).lerp(above, math.log(sigma / low) / math.log(high / low))


class Recorder:
    """Records one picture into room set aside beforehand: a host may reuse a pass's own memory."""

    def __init__(self, nbytes: int, device: torch.device) -> None:
        self.features = Features()
        self._room = torch.empty(nbytes // STORED_AS.itemsize, dtype=STORED_AS, device=device)

    def record(self, tokens: Tensor, call: BlockCall) -> None:
        track = self.features.maps.setdefault(call.layer, {})
        if call.sigma in track:
            return
        count = tokens.numel()
        if count > len(self._room):  # Another patch has enlarged the grid.
            kept = tokens.to("cpu", STORED_AS, copy=True)
        else:
            kept, self._room = self._room[:count].view_as(tokens).copy_(tokens), self._room[count:]
        track[call.sigma] = (kept.unflatten(0, call.grid),)


def sent(values: Tensor, like: Tensor) -> Tensor:
    """With `like`'s device and precision. Only a copy back to main memory has to be waited for."""
    return values.to(like, non_blocking=values.is_cpu)


def _batch(kept: tuple[Tensor, ...], like: Tensor) -> Tensor:
    return torch.stack([sent(each, like) for each in kept])
