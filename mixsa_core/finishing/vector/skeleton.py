"""A thinned drawing as branches of pixels that meet at nodes, all in flat arrays.

Link or branch number n has the ends 2n and 2n + 1, so `end ^ 1` is its other end.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...pictures.strokes import Bitmap
from .paths import Indices, Path

NONE = -1


@dataclass(frozen=True)
class Skeleton:
    points: Path
    pixels: Indices
    """The points of one branch after another."""
    ends: Indices
    """Each end's place in `pixels`."""

    @property
    def nodes(self) -> Indices:
        """The point that each end lies on."""
        return self.pixels[self.ends]

    @property
    def lengths(self) -> Indices:
        """For each end, the pixels of its branch."""
        return (self.ends[1::2] - self.ends[::2] + 1).repeat(2)

    def keeping(self, ends: Bitmap) -> Skeleton:
        """Without the branches that have an end not marked."""
        return Skeleton(self.points, self.pixels, self.ends[(ends[::2] & ends[1::2]).repeat(2)])

    def along(self, steps: Indices) -> Indices:
        """The point that lies so many pixels in from each end."""
        inwards = np.tile([1, -1], len(self.ends) // 2)
        return self.pixels[self.ends + inwards * np.minimum(steps, self.lengths - 1)]


def skeleton_of(middle: Bitmap) -> Skeleton:
    points, nodes = _links(middle)
    degrees = np.bincount(nodes, minlength=len(points))
    # Where just two ends meet, each is their sum less the other.
    ends = np.arange(len(nodes))
    sums = np.bincount(nodes, ends, len(points)).astype(int)
    order, stops = chains(np.where(degrees[nodes] == 2, sums[nodes] - ends, NONE))
    dots = np.flatnonzero(degrees == 0)
    pixels = np.r_[np.insert(nodes[order], stops, nodes[order[stops - 1] ^ 1]), dots.repeat(2)]
    stops = np.r_[stops + np.arange(1, len(stops) + 1), np.zeros(len(dots), int)]
    stops[len(stops) - len(dots) :] = len(pixels) - 2 * np.arange(len(dots))[::-1]
    return Skeleton(points, pixels, np.stack([np.r_[0, stops[:-1]], stops - 1], 1).ravel())


def chains(partners: Indices) -> tuple[Indices, Indices]:
    """Strings pieces together. Gives the end by which each is entered, and where chains stop."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    ends = np.arange(len(partners))
    following = partners[ends ^ 1]
    linked = following != NONE
    graph = csr_array(
        (np.ones(linked.sum()), following[linked], np.r_[0, linked.cumsum()]), (len(ends),) * 2
    )
    count, chain = connected_components(graph, directed=False)
    # A ring has no last piece, and is given one.
    last = np.empty(count, int)
    last[chain] = ends
    last[chain[~linked]] = ends[~linked]
    following[last] = NONE
    # Each piece's distance from the last, by pointers that reach twice as far each round.
    entered = np.flatnonzero(chain < chain[ends ^ 1])
    distance, active = (following != NONE).astype(int), entered
    while len(active := active[following[active] != NONE]):
        ahead = following[active]
        distance[active], following[active] = distance[active] + distance[ahead], following[ahead]
    sizes = np.bincount(chain[entered], minlength=count)
    stops = sizes.cumsum()
    order = np.empty(len(entered), int)
    order[stops[chain[entered]] - 1 - distance[entered]] = entered
    return order, stops[sizes > 0]


def _links(middle: Bitmap) -> tuple[Path, Indices]:
    """The pixels' centres, and for each link between neighbours its two pixels."""
    rows, columns = np.nonzero(middle)
    numbers = np.full(np.add(middle.shape, 2), NONE, np.int32)
    numbers[rows + 1, columns + 1] = own = np.arange(len(rows))
    right, below, left, down_right, down_left = (
        numbers[rows + 1 + y, columns + 1 + x]
        for y, x in ((0, 1), (1, 0), (0, -1), (1, 1), (1, -1))
    )
    # A corner that can be walked round needs no diagonal too.
    down_right[(below != NONE) | (right != NONE)] = NONE
    down_left[(below != NONE) | (left != NONE)] = NONE
    pairs = [
        np.stack([own, other], 1)[other != NONE] for other in (right, below, down_right, down_left)
    ]
    return np.stack([columns, rows], 1, dtype=float) + 0.5, np.concatenate(pairs).ravel()
