"""Polylines, as [points, 2] arrays of x and y. A closed one ends on its first point."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...pictures.filters import opencv
from ...pictures.tensors import Size

Path = NDArray[np.float64]
Indices = NDArray[np.int64]

# OpenCV draws at coordinates with this many bits after the point.
FRACTION = 4


def joined(paths: Sequence[Path]) -> tuple[Path, Indices]:
    """All their points, and where each one ends. Numpy is slow on thousands of small arrays."""
    return np.concatenate([*paths, np.empty((0, 2))]), np.cumsum([len(p) for p in paths], dtype=int)


def parted(points: Path, ends: Indices) -> list[Path]:
    stops = ends.tolist()
    return [points[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]


def moved(paths: Sequence[Path], scale: float, corner: Path | float = 0.0) -> list[Path]:
    points, ends = joined(paths)
    return parted(points * scale + corner, ends)


def length_of(path: Path) -> float:
    return float(np.hypot(*np.diff(path, axis=0).T).sum())


def smoothed(paths: Sequence[Path], passes: int = 3) -> list[Path]:
    """Irons out the pixel grid's stairs. The ends stay where they are."""
    points, ends = joined(paths)
    free = np.full((len(points), 1), 0.25)
    free[ends - 1] = free[ends[:-1]] = 0
    for _ in range(passes):
        points[1:-1] += free[1:-1] * (points[:-2] + points[2:] - 2 * points[1:-1])
    return parted(points, ends)


def simplified(paths: Sequence[Path], tolerance: float) -> list[Path]:
    approximate = opencv().approxPolyDP

    def open_path(path: Path) -> Path:
        kept = approximate(path.astype(np.float32), tolerance, False)[:, 0]
        return np.asarray(kept if len(kept) > 1 else path[[0, -1]], np.float64)

    def any_path(path: Path) -> Path:
        if len(path) < 3:
            return path
        if path[0, 0] != path[-1, 0] or path[0, 1] != path[-1, 1]:
            return open_path(path)
        half = len(path) // 2  # OpenCV would start a ring elsewhere, and leave it open.
        return np.concatenate([open_path(path[: half + 1]), open_path(path[half:])[1:]])

    return [any_path(path) for path in paths]


def values_at(values: np.ndarray, points: Path) -> np.ndarray:
    """Of a map, in each point's pixel or the nearest one on it."""
    x, y = np.moveaxis(points.astype(int).clip(0, np.array(values.shape[1::-1]) - 1), -1, 0)
    return np.asarray(values[y, x])


def runs_of(marked: np.ndarray) -> Indices:
    """Where each unbroken stretch starts and stops, as [runs, 2]."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def means_under(values: Tensor, points: Path, ends: Indices) -> np.ndarray:
    """Of a map's values, for each of the joined paths."""
    sums = np.r_[0, values_at(values.numpy(), points).cumsum(dtype=float)]
    return np.asarray(np.diff(sums[np.r_[0, ends]]) / np.diff(ends, prepend=0))


def inked(paths: Sequence[Path], width: int, size: Size) -> Tensor:
    """Where a round pen leaves ink."""
    stamp(page := np.zeros(size, np.uint8), paths, width - 1 | 1)
    if width % 2 == 0:
        page = opencv().dilate(page, np.ones((2, 2), np.uint8))
    return torch.from_numpy(page).bool()


def enclosed(paths: Sequence[Path], size: Size) -> Tensor:
    """What lies inside any of these closed paths."""
    page = np.zeros(size, np.uint8)
    for path in paths:  # Filled together, their overlaps would cancel.
        opencv().fillPoly(page, [_fixed(path)], 1, shift=FRACTION)
    return torch.from_numpy(page).bool()


def stamp(page: NDArray[np.uint8], paths: Sequence[Path], width: int) -> None:
    """OpenCV draws odd widths only, so give one."""
    points, ends = joined(paths)
    fixed = parted(_fixed(points), ends)
    opencv().polylines(page, fixed, False, 1, max(1, width - 1), shift=FRACTION)


def _fixed(points: Path) -> np.ndarray:
    return np.round((points - 0.5) * 2**FRACTION).astype(np.int32)


def in_pen_order(paths: Sequence[Path]) -> list[Path]:
    """From the top left corner, always on to the nearest end of a path not yet drawn."""
    from scipy.spatial import KDTree

    if len(paths) < 2:
        return list(paths)
    points, stops = joined(paths)
    ends = points[np.stack([np.r_[0, stops[:-1]], stops - 1], 1).ravel()]
    # Asked all at once, which answers most of the questions to come.
    waiting, tree, drawn = np.arange(len(ends)), KDTree(ends), bytearray(len(paths))
    near = tree.query(ends, min(16, len(ends)), workers=-1)[1]

    def farther(pen: Path, left: int) -> int:
        nonlocal waiting, tree
        if len(waiting) > 3 * left:  # Drawn ends would slow every search.
            waiting = waiting[np.frombuffer(drawn, bool)[waiting // 2] == 0]
            tree = KDTree(ends[waiting])
        count = 48
        while True:
            for end in waiting[tree.query(pen, min(count, len(waiting)))[1]].tolist():
                if not drawn[end >> 1]:
                    return int(end)
            count *= 4

    ordered, end = [], farther(np.zeros(2), len(paths))
    for left in reversed(range(len(paths))):
        drawn[end >> 1] = True
        ordered.append(paths[end >> 1][::-1] if end & 1 else paths[end >> 1])
        for other in near[end ^ 1].tolist():
            if not drawn[other >> 1]:
                end = other
                break
        else:
            end = farther(ends[end ^ 1], left) if left else 0
    return ordered
