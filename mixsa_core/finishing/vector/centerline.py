"""One path down the middle of each stroke."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ...pictures.strokes import Bitmap
from .paths import Indices, Path, parted
from .skeleton import NONE, Skeleton, chains, skeleton_of

# Two branches are one stroke if the pen turns by less than this between them, in radians.
SHARPEST_TURN = 1.0
HEADING_PIXELS = 16
SPUR = 3
# Two forks that are merged have this many ends at the most.
MOST_ENDS = 6


def trace_centerlines(middle: Tensor, inward: Tensor) -> list[Path]:
    """A point for each pixel of the thinned ink. `inward` is how far each is from the paper."""
    if not middle.any():
        return []
    skeleton, widths = skeleton_of(middle.numpy()), 2 * inward[middle].numpy()
    skeleton, meeting = _merge_crossings(_prune_spurs(skeleton, widths), widths)
    order, stops = chains(_partners(skeleton, meeting))
    # Each branch goes from where it meets others, through its own pixels, to where it next does.
    counts = skeleton.lengths[order] + 2
    firsts = counts.cumsum() - counts
    steps = np.arange(counts.sum()) - (firsts + 1).repeat(counts)
    places = skeleton.ends[order].repeat(counts) + steps * (1 - 2 * (order & 1)).repeat(counts)
    pixels = skeleton.pixels.take(places, mode="clip")
    pixels[firsts], pixels[firsts + counts - 1] = meeting[order], meeting[order ^ 1]
    stops = counts.cumsum()[stops - 1]
    fresh = np.r_[True, pixels[1:] != pixels[:-1]]
    fresh[stops[:-1]] = True
    fresh[stops - 1] |= np.add.reduceat(fresh, np.r_[0, stops[:-1]]) == 1  # A dot needs two points.
    return parted(skeleton.points[pixels[fresh]], fresh.cumsum()[stops - 1])


def _degrees(nodes: Indices) -> Indices:
    """For each end, how many meet where it lies."""
    return np.bincount(nodes)[nodes]


def _prune_spurs(skeleton: Skeleton, widths: NDArray[np.float32]) -> Skeleton:
    """Thinning grows a twig towards each bump. It hardly leaves the stroke."""
    nodes, lengths = skeleton.nodes, skeleton.lengths
    degrees, kept = _degrees(nodes), np.ones(len(nodes), bool)
    tips = degrees[np.arange(len(nodes)) ^ 1] == 1
    roots = np.flatnonzero(tips & (degrees > 2) & (lengths <= widths[nodes] / 2 + SPUR))
    # The shortest go first, and two branches always stay.
    roots = roots[np.lexsort((lengths[roots], nodes[roots]))]
    rank = np.arange(len(roots)) - np.searchsorted(nodes[roots], nodes[roots])
    kept[roots[rank < degrees[roots] - 2]] = False
    return skeleton.keeping(kept)


def _merge_crossings(skeleton: Skeleton, widths: NDArray[np.float32]) -> tuple[Skeleton, Indices]:
    """Thinning splits a crossing into two forks and a link. Their ends now meet at its middle."""
    pairs, lengths = skeleton.nodes.reshape(-1, 2), skeleton.lengths
    forks = (_degrees(skeleton.nodes).reshape(-1, 2) > 2).all(1) & (pairs[:, 0] != pairs[:, 1])
    links = np.flatnonzero(forks & (lengths[::2] <= widths[pairs].sum(1)))
    links = links[_matching(pairs[links], lengths[2 * links])]
    meeting, kept = np.arange(len(skeleton.points)), np.ones(len(lengths), bool)
    meeting[pairs[links]] = skeleton.along(lengths // 2)[2 * links, None]
    kept[2 * links] = False
    skeleton = skeleton.keeping(kept)
    return skeleton, meeting[skeleton.nodes]


def _partners(skeleton: Skeleton, meeting: Indices) -> Indices:
    """The end that the pen goes on into from each, as straight as it can."""
    ahead = skeleton.points[skeleton.along(np.array(HEADING_PIXELS))] - skeleton.points[meeting]
    headings, ends = np.arctan2(*ahead.T), np.argsort(meeting, kind="stable")
    pairs = np.concatenate([np.stack([ends[:-n], ends[n:]], 1) for n in range(1, MOST_ENDS)])
    pairs = pairs[meeting[pairs[:, 0]] == meeting[pairs[:, 1]]]
    turns = np.abs(np.abs(headings[pairs[:, 0]] - headings[pairs[:, 1]]) - np.pi)
    possible = (turns < SHARPEST_TURN) | (_degrees(meeting)[pairs[:, 0]] == 2)
    chosen = pairs[possible][_matching(pairs[possible], turns[possible])]
    partners = np.full(len(meeting), NONE)
    partners[chosen] = chosen[:, ::-1]
    return partners


def _matching(pairs: Indices, costs: np.ndarray) -> Bitmap:
    """Takes the cheapest pairs first, and no item twice."""
    chosen, taken = np.zeros(len(pairs), bool), np.zeros(pairs.max(initial=0) + 1, bool)
    left = np.argsort(costs, kind="stable")
    while len(left):
        # A pair that is the first choice of both its items can be taken at once.
        first = np.empty(len(taken), int)
        first[pairs[left[::-1]]] = left[::-1, None]
        best = left[(first[pairs[left]] == left[:, None]).all(1)]
        chosen[best] = taken[pairs[best]] = True
        left = left[~taken[pairs[left]].any(1)]
    return chosen
