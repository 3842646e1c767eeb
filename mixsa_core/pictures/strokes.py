"""A drawing's ink as lines and solids, for everything that traces it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .filters import depth, thinned
from .levelling import level_paper, line_darkness

Bitmap = NDArray[np.bool_]

FAINTEST_STROKE = 0.12
SMUDGE = 0.3
PEAK_WINDOW = 9
GRAIN_WINDOW = 3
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


def ink_field(grey: Tensor) -> NDArray[np.float32]:
    """Positive on the ink of a drawing on any paper, less smudges far fainter than its lines."""
    ink = 1 - level_paper(grey)
    return stroke_field(ink.numpy(), faintest=max(FAINTEST_STROKE, SMUDGE * line_darkness(ink)))


def marks_of(grey: Tensor) -> Marks:
    ink = torch.from_numpy(ink_field(grey) > 0)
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


def stroke_field(
    ink: NDArray[np.float32], zoom: int = 1, faintest: float = FAINTEST_STROKE
) -> NDArray[np.float32]:
    """Positive on strokes, whose edge is at half their own darkness, be they pencil or ink."""
    from scipy import ndimage

    peaks = ndimage.maximum_filter(ink, PEAK_WINDOW * zoom)
    # Fills the grain of charcoal, which stays grey, but not the paper between two lines.
    filled = np.minimum(ndimage.grey_closing(ink, GRAIN_WINDOW * zoom | 1), GRAIN_DEPTH * ink)
    return np.asarray(np.maximum(ink, filled) - np.maximum(peaks / 2, faintest))


def thin(ink: Bitmap) -> Bitmap:
    return thinned(torch.from_numpy(ink)).numpy()
