"""Centre lines as a graph of points, each with a weight. Every step acts on all points at once."""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..pictures.filters import pieces, thinned
from ..pictures.tensors import Size

AROUND = torch.tensor([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)])
# Each diagonal neighbour in AROUND, and the two straight ones that lead to it as well.
DETOURS = {0: [1, 3], 2: [1, 5], 6: [3, 7], 8: [5, 7]}
LONGEST_SPUR = 3
LONGEST_TAPER = 45
# The mean length of a link, straight or diagonal.
STEP = 1.15
# Rounds of averaging with the neighbours.
STEADYING, EVENING = 11, 40


@dataclass(frozen=True)
class Lines:
    points: Tensor
    """[points, 2]: y and x, in pixels from the page's corner."""
    links: Tensor
    """[links, 2]: the points that each joins."""
    weights: Tensor
    """How much the line matters at each point, from 0 to 1."""
    to_end: Tensor
    """How far each point is from a loose end."""

    def pixels(self, page: Size, grid: Size) -> tuple[Tensor, ...]:
        """Each point's row and column, in a map of the `page` that has the size `grid`."""
        cells = torch.tensor(grid)
        places = (self.points * cells / torch.tensor(page)).long()
        return places.clamp(min=0).minimum(cells - 1).unbind(1)

    def within(self, allowed: Tensor) -> Lines:
        """Only the links that lie on the true pixels of a map as large as the page."""
        page = (allowed.shape[0], allowed.shape[1])
        return replace(self, links=self.links[allowed[self.pixels(page, page)][self.links].all(1)])


def trace(ridges: Tensor, strength: Tensor, weights: Tensor, worth: Tensor) -> Lines:
    """The middle of the marked `ridges`. A piece stays if its `worth` adds up to 1 along it."""
    middle = _without_spurs(thinned(ridges))
    piece = pieces(middle)[middle]
    middle[middle.clone()] = torch.bincount(piece, worth[middle])[piece] >= 1

    pixels, neighbours = _graph(middle)
    own = torch.arange(len(pixels))[:, None].expand_as(neighbours)
    is_end = (neighbours != own).sum(1) <= 1
    pull = _around(F.pad(strength.clamp(min=1e-3), (1, 1, 1, 1)), pixels) ** 3
    points = pixels + 0.5 + pull @ AROUND.float() / pull.sum(1, keepdim=True)
    weights, to_end = weights[middle], torch.where(is_end, 0.0, LONGEST_TAPER)
    for _ in range(STEADYING):
        points = torch.where(is_end[:, None], points, points[neighbours].mean(1))
    for _ in range(EVENING):
        weights = weights[neighbours].mean(1)
    for _ in range(round(LONGEST_TAPER / STEP)):
        to_end = torch.minimum(to_end, to_end[neighbours].amin(1) + STEP)
    onward = neighbours > own
    return Lines(points, torch.stack([own[onward], neighbours[onward]], 1), weights, to_end)


def _graph(middle: Tensor) -> tuple[Tensor, Tensor]:
    """The marked pixels, and four neighbours of each. It stands in itself for those it lacks."""
    pixels = middle.nonzero()
    own = torch.arange(len(pixels))
    numbers = torch.full(middle.shape, -1).masked_scatter_(middle, own)
    found = _around(F.pad(numbers, (1, 1, 1, 1), value=-1), pixels)
    found[:, 4] = -1
    for diagonal, straight in DETOURS.items():
        found[(found[:, straight] >= 0).any(1), diagonal] = -1
    found = found.topk(4, dim=1).values
    return pixels, torch.where(found >= 0, found, own[:, None])


def _around(padded: Tensor, pixels: Tensor) -> Tensor:
    return padded[(pixels[:, None] + 1 + AROUND).unbind(-1)]


def _without_spurs(middle: Tensor) -> Tensor:
    """Peels every loose end back, then regrows those that did not reach a junction."""
    pixels, neighbours = _graph(middle)
    linked = neighbours != torch.arange(len(pixels))[:, None]
    alive, peeled = torch.ones(len(pixels), dtype=torch.bool), []
    for _ in range(LONGEST_SPUR):
        peeled.append(alive & ((linked & alive[neighbours]).sum(1) == 1))
        alive &= ~peeled[-1]
    tips = alive & ((linked & alive[neighbours]).sum(1) <= 1)
    for layer in reversed(peeled):
        tips = layer & (linked & tips[neighbours]).any(1)
        alive |= tips
    return middle.masked_scatter(middle, alive)
