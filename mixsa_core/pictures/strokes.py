"""A drawing's ink as lines and solids, for everything that traces it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .filters import depth, filled_within, peak_within, thinned
from .levelling import level_paper, line_darkness

Bitmap = NDArray[np.bool_]

FAINTEST_STROKE = 0.12
SMUDGE = 0.3
PEAK_REACH = 4
GRAIN_DEPTH = 3
# Ink this many times as wide as the pen is a solid.
SOLID = 3.5
# The widest pen, as a share of the page's side. A drawing of solids alone has no pen to measure.
WIDEST_PEN = 0.012


@dataclass(frozen=True)
class Marks:
    lines: Bitmap
    solids: Bitmap
    pen_width: float


def ink_field(grey: Tensor) -> Tensor:
    """Positive on strokes, on any paper. Their edge is at half their own darkness."""
    ink = 1 - level_paper(grey)
    faintest = max(FAINTEST_STROKE, SMUDGE * line_darkness(ink))
    # Fills the grain of charcoal, which stays grey, but not the paper between two lines.
    filled = filled_within(ink, 1).minimum(GRAIN_DEPTH * ink)
    return ink.maximum(filled) - (peak_within(ink, PEAK_REACH) / 2).clamp_(min=faintest)


def marks_of(grey: Tensor) -> Marks:
    ink = ink_field(grey) > 0
    if not ink.any():
        return Marks(ink.numpy(), ink.numpy(), 1)
    # By length, of which a solid has little.
    inward = depth(torch.nn.functional.pad(ink, (1,) * 4))[1:-1, 1:-1]
    typical = min(
        2 * float(inward[thinned(ink)].median()), max(12, WIDEST_PEN * math.sqrt(ink.numel()))
    )
    radius = SOLID * max(typical, 2) / 2
    # An opening by a disc, in a time that does not depend on its size.
    solids = (
        ink & (depth(inward <= radius) <= radius + 1.5) if inward.max() > radius else ink & False
    )
    lines = ink & ~solids
    # An average step between neighbouring pixels is about 1.1 long.
    length = 1.1 * float(thinned(lines).sum())
    width = float(lines.sum()) / length if length else typical
    return Marks(lines.numpy(), solids.numpy(), min(max(1, width), 2 * typical))
