"""Inking lines at any scale."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from ..lines.graph import Lines
from ..pictures.tensors import Size

LINKS_AT_ONCE = 2048


def ink_lines(lines: Lines, widths: Tensor, darkness: Tensor, page: Size, size: Size) -> Tensor:
    """Lines on a `page`, drawn in `size` pixels on the device of `widths`, one for each point."""
    ink = widths.new_zeros(size[0] * size[1])
    zoom = widths.new_tensor([size[0] / page[0], size[1] / page[1]])
    points, links = lines.points.to(ink) * zoom, lines.links.to(ink.device)
    if not len(links):
        return ink.view(size)
    radii, order = (widths[links].mean(1) * zoom.mean() / 2).sort(stable=True)
    # In order of width, so that thin lines do not pay for the thick ones' reach.
    for radius, link in zip(
        radii.split(LINKS_AT_ONCE), links[order].split(LINKS_AT_ONCE), strict=True
    ):
        start, end = points[link].unbind(1)
        reach = math.ceil(radius[-1] + zoom.max() / 2 + 0.2)
        offsets = torch.arange(-reach, reach + 1, device=ink.device)
        middle = ((start + end) / 2).long()
        y = (middle[:, :1] + offsets).clamp(0, size[0] - 1)[:, :, None]
        x = (middle[:, 1:] + offsets).clamp(0, size[1] - 1)[:, None, :]
        (top, left), (down, across) = (each.T[..., None, None] for each in (start, end - start))
        dy, dx = y + 0.5 - top, x + 0.5 - left
        along = ((dy * down + dx * across) / (down**2 + across**2 + 1e-6)).clamp_(0, 1)
        distance = ((dy - along * down).square_() + (dx - along * across).square_()).sqrt_()
        radius = radius[:, None, None]
        # The share of a pixel between the line's two sides, also when both lie inside it.
        cover = (radius + 0.5 - distance).clamp_(0, 1) - (0.5 - radius - distance).clamp_(min=0)
        cover *= darkness[link].mean(1)[:, None, None]
        ink.scatter_reduce_(0, (y * size[1] + x).flatten(), cover.flatten(), "amax")
    return ink.view(size)
