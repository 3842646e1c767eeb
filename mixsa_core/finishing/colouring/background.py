"""Which lines a page has outside its subject."""

from __future__ import annotations

import torch
from torch import Tensor

from ...pictures.filters import borders_of, depth, pieces, spread, touching
from ..vector.paths import inked
from .details import bridges, spaced
from .regions import closing
from .setting import Divide

# The share of a shape outside the mask that is like the subject, if it is a limb that was missed.
AKIN = 0.3
# A portrait needs no ground, and its head should stand clear: a line must be worth this much more.
BEHIND_A_PORTRAIT = 0.3


def walls_of(regions: Tensor, inside: Tensor, akin: Tensor) -> Tensor:
    """A background's shape is a riddle, unless it is of the subject's kind or reaches the frame."""
    numbers, rim = regions.flatten(), torch.ones_like(inside)
    rim[1:-1, 1:-1] = False
    is_known = numbers.bincount((inside | akin).flatten().float()) > AKIN * numbers.bincount()
    is_known[regions[rim]] = True
    if (outside := is_known[regions] & ~inside).any():
        regions = regions.where(is_known[regions], spread(regions, outside))
    piece = pieces(walls := borders_of(regions))
    spanning = torch.isin(piece, piece[:, 0]) & torch.isin(piece, piece[:, -1])
    return touching(walls, inside | spanning)


def setting_round(
    inside: Tensor, lines: Tensor, divides: list[Divide], least: float, spacing: float
) -> Tensor:
    """The divides that are worth enough, where they add a shape to those of the lines."""
    size = (lines.shape[0], lines.shape[1])
    least += BEHIND_A_PORTRAIT * min(2 * float(inside[-1].float().mean()), 1)
    worthy = [divide.path for divide in divides if divide.worth > least]
    others = lines & (depth(~inside) > 4)
    strokes = spaced(worthy, depth(~others) < spacing, spacing, 3 * spacing)
    added = inked(strokes, 3, size)
    added = (added | inked(bridges(strokes, lines | added, 2 * spacing), 3, size)) & ~inside
    return added & (depth(~closing(lines | added)) < 3)
