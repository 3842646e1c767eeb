"""One path down the middle of each stroke."""

from __future__ import annotations

import cmath
import itertools
from collections import Counter, defaultdict

import numpy as np
import torch
import torch.nn.functional as F

from ...pictures.filters import depth, peak_within, thinned
from ...pictures.strokes import Bitmap, Marks
from .paths import Path, simplified, smoothed
from .skeleton import Branch, branches_of

TOLERANCE = 0.3
# Two branches are one stroke if the pen turns by less than this between them, in radians.
SHARPEST_TURN = 1.0
HEADING_PIXELS = 16
SPUR = 3

End = tuple[int, int]
"""A branch's index, and 0 for its first point or 1 for its last."""


def trace_centerlines(ink: Bitmap) -> list[Path]:
    middle = thinned(torch.from_numpy(ink)).numpy()
    if not middle.any():
        return []
    branches = branches_of(middle)
    widths = _widths_at_nodes(branches, ink)
    branches = _merge_crossings(_prune_spurs(branches, widths), widths)
    return simplified([smoothed(stroke) for stroke in _join(branches)], TOLERANCE)


def pen_paths(marks: Marks) -> list[Path]:
    """Along the lines, and round the inside of each solid's border."""
    solids = torch.from_numpy(marks.solids)
    core = depth(F.pad(solids, (1,) * 4))[1:-1, 1:-1] > marks.pen_width + 0.5
    return trace_centerlines(marks.lines | (solids & ~core).numpy())


def fill_paths(solids: Bitmap, pen_width: float) -> list[Path]:
    """Level strokes, side by side, that black the solids in."""
    rows = np.arange(pen_width / 2, len(solids), 0.9 * pen_width)
    edges = np.diff(solids[rows.astype(int)], axis=1, prepend=False, append=False)
    row, ends = (each.reshape(-1, 2) for each in edges.nonzero())
    wide = ends[:, 1] - ends[:, 0] > pen_width
    return list(np.stack([ends + np.array([1, -1]) * pen_width / 2, rows[row]], -1)[wide])


def _widths_at_nodes(branches: list[Branch], ink: Bitmap) -> dict[int, float]:
    """Twice the way to the paper. Asking at the nodes alone spares a whole distance transform."""
    from scipy.spatial import KDTree

    places = {
        node: branch.points[-side] for branch in branches for side, node in enumerate(branch.nodes)
    }
    padded = torch.from_numpy(np.pad(ink, 1))
    shore = np.argwhere((peak_within(padded, 1) & ~padded).numpy())[:, ::-1] - 0.5
    distances = KDTree(shore, balanced_tree=False).query(list(places.values()))[0]
    return dict(zip(places, (2 * distances).tolist(), strict=True))


def _degrees(branches: list[Branch]) -> Counter[int]:
    return Counter(node for branch in branches for node in branch.nodes)


def _prune_spurs(branches: list[Branch], widths: dict[int, float]) -> list[Branch]:
    """Thinning grows a twig towards each bump. It hardly leaves the stroke."""
    degrees, kept = _degrees(branches), []
    for branch in sorted(branches, key=lambda branch: len(branch.points)):
        tip, root = sorted(branch.nodes, key=degrees.__getitem__)
        if (
            degrees[tip] == 1
            and degrees[root] > 2
            and len(branch.points) <= widths[root] / 2 + SPUR
        ):
            degrees[root] -= 1
        else:
            kept.append(branch)
    return kept


def _merge_crossings(branches: list[Branch], widths: dict[int, float]) -> list[Branch]:
    """Thinning splits a crossing into two forks and a short link. This rejoins them."""
    degrees, kept = _degrees(branches), []
    merged: dict[int, tuple[int, Path]] = {}
    for branch in branches:
        one, other = branch.nodes
        forks = one != other and degrees[one] > 2 and degrees[other] > 2
        short = len(branch.points) <= widths[one] + widths[other]
        if forks and short and one not in merged and other not in merged:
            half = len(branch.points) // 2
            merged[one] = (one, branch.points[half::-1][:-1])
            merged[other] = (one, branch.points[half:-1])
        else:
            kept.append(branch)

    def lengthened(branch: Branch) -> Branch:
        (first, head), (last, tail) = (merged.get(n, (n, branch.points[:0])) for n in branch.nodes)
        return Branch(np.concatenate([head, branch.points, tail[::-1]]), (first, last))

    return [lengthened(branch) for branch in kept]


def _join(branches: list[Branch]) -> list[Path]:
    """Strings branches into strokes, going as straight as possible through each node."""
    partners = _partners(branches)
    ends = list(itertools.product(range(len(branches)), (0, 1)))
    used: set[int] = set()
    strokes = []
    # Loose ends first; what is left after them is closed loops.
    for start in sorted(ends, key=partners.__contains__):
        pieces: list[Path] = []
        end: End | None = start
        while end is not None and end[0] not in used:
            index, side = end
            used.add(index)
            points = branches[index].points[::-1] if side else branches[index].points
            pieces.append(points[1:] if pieces else points)
            end = partners.get((index, 1 - side))
        if pieces:
            strokes.append(np.concatenate(pieces))
    return strokes


def _partners(branches: list[Branch]) -> dict[End, End]:
    meeting: dict[int, list[End]] = defaultdict(list)
    for index, branch in enumerate(branches):
        for side, node in enumerate(branch.nodes):
            meeting[node].append((index, side))

    def heading(end: End) -> complex:
        points = branches[end[0]].points[::-1] if end[1] else branches[end[0]].points
        return complex(*(points[min(HEADING_PIXELS, len(points) - 1)] - points[0])) or 1

    partners: dict[End, End] = {}
    for ends in meeting.values():
        if len(ends) == 2:
            partners[ends[0]], partners[ends[1]] = ends[1], ends[0]
        elif len(ends) > 2:
            headings = {end: heading(end) for end in ends}
            turns = sorted(
                (abs(cmath.phase(-headings[one] / headings[other])), one, other)
                for one, other in itertools.combinations(ends, 2)
            )
            for turn, one, other in turns:
                if turn < SHARPEST_TURN and one not in partners and other not in partners:
                    partners[one], partners[other] = other, one
    return partners
