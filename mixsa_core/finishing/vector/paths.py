"""Polylines, as [points, 2] arrays of x and y. A closed one ends on its first point."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Path = NDArray[np.float64]


def length_of(path: Path) -> float:
    return float(np.hypot(*np.diff(path, axis=0).T).sum())


def resampled(path: Path, spacing: float) -> Path:
    """Evenly spaced points, no farther apart than `spacing`, from end to end."""
    along = np.concatenate([[0], np.hypot(*np.diff(path, axis=0).T).cumsum()])
    stops = np.linspace(0, along[-1], max(2, int(np.ceil(along[-1] / max(spacing, 1e-9))) + 1))
    return np.stack([np.interp(stops, along, axis) for axis in path.T], axis=1)


def smoothed(path: Path, passes: int = 3) -> Path:
    """Irons out the pixel grid's stairs. The ends stay where they are."""
    path = path.copy()
    for _ in range(passes):
        path[1:-1] = (path[:-2] + 2 * path[1:-1] + path[2:]) / 4
    return path


def simplified(paths: list[Path], tolerance: float) -> list[Path]:
    """Douglas-Peucker on all paths at once: scikit-image's takes seconds, one span at a time."""
    if not paths:
        return []
    points = np.concatenate(paths)
    ends = np.cumsum([len(path) for path in paths])
    kept = np.zeros(len(points), bool)
    kept[ends - 1] = kept[ends[:-1]] = kept[0] = True
    undecided = np.flatnonzero(~kept)
    while len(undecided):
        anchors = np.flatnonzero(kept)
        span = np.searchsorted(anchors, undecided)
        start = points[anchors[span - 1]]
        chord, offset = points[anchors[span]] - start, points[undecided] - start
        along = (offset * chord).sum(1) / np.maximum((chord * chord).sum(1), 1e-12)
        errors = np.hypot(*(offset - along.clip(0, 1)[:, None] * chord).T)
        worst = np.zeros(len(anchors))
        np.maximum.at(worst, span, errors)
        rough = worst[span] > tolerance
        farthest = np.flatnonzero(rough & (errors == worst[span]))
        kept[undecided[farthest[np.unique(span[farthest], return_index=True)[1]]]] = True
        undecided = undecided[rough & ~kept[undecided]]
    return np.split(points[kept], kept.cumsum()[ends[:-1] - 1])


def in_pen_order(paths: list[Path]) -> list[Path]:
    """From the top left corner, always on to the nearest end of a path not yet drawn."""
    from scipy.spatial import KDTree

    ends = np.array([path[[0, -1]] for path in paths]).reshape(-1, 2)
    drawn = np.zeros(len(paths), bool)
    ordered: list[Path] = []
    pen = np.zeros(2)
    while len(ordered) < len(paths):
        # Rebuilt as it fills with drawn ends, which would slow every search.
        waiting = np.flatnonzero(~drawn.repeat(2))
        tree = KDTree(ends[waiting])
        for _ in range(max(1, len(waiting) // 4)):
            free, count = waiting[:0], 8
            while not len(free):
                nearest = waiting[tree.query(pen, min(count, len(waiting)))[1]]
                free, count = nearest[~drawn[nearest // 2]], 4 * count
            index, backwards = divmod(int(free[0]), 2)
            drawn[index] = True
            ordered.append(paths[index][::-1] if backwards else paths[index])
            pen = ordered[-1][-1]
    return ordered
