"""Lines without a network: edges and valleys of light, smoothed along the way that they run.

The smoothing follows Kang, Lee and Chui, "Coherent Line Drawing" (2007).
"""

from __future__ import annotations

import torch
from torch import Tensor

from ..pictures.filters import blurred, closed, dilated, flow_of, pieces, ramp, smeared, steepness
from ..pictures.tensors import to_grey

# Added before the logarithm, so that the noise of a shadow does not count as contrast.
FLARE = 0.12
WIDEST_INK = 7


def log_light(grey: Tensor) -> Tensor:
    """Contrast in it is the same on dark skin and on light."""
    return blurred((grey + FLARE).log(), 0.6)


def valleys_of(light: Tensor) -> Tensor:
    """Thin dark marks, from 0 to 1: lashes, creases, hair, and an illustration's own ink."""
    # The closing answers to no step edge, and the blur peaks in the valley's middle.
    narrow, deep = closed(light, WIDEST_INK) - light, blurred(light, 2.6) - light
    return (narrow * deep.clamp(min=0)).sqrt().mul(4.7).tanh()


def flow_strength(rgb: Tensor) -> Tensor:
    """A [3, height, width] picture's lines, from 0 to 1."""
    # With the ink painted out first, it is found once, as a valley, and not as two edges.
    surfaces = [blurred(closed(channel, 5).add(0.05).sqrt(), 1.2) for channel in rgb]
    edges = steepness(torch.stack(surfaces))
    valleys = valleys_of(log_light(to_grey(rgb.movedim(0, -1))))
    ridges = (edges - blurred(edges, 2.5)).clamp(min=0)
    strength = torch.maximum((75 * ridges).tanh(), valleys)
    angle, agreement = flow_of(blurred(strength, 0.7), 3)
    strength = smeared(strength, angle, 1.5 * agreement)
    # Grass and gravel run no one way, and are as strong all around.
    strength = (strength * (0.7 + 0.5 * agreement) - 0.3 * blurred(strength, 8)).clamp(min=0)
    # A faint stretch of a long line gains, and a lone speck loses.
    piece = pieces(strength > 0.3)
    total = torch.bincount(piece.flatten(), (strength**2 * (piece > 0)).flatten()).float()
    gain = 0.5 + 0.8 * dilated(ramp(total, 6, 40)[piece], 3)
    crest = ramp(strength / (dilated(strength, 5) + 1e-3), 0.35, 0.95)
    return (strength * gain).clamp(max=1) * crest
