"""What a colouring page shows: the borders of regions, a few strokes more, and small solids."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from ...pictures.filters import blurred, depth, peak_within, pieces, ramp, thinned
from ...pictures.strokes import BLACK, Marks, inward_of, wider_than
from ..vector.centerline import trace_centerlines
from ..vector.paths import Path, inked
from .details import bridges, chosen, spaced, worth_of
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


@dataclass(frozen=True)
class _Evidence:
    """Maps from 0 to 1: for a border, for a change of colour nearby, and for texture."""

    edges: Tensor
    clear: Tensor
    busy: Tensor
    colours: Tensor | None

    @classmethod
    def of(cls, marked: Tensor, photo: Tensor | None) -> _Evidence:
        away = depth(~marked)
        # The second term leads a border across a gap where that is narrowest.
        edges = 0.9 * torch.exp(-((away / 3) ** 2)) + 0.1 * torch.exp(-away / 30)
        if photo is None:
            return cls(edges, torch.ones_like(edges), torch.zeros_like(edges), None)
        colours = flat_colours(photo)
        contrast = colour_edges(colours).maximum(own_ink(photo))
        clear, busy = peak_within(contrast, 2), ramp(blurred(contrast, 20), 0.3, 0.6)
        return cls(edges * (0.2 + 0.6 * clear) + 0.3 * contrast, clear, busy, colours)


def shapes_of(
    marks: Marks, design: Design, mm: float, photo: Tensor | None, subject: Tensor | None
) -> tuple[Tensor, Tensor]:
    """What to draw with the pen, and what to fill. A millimetre is `mm` pixels."""
    small, large = _solids(marks, mm)
    features = torch.zeros_like(small)
    if photo is not None:  # Outside a face they are blots, where the sketch's lines crowd.
        small &= (features := features_of(photo))
    drawn = (marks.lines | large) & (inward_of(large) < 3) & ~small
    middle = thinned(drawn)
    seen = _Evidence.of(middle | small, photo)
    inside = torch.ones_like(small) if subject is None else snapped(subject, seen.edges)

    # A background stays simple, so that the subject stands out, and a face is not cut up.
    least = torch.where(inside, design.between(0.8, 0.42), design.between(0.95, 0.5))
    least = least * (1 + 0.5 * seen.busy) * (1 + 0.7 * features)
    crayon = design.between(7, 3) * mm * torch.where(inside, 1, 3)
    walls = borders_of(regions_of(seen.edges, inside, least, seen.colours, crayon))

    strokes = trace_centerlines(middle, inward_of(drawn))
    in_faces: list[Path] = []
    if photo is None:  # Whoever drew it has chosen its lines already.
        strokes.sort(key=len, reverse=True)
    else:
        worth = worth_of(strokes, middle, seen.clear, inside) / design.between(0.6, 0.16)
        strokes, in_faces = chosen(strokes, worth, features)
    size = (middle.shape[0], middle.shape[1])
    details = spaced(strokes, walls, design.between(3.2, 1.5) * mm, design.speck_mm * mm)
    lines = walls | inked(details, 3, size)
    lines |= inked(bridges(details, lines, design.gap_mm * mm), 3, size)
    sliver = (design.between(2.6, 1) + design.line_mm) * mm - 3

    own = (inked(in_faces, 9, size) & (depth(~walls) > 2)) | (features & (depth(~small) < 4 * mm))
    black = small.float().maximum(marks.ink * own * 1.3)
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
