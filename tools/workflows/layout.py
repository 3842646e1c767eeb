"""Placing a template's nodes in columns, so that every wire runs from left to right."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean

Box = tuple[int, int]
"""Width and height, without the title."""

GAP, TITLE = 36, 30


def lay_out(sizes: dict[int, Box], wires: list[tuple[int, int]], top: int) -> dict[int, Box]:
    """Each node's corner. Nodes are numbered so that a wire always leads to a higher one."""
    column = dict.fromkeys(sizes, 0)
    for source, target in sorted(wires):
        column[target] = max(column[target], column[source] + 1)
    # What a person chooses stays on the left. The rest moves up to where it is needed.
    for node in sorted(sizes, reverse=True):
        targets = [column[target] for source, target in wires if source == node]
        if targets and column[node]:
            column[node] = min(targets) - 1
    columns = defaultdict(list)
    for node in sizes:
        columns[column[node]].append(node)

    corners: dict[int, Box] = {}

    def height_of_sources(node: int) -> float:
        return fmean([corners[source][1] for source, target in wires if target == node] or [node])

    left = 0
    for _, nodes in sorted(columns.items()):
        y = top
        for node in sorted(nodes, key=height_of_sources):
            corners[node] = (left, y + TITLE)
            y += TITLE + sizes[node][1] + GAP // 2
        left += max(sizes[node][0] for node in nodes) + GAP
    return corners
