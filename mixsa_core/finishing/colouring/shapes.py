"""What a colouring page shows: the borders of regions, a few strokes more, and small solids."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...pictures.filters import blurred, depth, peak_within, pieces, ramp, thinned
from ...pictures.strokes import BLACK, Marks, inward_of, wider_than
from ...pictures.tensors import Size
from ..vector.centerline import trace_centerlines
from ..vector.paths import inked, joined, means_under
from .details import bridges, spaced, worth_of
from .faces import features_of
from .regions import borders_of, colour_edges, flat_colours, own_ink, regions_of, snapped

LARGEST_SOLID_MM = 20


@dataclass(frozen=True)
class Design:
    paper: str = "A4"
    dpi: int = 300
    line_mm: float = 0.8
    speck_mm: float = 3.0
    gap_mm: float = 3.0
    difficulty: float = 0.5

    def between(self, easiest: float, hardest: float) -> float:
        return float(easiest * (hardest / easiest) ** self.difficulty)


def shapes_of(
    marks: Marks, design: Design, mm: float, photo: Tensor | None, subject: Tensor | None
) -> tuple[Tensor, Tensor]:
    """What to draw with the pen, and what to fill. A millimetre is `mm` pixels."""
    size: Size = (marks.ink.shape[0], marks.ink.shape[1])
    small, large = _solids(marks, mm)
    features = torch.zeros_like(small) if photo is None else features_of(photo)
    if photo is not None:  # Elsewhere they are blots where the sketch's lines crowd.
        small &= features
    drawn = (marks.lines | large) & (inward_of(large) < 3) & ~small
    middle = thinned(drawn)
    away = depth(~(middle | small))
    # The second term leads a border across a gap where that is narrowest.
    edges = 0.9 * torch.exp(-((away / 3) ** 2)) + 0.1 * torch.exp(-away / 30)
    colours, clear = None, torch.ones(size)
    if photo is not None:
        contrast = colour_edges(colours := flat_colours(photo)).maximum(own_ink(photo))
        clear = peak_within(contrast, 2)
        edges = edges * (0.2 + 0.6 * clear) + 0.3 * contrast
    inside = torch.ones(size, dtype=torch.bool) if subject is None else snapped(subject, edges)

    least = torch.where(inside, design.between(0.8, 0.42), design.between(0.95, 0.5))
    # A background stays simple, so that the subject stands out.
    crayon = design.between(7, 3) * mm * torch.where(inside, 1, 3)
    if photo is not None:
        least = least * (1 + 0.5 * ramp(blurred(contrast, 20), 0.3, 0.6))
    walls = borders_of(regions_of(edges, inside, least * (1 + 0.7 * features), colours, crayon))

    strokes, in_faces = trace_centerlines(middle, inward_of(drawn)), []
    if photo is not None:
        points, bar = joined(strokes), design.between(0.6, 0.16)
        worth = worth_of(strokes, middle, clear) * means_under(0.3 + 0.7 * inside, *points)
        in_face = means_under(features.float(), *points) > 0.5
        in_faces = [strokes[i] for i in np.flatnonzero(in_face & (worth > bar * 0.6))]
        strokes = [strokes[i] for i in np.argsort(-worth) if worth[i] > bar and not in_face[i]]
    else:
        strokes.sort(key=len, reverse=True)
    details = spaced(strokes, walls, design.between(3.2, 1.5) * mm, design.speck_mm * mm)
    lines = walls | inked(details, 3, size)
    lines |= inked(bridges(details, lines, design.gap_mm * mm), 3, size)
    own = (inked(in_faces, 9, size) & (depth(~walls) > 2)) | (features & (depth(~small) < 4 * mm))
    black = small.float().maximum(marks.ink * own * 1.3)
    sliver = (design.between(2.6, 1) + design.line_mm) * mm - 3
    return without_slivers(lines, sliver), black * (depth(~inside) < 5)


def _solids(marks: Marks, mm: float) -> tuple[Tensor, Tensor]:
    """Those that stay black, as eyes do, and those that are outlined, to be coloured in."""
    black = marks.ink > BLACK * max(0.6, float(marks.ink.max()))
    solids = marks.solids | wider_than(black, max(2.5 * marks.width, 1.5 * mm))
    piece = pieces(solids)
    small = solids & (piece.flatten().bincount() <= (LARGEST_SOLID_MM * mm) ** 2)[piece]
    return small, solids & ~small


def without_slivers(lines: Tensor, narrowest: float) -> Tensor:
    """Inks them over. Thinning then makes one line of the two round each."""
    cell = pieces(~lines, neighbours=4)
    roomy = torch.zeros(int(cell.max()) + 1, dtype=torch.bool)
    roomy[cell[depth(~lines) > narrowest / 2]] = True
    return ~roomy[cell]
