"""A thinned drawing as a graph: branches of pixels that meet at junctions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...pictures.strokes import Bitmap
from .paths import Path


@dataclass
class Branch:
    points: Path
    nodes: tuple[int, int]
    """Where its first and its last point lie. Branches that share a node meet there."""


def branches_of(middle: Bitmap) -> list[Branch]:
    points, links = _pixel_graph(middle)
    walked = [False] * len(links)
    branches = []

    def walk(start: int, step: int) -> None:
        trail = [start, step]
        while len(links[step]) == 2 and step != start:
            walked[step] = True
            one, other = links[step]
            step = other if one == trail[-2] else one
            trail.append(step)
        branches.append(Branch(points[trail], (start, step)))

    for node, neighbours in enumerate(links):
        if not neighbours:
            branches.append(Branch(points[[node, node]], (node, node)))
        elif len(neighbours) != 2:
            for step in neighbours:
                if (not walked[step]) if len(links[step]) == 2 else node < step:
                    walk(node, step)
    for pixel, neighbours in enumerate(links):
        if len(neighbours) == 2 and not walked[pixel]:  # What is left lies on closed loops.
            walk(pixel, neighbours[0])
    return branches


def _pixel_graph(middle: Bitmap) -> tuple[Path, list[list[int]]]:
    rows, columns = np.nonzero(middle)
    numbers = np.full(np.add(middle.shape, 2), -1, np.int32)
    numbers[rows + 1, columns + 1] = np.arange(len(rows))

    def beside(down: int, right: int) -> np.ndarray:
        return numbers[rows + 1 + down, columns + 1 + right]

    links: list[list[int]] = [[] for _ in rows]
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        others = beside(down, right)
        linked = others >= 0
        if down and right:  # A corner that can be walked round needs no diagonal too.
            linked &= (beside(down, 0) < 0) & (beside(0, right) < 0)
        for one, other in zip(
            np.flatnonzero(linked).tolist(), others[linked].tolist(), strict=True
        ):
            links[one].append(other)
            links[other].append(one)
    return np.stack([columns, rows], axis=1).astype(np.float64) + 0.5, links
