"""Dividing a picture into regions, whose borders are closed whatever its lines are."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...pictures.filters import (
    blurred,
    borders_of,
    depth,
    peak_within,
    peaks_of,
    pieces,
    spread,
    thinned,
    touching,
)
from ...pictures.strokes import wider_than

# Pixels between the seeds of the first, fine division.
SEED_SPACING = 12
# Between regions of one colour a border counts for the first, and from the second apart in full.
SAME_COLOUR, OTHER_COLOUR = 0.7, 0.3
# How many pixels a subject's border may move, and how strong it has to be on average.
SNAP, LEAST_SUPPORT = 10, 0.45
THIN_MM, SHORTEST_THIN_MM = 4, 6
# A piece of the subject with less than this share of the largest is left out.
CRUMB = 0.06
# Pixels by which a mask stops short of the frame that cuts its subject.
RIM = 5
# A web's strongest edge, its most share of the subject, and its least opening against its size.
CALM, LARGEST_WEB, OPEN = 0.22, 0.06, 0.45
# A body's least share of the subject, and the least strength of the border between two.
SMALLEST_BODY, LEAST_PARTING = 0.05, 0.5
# A rind's inner border against its outer one: an ear has less, and a collar more.
RIND = (0.65, 1.8)
# In crayons.
WIDEST_RIND = 2.2


def snapped(subject: Tensor | None, edges: Tensor) -> Tensor:
    """A soft mask as a hard one whose border runs along the edges. All, if it follows none."""
    from skimage.segmentation import watershed

    if subject is None:
        return torch.ones_like(edges, dtype=torch.bool)
    marked = blurred(subject, 3) > 0.5
    inner, outer = depth(marked) > SNAP, depth(~marked) > SNAP
    if not (marked.any() and outer.any()):
        return torch.ones_like(marked)
    outer[[0, -1]], outer[:, [0, -1]] = ~marked[[0, -1]], ~marked[:, [0, -1]]
    webs = _webs(marked, outer, edges)
    seeds = ((inner | thinned(marked)) & (depth(~webs) > 5)) * 1 + (outer | webs) * 2
    inside = torch.from_numpy(watershed(edges.numpy(), seeds.numpy())) == 1
    inside = F.pad(inside[None, RIM:-RIM, RIM:-RIM].float(), (RIM,) * 4, mode="replicate")[0]
    inside = blurred(inside, 2) > 0.45
    piece = pieces(inside)
    areas = piece[inside].bincount(minlength=2)
    inside &= (areas > CRUMB * areas.max())[piece]
    followed = peak_within(edges, 2)[borders_of(inside)].mean() > LEAST_SUPPORT
    return inside if followed else torch.ones_like(marked)


def _webs(marked: Tensor, outer: Tensor, edges: Tensor) -> Tensor:
    """What a mask spans between two legs: small, and with no edge between it and the outside."""
    calm = wider_than(blurred(edges, 1.5) < CALM, 5)
    opening = borders_of(marked) & touching(calm & ~marked, outer)
    piece = pieces(calm & marked)
    areas = piece.flatten().bincount()
    open_along = piece[peak_within(opening, 1)].bincount(minlength=len(areas))
    is_web = (areas < LARGEST_WEB * marked.sum()) & (open_along > OPEN * areas.sqrt())
    return is_web[piece] & (piece > 0)


def bodies_of(things: Tensor, inside: Tensor, edges: Tensor) -> Tensor:
    """The subject, numbered from 1, as its things and its rest, where an edge parts them."""
    from skimage.measure import label

    rest = wider_than(inside & (things == 0), 4 * SNAP)
    seeds = torch.from_numpy(label(things.where(~rest, things.max() + 1).numpy())).long() * inside
    is_large = seeds.flatten().bincount() > SMALLEST_BODY * inside.sum()
    grown = _flooded(edges, seeds * is_large[seeds] * (depth(~borders_of(seeds)) > 2), inside)
    return _merged(grown, edges / LEAST_PARTING, inside, None) * inside


def thin_parts(marked: Tensor, inside: Tensor, edges: Tensor, mm: float) -> Tensor:
    """One line for each leg, pole or mast that the mask has, and that is too thin to go round."""
    middle = thinned(marked) & ~inside & (depth(marked) < THIN_MM * mm / 2)
    piece = pieces(touching(middle, depth(~inside) < 2))
    lengths = piece.flatten().bincount()
    support = piece.flatten().bincount(peak_within(edges, 3).flatten()) / lengths
    kept = (support > LEAST_SUPPORT) & (lengths > SHORTEST_THIN_MM * mm)
    return depth(~kept[piece] | (piece == 0)) < 1.5


def regions_of(
    edges: Tensor, bodies: Tensor, least: Tensor, colours: Tensor | None, narrowest: Tensor
) -> Tensor:
    """Numbers from 1. A border stays if it is a body's, or as strong as `least` on average."""
    fine = _flooded(edges, _seeds(edges), bodies)
    merged = _merged(fine, edges / least, bodies, colours)
    # A region with no room for a crayon gets no seed, and goes to its neighbours.
    widths = 2 * peaks_of(depth(~borders_of(merged)) / narrowest, merged)
    roomy = widths > torch.where(_is_rind(merged, bodies > 0), WIDEST_RIND, 1)
    return _merged(_flooded(edges, merged * roomy[merged], bodies), edges / least, bodies, colours)


def closing(lines: Tensor) -> Tensor:
    """The middles of those that lie between two shapes."""
    return borders_of(spread(pieces(~lines, neighbours=4), ~lines))


def _is_rind(regions: Tensor, subject: Tensor) -> Tensor:
    """For each region, whether it lies along the subject's outline, as a rim of light does."""
    outline, count = borders_of(subject), int(regions.max()) + 1
    outer, inner = (
        regions[each & subject].bincount(minlength=count)
        for each in (outline, borders_of(regions) & ~outline)
    )
    return (inner > RIND[0] * outer) & (inner < RIND[1] * outer)


def _seeds(edges: Tensor) -> Tensor:
    calm = -blurred(edges, 2) + 1e-4 * depth(edges < 0.3)
    return pieces(calm == peak_within(calm, SEED_SPACING // 3))


def _flooded(edges: Tensor, seeds: Tensor, bodies: Tensor) -> Tensor:
    """Each seed grows until it meets another on an edge. None crosses a body's border."""
    from skimage.segmentation import watershed

    regions = torch.zeros_like(seeds)
    for part in (bodies == number for number in bodies.unique()):
        grown = torch.from_numpy(
            watershed(edges.numpy(), (seeds * part).numpy(), mask=part.numpy())
        )
        unreached = pieces(part & (grown == 0), neighbours=4)
        grown = grown.where(unreached == 0, unreached + grown.max())
        regions = regions.where(~part, grown + regions.max())
    return regions.unique(return_inverse=True)[1] + 1


def _merged(regions: Tensor, strength: Tensor, bodies: Tensor, colours: Tensor | None) -> Tensor:
    """Takes away borders whose mean strength is under 1, the weakest first."""
    from skimage.graph import RAG, merge_hierarchical

    # Each region's area, and the sums of its colours.
    numbers, layers = (
        regions.flatten(),
        [torch.ones(regions.shape), *(() if colours is None else colours)],
    )
    sums = torch.stack([numbers.bincount(layer.flatten()) for layer in layers], 1).numpy()

    def border(one: np.ndarray, other: np.ndarray, total: float, length: float) -> dict[str, float]:
        apart = math.dist(one[1:] / one[0], other[1:] / other[0]) / OTHER_COLOUR
        share = 1 if colours is None else SAME_COLOUR + (1 - SAME_COLOUR) * min(apart, 1)
        return {"weight": share * total / length, "total": total, "length": length}

    def absorb(_: Any, gone: int, kept: int) -> None:
        sums[kept] += sums[gone]

    def joint(graph: Any, gone: int, kept: int, neighbour: int) -> dict[str, float]:
        both = [graph[each][neighbour] for each in (gone, kept) if neighbour in graph[each]]
        total, length = (sum(edge[name] for edge in both) for name in ("total", "length"))
        return border(sums[kept], sums[neighbour], total, length)

    graph = RAG()
    graph.add_nodes_from((number, {"labels": [number]}) for number in regions.unique().tolist())
    for *pair, total, length in _contacts(regions, strength, bodies).tolist():
        one, other = map(int, pair)
        graph.add_edge(one, other, **border(sums[one], sums[other], total, length))
    merged = merge_hierarchical(regions.numpy(), graph, 1, False, True, absorb, joint)
    return torch.from_numpy(merged).long() + 1


def _contacts(regions: Tensor, strength: Tensor, bodies: Tensor) -> np.ndarray:
    """Each two regions that touch on one side of a body's border, with strength and length."""
    rows = []
    for numbers, values, inside in (
        (regions, strength, bodies),
        (regions.T, strength.T, bodies.T),
    ):
        touch = (numbers[1:] != numbers[:-1]) & (inside[1:] == inside[:-1])
        pair = torch.stack([numbers[1:][touch], numbers[:-1][touch]]).sort(0).values
        rows.append((pair[0] * 2**24 + pair[1], values[1:].maximum(values[:-1])[touch]))
    keys, which = torch.cat([key for key, _ in rows]).unique(return_inverse=True)
    totals = which.bincount(torch.cat([value for _, value in rows]))
    return np.stack([keys // 2**24, keys % 2**24, totals, which.bincount()], 1, dtype=float)
