"""What speaks for a line at each place: the sketch, and the photo's parts, colours and meanings."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from ...pictures.filters import blurred, closed, depth, lab_of, median, peak_within, ramp, steepness
from ...pictures.tensors import to_grey
from .scene import Scene

HUE = 2.0
# A subject whose lightness spans less than this is stretched.
FULL_RANGE = 0.65
# `change_of` within fur or hair, and between two things.
SAME_THING, OTHER_THING = 0.2, 0.55


@dataclass(frozen=True)
class Evidence:
    """Maps from 0 to about 1, and the colours without their texture."""

    edges: Tensor
    """The next two together."""
    sketched: Tensor
    contours: Tensor
    clear: Tensor
    """That something changes nearby."""
    busy: Tensor
    parting: Tensor
    """That one thing gives way to another."""
    colours: Tensor

    @classmethod
    def of(cls, scene: Scene, drawn: Tensor) -> Evidence:
        colours = _flat_colours(scene.photo, scene.subject)
        contrast = _colour_edges(colours).maximum(_own_ink(scene.photo))
        parting = ramp(scene.change, SAME_THING, OTHER_THING)
        clear = peak_within(contrast, 2).maximum(0.7 * ramp(scene.change, 0.4, 0.65))
        sketched = edges_along(drawn) * (0.2 + 0.6 * clear) + 0.3 * contrast
        busy = ramp(blurred(contrast, 20), 0.3, 0.6)
        # The flank of a strong contour must not pass for a faint one.
        crests = scene.contours * ramp(scene.contours - blurred(scene.contours, 6), -0.03, 0.08)
        # A patch of another colour is no part, but a child colours it as one.
        patches = ramp(steepness(torch.stack([blurred(c, 4) for c in colours])), 0.012, 0.03)
        edges = sketched * (0.35 + 0.4 * patches * (1 - busy))
        edges += crests * (0.75 + 0.35 * blurred(sketched, 2))
        return cls(edges, sketched, scene.contours, clear, busy, parting, colours)


def edges_along(drawn: Tensor) -> Tensor:
    away = depth(~drawn)
    # The second term leads a border across a gap where that is narrowest.
    return 0.9 * torch.exp(-((away / 3) ** 2)) + 0.1 * torch.exp(-away / 30)


def _flat_colours(photo: Tensor, subject: Tensor | None) -> Tensor:
    """One image without its texture, as [3, height, width] in which distance is difference."""
    lightness, *tints = lab_of(photo[0])
    # Light and shade change a surface's lightness, and hardly its hue.
    channels = (lightness, *(tint / 1.6 + 0.5 for tint in tints))
    # A black dog has as much to show as a spotted one.
    own = torch.ones_like(channels[0]) if subject is None else subject
    darkest, lightest = channels[0][own > 0.5].quantile(torch.tensor([0.1, 0.9]))
    gain = (FULL_RANGE / (lightest - darkest)).clamp(1, 2)
    weights = (1 + (gain - 1) * blurred(own, 30), HUE * 1.6, HUE * 1.6)
    return torch.stack(
        [w * blurred(median(c, 13), 2) for c, w in zip(channels, weights, strict=True)]
    )


def _colour_edges(colours: Tensor) -> Tensor:
    """From 0 to 1."""
    return ramp(steepness(colours), 0.004, 0.036)


def _own_ink(photo: Tensor) -> Tensor:
    """From 0 to 1, on an illustration's own lines, which `_flat_colours` wipes out."""
    grey = blurred(to_grey(photo)[0], 0.7)
    return ramp(closed(grey, 9) - grey, 0.35, 0.55)
