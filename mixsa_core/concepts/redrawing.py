"""Changing a dual sketch by painting over a picture of it."""

from __future__ import annotations

import torch
from torch import Tensor

from ..errors import MixSAError
from ..pictures.filters import depth, peak_within, thinned
from ..pictures.tensors import to_grey
from .filling import filled
from .sketch import LEAST_SATURATION, DualSketch, traced_radius

# A share of the picture's longer side.
REPAINT_MARGIN = 0.025
PHOTO_SHOWS = 0.35


def canvas_of(sketch: DualSketch, photo: Tensor | None) -> Tensor:
    """The sketch over its faded photo, as one image."""
    return (
        sketch.picture()
        if photo is None
        else sketch.picture() * (1 - PHOTO_SHOWS * (1 - to_grey(photo)[..., None]))
    )


def redrawn(sketch: DualSketch, erased: Tensor, paint: Tensor) -> DualSketch:
    """`paint` is RGBA. Red is detail, white erases, and any other colour is contour."""
    painted = paint[..., 3] > 0.25
    white = painted & (paint[..., :3].amin(-1) > 0.85)
    red = painted & (paint[..., 0] - paint[..., 1:3].amax(-1) > 2 * LEAST_SATURATION)
    old_contour, old_detail, old_mask = sketch.layers
    kept = ~(erased | white)
    # A stroke is as fine as the traced ones, however broad the brush was.
    contour, detail = (
        (old & kept) | peak_within(thinned(new), traced_radius(sketch.size))
        for old, new in ((old_contour, painted & ~white & ~red), (old_detail, red))
    )
    mask = old_mask if torch.equal(contour, old_contour) else filled(contour)
    # With a gap, the fill runs out and leaves most of the contour round nothing.
    if (contour & _near(mask & ~contour)).sum() < 0.6 * contour.sum():
        raise MixSAError("The contour is open. Close it with the paint pen, in black.")
    return DualSketch(torch.stack([contour, detail, mask]))


def to_repaint(before: DualSketch, after: DualSketch) -> Tensor:
    """Where the subject was and where it will be, with a margin."""
    return _near(before.layers[2] | after.layers[2]).float()


def _near(mask: Tensor) -> Tensor:
    return depth(~mask) <= REPAINT_MARGIN * max(mask.shape)
