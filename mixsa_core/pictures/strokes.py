"""A drawing's ink as lines, tone and solids, for everything that traces it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from .filters import blurred, depth, filled_within, peak_within, thinned, touching
from .levelling import level_paper, line_darkness

Bitmap = NDArray[np.bool_]

FAINTEST_STROKE = 0.12
SMUDGE = 0.3
PEAK_REACH = 4
GRAIN_DEPTH = 3
# Ink this many times as wide as the usual stroke is no line: it is tone, or a solid if it is black.
WIDE = 3.5
BLACK = 0.75
# The widest stroke, as a share of the page's side. A drawing of solids alone has none to measure.
WIDEST_STROKE = 0.012


@dataclass(frozen=True)
class Marks:
    ink: Tensor
    """On white paper, 1 for black."""
    shade: Tensor
    """What is left of it without the lines."""
    lines: Tensor
    solids: Tensor
    width: float
    """Of the usual stroke."""


def ink_field(grey: Tensor) -> Tensor:
    """Positive on strokes, on any paper. Their edge is at half their own darkness."""
    ink = 1 - level_paper(grey)
    return _field(ink, _faintest(ink))


def marks_of(grey: Tensor) -> Marks:
    ink = 1 - level_paper(grey)
    faintest = _faintest(ink)
    stroked = _field(ink, faintest) > 0
    if not stroked.any():
        return Marks(ink, ink, stroked, stroked, 1)
    # By length, of which a solid has little.
    usual = 2 * float(inward_of(stroked)[thinned(stroked)].median())
    usual = min(max(usual, 2), max(12, WIDEST_STROKE * math.sqrt(ink.numel())))
    shade = -filled_within(-blurred(ink, usual / 2), round(WIDE * usual / 2))
    solids = wider_than(stroked & (blurred(ink, 1) > BLACK), WIDE * usual)
    standing_out = ((ink - shade) / (1.05 - shade)).clamp_(min=0)
    # Shading has a grain of its own, which a line has to rise above.
    least = faintest + shade.clamp(max=0.25)
    # A pencil line goes on where it grows faint.
    lines = touching(_field(standing_out, 0.6 * least) > 0, standing_out > least)
    return Marks(ink, shade, lines & ~solids, solids, usual)


def inward_of(marked: Tensor) -> Tensor:
    """How far each marked pixel is from an unmarked one, or from off the page."""
    return depth(F.pad(marked, (1,) * 4))[1:-1, 1:-1]


def wider_than(marked: Tensor, width: float) -> Tensor:
    """An opening by a disc, in a time that does not depend on its size."""
    core = inward_of(marked) > width / 2
    return marked & (depth(~core) <= width / 2 + 1.5) if core.any() else core


def _faintest(ink: Tensor) -> float:
    return max(FAINTEST_STROKE, SMUDGE * line_darkness(ink))


def _field(ink: Tensor, faintest: float | Tensor) -> Tensor:
    # Fills the grain of charcoal, which stays grey, but not the paper between two lines.
    filled = filled_within(ink, 1).minimum(GRAIN_DEPTH * ink)
    edge = (peak_within(ink, PEAK_REACH) / 2).clamp_(min=torch.as_tensor(faintest))
    return ink.maximum(filled) - edge
