"""Taking the tremor out of lines that were traced from pixels, and leaving their corners."""

from __future__ import annotations

import numpy as np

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


def flowing(paths: list[Path], is_traced: bool) -> list[Path]:
    """For paths with a point in each pixel. A hand's own wobbles are meant, and stay."""
    from scipy.ndimage import maximum_filter1d

    (before, ends), after = joined(paths), joined(smoothed(paths, GRID))[0]
    if is_traced:
        after += (joined(smoothed(paths, RAGGED))[0] - after) * wobble_of(paths)[:, None]
        pull = joined(smoothed(paths, STRAIGHT))[0] - after
        farthest = maximum_filter1d(np.hypot(*pull.T), 2 * NEARBY)
        after += pull * _nearby(np.interp(farthest, (NUDGE, SHOVE), (1, 0)))[:, None]
    # An end goes along with the line that it meets, or a thin pen would leave a gap.
    _, place = np.unique(before, axis=0, return_inverse=True)
    place, is_end, shared = place.ravel(), np.zeros(len(before), bool), before.copy()
    is_end[ends - 1] = is_end[ends[:-1]] = is_end[0] = True
    shared[place] = before
    shared[place[~is_end]] = after[~is_end]
    after[is_end] = shared[place[is_end]]
    return parted(after, ends)


def _nearby(values: np.ndarray) -> np.ndarray:
    from scipy.ndimage import gaussian_filter1d

    return np.asarray(gaussian_filter1d(values, NEARBY))
