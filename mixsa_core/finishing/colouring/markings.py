"""Stripes and spots, without which a zebra is a horse. They are inked, as too small to colour."""

from __future__ import annotations

import math

from torch import Tensor

from ...pictures.filters import blurred, closed, depth, flow_of, opened, peaks_of, pieces, spread
from .scene import Scene

WIDEST_STRIPE, WIDEST_SPOT = 25, 45
# In log brightness, against the coat beside it.
DARKER = 0.45
# Fewer marks of this size would be blots.
SMALLEST_MM, FEWEST_SEEN = 2.5, 8
# Folds and fur have such darks too, but fewer, fainter and in less order.
STRIPED, SPOTTED, FEWEST_SPOTS = 0.0088, 0.0065, 12
# A spot's least step in brightness, and its most area against the disc that fits in it.
BOLD_SPOT, ROUND = 0.22, 2


def markings_of(scene: Scene, coat: Tensor, mm: float) -> Tensor:
    """Within the coat, and none unless they make a pattern."""
    core = depth(coat) > 5
    if not core.any():
        return core
    # Against a pale background, a dark leg would be a stripe.
    light = spread(blurred((scene.photo[0].amax(-1) + 0.08).log(), 1.5), core)
    marked = _stripes(scene, light, coat)
    if not marked.any():
        marked = _spots(light, coat)
    piece = pieces(marked)
    is_seen = piece.flatten().bincount() > (SMALLEST_MM * mm) ** 2
    return marked & is_seen[piece] & (is_seen[1:].sum() >= FEWEST_SEEN)


def _stripes(scene: Scene, light: Tensor, coat: Tensor) -> Tensor:
    dark, ground = _darks(light, coat, WIDEST_STRIPE)
    # The dark between a machine's parts is where one thing gives way to another.
    one_thing = (blurred(scene.contours, 8) < 0.3) & (scene.change < 0.35)
    order = (ground - light) * flow_of(light, 10)[1] * (dark & one_thing)
    # In log brightness alone, black fur is as bold as a tiger.
    step = (ground.exp() - light.exp())[dark].median()
    return dark & (order[coat].mean() * step > STRIPED)


def _spots(light: Tensor, coat: Tensor) -> Tensor:
    dark, ground = _darks(light, coat, WIDEST_SPOT)
    piece = pieces(dark)
    areas, radii = piece.flatten().bincount(), peaks_of(depth(dark), piece)
    steps = piece.flatten().bincount((ground.exp() - light.exp()).flatten()) / areas
    is_spot = (areas < ROUND * math.pi * radii**2) & (radii > 3) & (steps > BOLD_SPOT)
    spots = is_spot[piece]
    # Their share of the coat, times their share of all its darks.
    pattern = spots[coat].float().mean() * spots[dark].float().mean()
    return spots & (pattern > SPOTTED) & (is_spot.sum() >= FEWEST_SPOTS)


def _darks(light: Tensor, coat: Tensor, widest: int) -> tuple[Tensor, Tensor]:
    """Those up to that wide, and the light of the coat that they lie on."""
    ground, low = (blurred(level(light, widest), 3) for level in (closed, opened))
    dark = (ground - light > DARKER) & (light < (ground + low) / 2) & coat
    return blurred(dark.float(), 1.8) > 0.5, ground
