"""Stripes and spots, without which a zebra is a horse. They are inked, as too small to colour."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from ...pictures.filters import (
    blurred,
    closed,
    depth,
    flow_of,
    opened,
    peaks_of,
    pieces,
    spread,
    touching,
)
from .scene import Scene

WIDEST_STRIPE, WIDEST_SPOT = 25, 45
# In log brightness, against the coat beside it.
DARKER = 0.45
SMALLEST_MM = 2.5
# The least fur score of an animal beside a person.
PELT = 0.2
# Folds and fur have such darks too, but fewer, fainter and in less order.
STRIPED, SPOTTED, FEWEST_SPOTS = 0.0088, 0.0065, 12
# A spot's least step in brightness, and its most area against the disc that fits in it.
BOLD_SPOT, ROUND = 0.22, 2
# In log brightness, on a coat that is known to be spotted.
FAINT_SPOT = 0.09


def markings_of(scene: Scene, coat: Tensor, mm: float) -> Tensor:
    """Within the coat, and none unless they make a pattern."""
    core = depth(coat) > 5
    if not core.any():
        return core
    # Against a pale background, a dark leg would be a stripe.
    light = spread(blurred((scene.photo[0].amax(-1) + 0.08).log(), 1.5), core)
    # On a person, only polka dots are: hair and a woven cloth would be blots.
    has_person = any(face.is_person for face in scene.faces)
    pelt = coat & (blurred(scene.surfaces.fur, 30) > PELT) if has_person else coat
    marked, smallest = _stripes(scene, light, coat) & pelt, (SMALLEST_MM * mm) ** 2
    if not marked.any():
        marked = _spots(light, coat, pelt, smallest)
    piece = pieces(marked)
    return marked & (piece.flatten().bincount() > smallest)[piece]


def _stripes(scene: Scene, light: Tensor, coat: Tensor) -> Tensor:
    dark, ground = _darks(light, coat, WIDEST_STRIPE)
    # The dark between a machine's parts is where one thing gives way to another.
    one_thing = (blurred(scene.contours, 8) < 0.3) & (scene.change < 0.35)
    order = (ground - light) * flow_of(light, 10)[1] * (dark & one_thing)
    # In log brightness alone, black fur is as bold as a tiger.
    step = (ground.exp() - light.exp())[dark].median()
    return dark & (order[coat].mean() * step > STRIPED)


def _spots(light: Tensor, coat: Tensor, pelt: Tensor, smallest: float) -> Tensor:
    dark, ground = _darks(light, coat, WIDEST_SPOT)
    piece, areas, radii = _measured(dark)
    steps = piece.flatten().bincount((ground.exp() - light.exp()).flatten()) / areas
    is_spot = (areas < ROUND * math.pi * radii**2) & (radii > 3) & (steps > BOLD_SPOT)
    spots = is_spot[piece]
    # Their share of the coat, times their share of all its darks.
    pattern = spots[coat].float().mean() * spots[dark].float().mean()
    if not (pattern > SPOTTED and (is_spot & (areas > smallest)).sum() >= FEWEST_SPOTS):
        return torch.zeros_like(spots)
    fainter = _fainter(light, pelt, float(radii[is_spot].median()))
    return spots | fainter & ~touching(fainter, spots)


def _fainter(light: Tensor, coat: Tensor, radius: float) -> Tensor:
    """Spots of that size in the shade, without which half a leopard would be bare."""
    pit = blurred(light, 2 * radius) - blurred(light, 0.35 * radius)
    dark = blurred(((pit > FAINT_SPOT) & coat).float(), 1.8) > 0.55
    piece, areas, radii = _measured(dark)
    return dark & ((areas < 1.6 * ROUND * math.pi * radii**2) & (radii > 0.55 * radius))[piece]


def _measured(dark: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Its pieces' numbers, with their areas and the radii of the discs that fit in them."""
    piece = pieces(dark)
    return piece, piece.flatten().bincount(), peaks_of(depth(dark), piece)


def _darks(light: Tensor, coat: Tensor, widest: int) -> tuple[Tensor, Tensor]:
    """Those up to that wide, and the light of the coat that they lie on."""
    ground, low = (blurred(level(light, widest), 3) for level in (closed, opened))
    dark = (ground - light > DARKER) & (light < (ground + low) / 2) & coat
    return blurred(dark.float(), 1.8) > 0.5, ground
