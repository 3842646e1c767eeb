"""Drawing a large page in overlapping tiles."""

from __future__ import annotations

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from ..pictures.tensors import Size, Window

OVERLAP = 1 / 8
"""The least share of a tile that it has in common with its neighbour."""


def windows(page: Size, side: int) -> list[Window]:
    return [(rows, columns) for rows in _spans(page[0], side) for columns in _spans(page[1], side)]


def assemble(page: Size, tiles: Iterable[tuple[Window, Tensor]]) -> Tensor:
    """Fades each tile into its neighbours. Only the page and one tile are held at a time."""
    ink, total = torch.zeros(page), torch.zeros(page)
    for window, tile in tiles:
        weight = _fade(tile.shape[0])[:, None] * _fade(tile.shape[1])
        ink[window].addcmul_(weight, 1 - tile)
        total[window] += weight
    return 1 - ink.div_(total)


def _spans(length: int, side: int) -> list[slice]:
    if length <= side:
        return [slice(0, length)]
    gaps = math.ceil((length - side) / (side * (1 - OVERLAP)))
    starts = (round(gap * (length - side) / gaps) for gap in range(gaps + 1))
    return [slice(start, start + side) for start in starts]


def _fade(length: int) -> Tensor:
    inwards = torch.arange(length) + 0.5
    ramp = (torch.minimum(inwards, inwards.flip(0)) / (OVERLAP * length)).clamp(max=1)
    # Flat at its foot, where a tile is least reliable.
    return torch.sin(ramp * math.pi / 2).square()
