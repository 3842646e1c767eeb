"""The inside of a contour, which may have gaps and holes, and may be cut by the frame."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from ..errors import MixSAError
from ..pictures.filters import count_around, depth, pieces, spread, thinned
from ..pictures.strokes import Bitmap

# Shares of the picture's longer side, and of its area.
CLOSED_GAP = 0.03
SMALLEST_ROOM = 0.0005
# Rooms that share fewer pixels of border meet only where two lines cross.
SHORTEST_WALL = 6


def filled(contour: Tensor) -> Tensor:
    """Crossing a contour leads from outside to inside, and crossing the next into a hole."""
    from scipy import sparse

    numbered = pieces(~_sealed(contour), neighbours=4)
    numbered[numbered.flatten().bincount()[numbered] < SMALLEST_ROOM * numbered.numel()] = 0
    lines, rooms, owners = (
        each.numpy() for each in (contour, numbered, spread(numbered, numbered > 0))
    )
    count = rooms.max() + 1
    pairs = [(owners[1:], owners[:-1]), (owners[:, 1:], owners[:, :-1])]
    ones, others = (np.concatenate([p[side][p[0] != p[1]] for p in pairs]) for side in (0, 1))
    borders = sparse.csr_array((np.ones(len(ones)), (ones, others)), (count, count))
    neighbours = (borders + borders.T) >= SHORTEST_WALL

    outside = _outside(rooms, lines, neighbours.toarray())
    if not outside:  # The subject fills the frame.
        return torch.ones_like(contour)
    crossed = sparse.csgraph.dijkstra(neighbours, indices=outside, unweighted=True, min_only=True)
    inside = (np.nan_to_num(crossed, posinf=1) % 2 == 1)[owners]
    if not inside.any():
        raise MixSAError(
            "The contour encloses nothing, so it cannot be filled. Close its gaps in "
            "black, or connect a mask to Dual Sketch."
        )
    return torch.from_numpy(inside) | contour


def _sealed(lines: Tensor) -> Tensor:
    """With a plug at each loose end. Thickening every line would swallow a subject's thin parts."""
    middle = thinned(lines)
    ends = middle & (count_around(middle) <= 2)
    if not ends.any():
        return lines
    reach = CLOSED_GAP * max(lines.shape) + depth(lines, exact=True)[ends].max()
    return lines | (depth(~ends, exact=True) <= reach)


def _outside(rooms: np.ndarray, lines: Bitmap, neighbours: np.ndarray) -> list[int]:
    def frame(values: np.ndarray) -> np.ndarray:
        # Subjects stand on the bottom edge, so the top one counts the most, and its corners again.
        corners = values[0, [0, -1]].repeat(len(values[0]))
        return np.concatenate(
            [corners, values[0], values[:, 0], values[:, -1], values[-1, [0, -1]]]
        )

    shares = np.bincount(frame(rooms), minlength=len(neighbours)).astype(float)
    shares[rooms[-1]] += 0.5
    touching = [int(room) for room in np.argsort(-shares, kind="stable") if room and shares[room]]
    # A contour that is drawn on along the frame leaves no doubt: what is still open is outside.
    rim = np.concatenate([lines[0], lines[:, -1], lines[-1, ::-1], lines[::-1, 0]])
    run = np.diff(np.flatnonzero(np.diff(rim, prepend=False, append=False)))[::2].max(initial=0)
    if run > 2 * CLOSED_GAP * max(lines.shape):
        return touching
    outside: list[int] = []
    for room in touching:
        if not neighbours[room, outside].any():
            outside.append(room)
    return outside
