"""Stripes and veins, without which a zebra is a horse. They are inked, as too narrow to colour."""

from __future__ import annotations

import torch
from torch import Tensor

from ...pictures.filters import blurred, closed, depth, flow_of, opened, pieces, spread
from .scene import Scene

WIDEST = 25
# In log brightness, against the coat beside it.
DARKER = 0.45
SMALLEST_MM = 2.5
# Folds and fur have such darks too, but fewer, fainter and in less order.
PATTERNED = 0.036


def markings_of(scene: Scene, coat: Tensor, mm: float) -> Tensor:
    """Within the coat, and none unless they make a pattern."""
    none, core = torch.zeros_like(coat), depth(coat) > 5
    if not core.any():
        return none
    # Against a pale background, a dark leg would be a stripe.
    light = spread(blurred((scene.photo[0].amax(-1) + 0.08).log(), 1.5), core)
    high, low = (blurred(level(light, WIDEST), 3) for level in (closed, opened))
    dark = blurred(((high - light > DARKER) & (light < (high + low) / 2) & coat).float(), 1.8) > 0.5
    # The dark between a machine's parts is where one thing gives way to another.
    one_thing = (blurred(scene.contours, 8) < 0.3) & (scene.change < 0.35)
    pattern = (high - light) * flow_of(light, 10)[1] * (dark & one_thing)
    if pattern[coat].mean() < PATTERNED:
        return none
    piece = pieces(dark)
    return dark & (piece.flatten().bincount() > (SMALLEST_MM * mm) ** 2)[piece]
