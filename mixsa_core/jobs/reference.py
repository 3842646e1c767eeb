"""What is made of a reference drawing once, and then serves every photo."""

from __future__ import annotations

import functools
import math

import torch
from torch import Tensor

from ..brush.transfer import Brush
from ..errors import MixSAError
from ..pictures.levelling import prepare_drawing
from ..pictures.tensors import digest, size_of, to_grey
from .cache import CACHE

SMALLEST_REFERENCE = 32


def prepared(reference: Tensor, side: int, fit: str, level: bool) -> Tensor:
    make = functools.partial(prepare_drawing, reference, side, fit, level)
    return CACHE.get(prepared, (digest(reference), side, fit, level), make, keep=True)


def brush_for(reference: Tensor, side: int, fit: str, device: torch.device) -> Brush:
    """The brush of one opaque image, for pages of about side² pixels."""
    height, width = size_of(reference)
    if min(height, width) < SMALLEST_REFERENCE:
        raise MixSAError(
            f"The reference is {width}×{height} pixels, too small to show its strokes. "
            "Use a drawing of about 500 pixels a side, or more."
        )

    def make() -> Brush:
        # Enlarged any further, its strokes would be blurs.
        kept = min(side, round(2 * math.sqrt(height * width)))
        return Brush.of(to_grey(prepared(reference, kept, fit, level=True))[0], device)

    return CACHE.get(Brush, (digest(reference), side, fit, device), make, keep=True)
