"""Placing a template's nodes in columns, so that every wire runs to the right or down."""

from __future__ import annotations

Box = tuple[int, int]
"""Width and height, without the title."""

GAP, TITLE = 30, 30


def columns_by_depth(nodes: list[int], wires: list[tuple[int, int]]) -> list[list[int]]:
    """A column for each step. Nodes are numbered so that a wire always leads to a higher one."""
    depth = dict.fromkeys(nodes, 0)
    for source, target in sorted(wires):
        depth[target] = max(depth[target], depth[source] + 1)
    return [[n for n in nodes if depth[n] == step] for step in range(max(depth.values()) + 1)]


def lay_out(columns: list[list[int]], sizes: dict[int, Box], top: int) -> dict[int, Box]:
    """Each node's corner."""
    corners, left = {}, 0
    for nodes in columns:
        y = top
        for node in nodes:
            corners[node] = (left, y + TITLE)
            y += TITLE + sizes[node][1] + GAP // 2
        left += max(sizes[node][0] for node in nodes) + GAP
    return corners
