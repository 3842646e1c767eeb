"""A sketch as a colouring page: closed shapes in lines of one weight, on a sheet of paper."""

from __future__ import annotations

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...errors import NothingToDrawError, require_not_black
from ...pictures.filters import blurred, rescaled, thinned
from ...pictures.strokes import marks_of
from ...pictures.tensors import Size, resize, resize_grey, scaled
from ..sheets import MM_PER_INCH, Sheet
from ..vector.centerline import trace_centerlines
from ..vector.paths import Path, inked, joined, moved, parted, smoothed
from .shapes import Design, shapes_of, without_slivers

# The page is worked out at this many pixels squared, whatever its size in print.
SIDE = 800
BLEED = 6
# Smoothing leaves a few cells narrower than this.
PINHOLE_MM = 1.1
LONGEST_SHAPE = 8


def colouring_page(
    grey: Tensor, design: Design, photo: Tensor | None = None, subject: Tensor | None = None
) -> Tensor:
    """Strictly 0 or 1. `photo` is one image, and `subject` the mask of its subject."""
    require_not_black(grey, "sketch")
    height, width = grey.shape
    if max(height, width) > LONGEST_SHAPE * min(height, width):
        raise NothingToDrawError(f"A picture of {width}×{height} is too narrow to fill a page.")
    size = _working((height, width))
    marks, sheet = marks_of(resize_grey(grey, size)), sheet_of((height, width), design)
    photo = None if photo is None else resize(photo, size)
    subject = None if subject is None else rescaled(subject, size)
    if marks.lines.any() or marks.solids.any():
        lines, solids = shapes_of(marks, design, 1 / sheet.scale, photo, subject)
        if lines.any():
            is_cut = lines.sum() > lines[1:-1, 1:-1].sum()
            return _printed(lines, solids, sheet, design, framed=photo is not None or bool(is_cut))
    raise NothingToDrawError("There is no shape to colour in the picture. Try a clearer one.")


def sheet_of(picture: Size, design: Design) -> Sheet:
    return Sheet.named(design.paper, _working(picture))


def _working(picture: Size) -> Size:
    return scaled(picture, SIDE / math.sqrt(math.prod(picture)))


def _printed(lines: Tensor, solids: Tensor, sheet: Sheet, design: Design, framed: bool) -> Tensor:
    """The frame closes the shapes that the picture's edge cuts."""
    dots_per_mm, (height, width) = design.dpi / MM_PER_INCH, lines.shape
    # Lines go on a little past the frame while they are thinned, and so reach it.
    wide = F.pad(lines[None].float(), (BLEED,) * 4, mode="replicate")[0] > 0
    paths = _flowing(trace_centerlines(thinned(wide), torch.ones(wide.shape)))
    points, ends = joined(paths)
    paths = parted((points - BLEED).clip(0, (width, height)), ends)
    if framed:
        paths.append(np.array([[0, 0], [width, 0], [width, height], [0, height], [0, 0]], float))
    zoom, corner = sheet.scale * dots_per_mm, sheet.corner * dots_per_mm
    # Under three dots, a bucket fill could slip between a diagonal's.
    pen = max(3, round(design.line_mm * dots_per_mm))
    ink = inked(moved(paths, zoom, corner), pen, sheet.dots(design.dpi))
    ink = without_slivers(ink, PINHOLE_MM * dots_per_mm)
    black = rescaled(blurred(solids, 0.7), scaled((height, width), zoom)) > 0.5
    left, top = corner.round().astype(int).tolist()
    ink[top : top + black.shape[0], left : left + black.shape[1]] |= black
    return (~ink).float()


def _flowing(paths: list[Path]) -> list[Path]:
    """Smoothed. An end goes along with the line that it meets, or a thin pen would leave a gap."""
    (before, ends), (after, _) = joined(paths), joined(smoothed(paths, passes=30))
    _, place = np.unique(before, axis=0, return_inverse=True)
    place, is_end, shared = place.ravel(), np.zeros(len(before), bool), before.copy()
    is_end[ends - 1] = is_end[ends[:-1]] = is_end[0] = True
    shared[place] = before
    shared[place[~is_end]] = after[~is_end]
    after[is_end] = shared[place[is_end]]
    return parted(after, ends)
