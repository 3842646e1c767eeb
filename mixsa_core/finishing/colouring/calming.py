"""Taking the tremor out of lines that were traced from pixels, and leaving their corners."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from ...pictures.filters import thinned
from ..vector.centerline import trace_centerlines
from ..vector.paths import Path, joined, parted, smoothed

# Passes of smoothing: for the pixel grid, for fur and leaves, and for what is nearly straight.
GRID, RAGGED, STRAIGHT = 30, 200, 500
# Pixels along a path that count as nearby.
NEARBY = 14
# Radians a pixel that a path turns to and fro, if it is steady and if it is ragged.
STEADY, WOBBLING = 0.008, 0.03
# Pixels by which straightening may move a line, freely and at most.
NUDGE, SHOVE = 1.8, 3.2


def wobble_of(paths: list[Path]) -> np.ndarray:
    """From 0 to 1 at each of the joined points. A corner turns one way, so it has none."""
    points, ends = joined(smoothed(paths, GRID))
    headings = np.arctan2(*np.diff(points, axis=0, prepend=0).T)
    turns = (np.diff(headings, prepend=0) + np.pi) % (2 * np.pi) - np.pi
    firsts = ends - np.diff(ends, prepend=0)
    turns[firsts] = turns[np.minimum(firsts + 1, len(turns) - 1)] = 0
    to_and_fro = _nearby(np.abs(turns)) - np.abs(_nearby(turns))
    return np.asarray(np.interp(to_and_fro, (STEADY, WOBBLING), (0, 1)))


def middles_of(lines: Tensor) -> list[Path]:
    """With a point in each pixel."""
    return trace_centerlines(thinned(lines), torch.ones(lines.shape))


def flowing(paths: list[Path]) -> list[Path]:
    return _still_meeting(paths, joined(smoothed(paths, GRID))[0])


def calmed(paths: list[Path]) -> list[Path]:
    """For lines from a photo. A hand's own wobbles are meant."""
    from scipy.ndimage import maximum_filter1d

    after, smoother, straight = (joined(smoothed(paths, n))[0] for n in (GRID, RAGGED, STRAIGHT))
    after += (smoother - after) * wobble_of(paths)[:, None]
    farthest = maximum_filter1d(np.hypot(*(straight - after).T), 2 * NEARBY)
    after += (straight - after) * _nearby(np.interp(farthest, (NUDGE, SHOVE), (1, 0)))[:, None]
    return _still_meeting(paths, after)


def _still_meeting(paths: list[Path], after: Path) -> list[Path]:
    """An end goes along with the line that it meets, and two that only touch get a link."""
    before, ends = joined(paths)
    _, place = np.unique(before, axis=0, return_inverse=True)
    place, is_end, shared = place.ravel(), np.zeros(len(before), bool), before.copy()
    is_end[ends - 1] = is_end[ends[:-1]] = is_end[0] = True
    shared[place] = before
    shared[place[~is_end]] = after[~is_end]
    after[is_end] = shared[place[is_end]]
    parted_from = (after != shared[place]).any(1)
    return [*parted(after, ends), *np.stack([after, shared[place]], 1)[parted_from]]


def _nearby(values: np.ndarray) -> np.ndarray:
    from scipy.ndimage import gaussian_filter1d

    return np.asarray(gaussian_filter1d(values, NEARBY))
