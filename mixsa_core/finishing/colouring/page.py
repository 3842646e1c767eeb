"""A sketch as a colouring page: closed shapes in even lines, on a sheet of paper."""

from __future__ import annotations

from functools import partial

import numpy as np
from torch import Tensor

from ...errors import NothingToDrawError, require_not_black
from ...pictures.filters import blurred, rescaled
from ...pictures.strokes import marks_of
from ...pictures.tensors import Size, resize_grey, scaled
from ..sheets import MM_PER_INCH, Sheet
from ..vector.paths import Path, enclosed, inked, joined, moved, parted
from .calming import flowing, middles_of
from .details import spaced
from .scene import Scene, page_size
from .shapes import Design, Shapes, shapes_of_drawing, shapes_of_scene, without_slivers

# Smoothing leaves a few cells narrower than this.
PINHOLE_MM = 1.1
# A subject's outline against the other lines.
BOLD = 1.75
# In pixels. A line that only meets the outline is in it for fewer.
SHORTEST_BOLD = 9


def colouring_page(grey: Tensor, design: Design, scene: Scene | None = None) -> Tensor:
    """Strictly 0 or 1. `scene` is of the sketch's photo, at `page_size` of the sketch."""
    require_not_black(grey, "sketch")
    size = page_size((grey.shape[0], grey.shape[1]))
    marks, sheet = marks_of(resize_grey(grey, size)), Sheet.named(design.paper, size)
    if marks.lines.any() or marks.solids.any():
        given = (marks, design, 1 / sheet.scale)
        shapes = shapes_of_scene(*given, scene) if scene else shapes_of_drawing(*given)
        if shapes.lines.any():
            is_cut = shapes.lines.sum() > shapes.lines[1:-1, 1:-1].sum()
            return _printed(shapes, sheet, design, framed=bool(scene or is_cut))
    raise NothingToDrawError("There is no shape to colour in the picture. Try a clearer one.")


def sheet_of(picture: Size, design: Design) -> Sheet:
    return Sheet.named(design.paper, page_size(picture))


def _printed(shapes: Shapes, sheet: Sheet, design: Design, framed: bool) -> Tensor:
    dots_per_mm, (height, width) = design.dpi / MM_PER_INCH, shapes.lines.shape
    paths, fittings = flowing(middles_of(shapes.lines)), list(shapes.fittings)
    if shapes.pelt:
        paths = shapes.pelt.tufted(paths)
    if framed:  # It closes the shapes that the picture's edge cuts.
        frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], float) * (width, height)
        sliver = (design.line_mm + PINHOLE_MM) / sheet.scale
        paths = [*_within(paths, (width, height), sliver), frame]
        fittings = _within(fittings, (width, height), sliver)
    zoom, dots = sheet.scale * dots_per_mm, sheet.dots(design.dpi)
    corner = sheet.corner * dots_per_mm
    placed = partial(moved, scale=zoom, corner=corner)
    # Under three dots, a bucket fill could slip between a diagonal's.
    pen = max(3, round(design.line_mm * dots_per_mm))
    ink = inked(placed(paths), pen, dots)
    if shapes.outline is not None:
        outline = spaced(paths, ~shapes.outline, 0, SHORTEST_BOLD)
        ink |= inked(placed(outline), round(BOLD * pen), dots)
    if fittings:
        ink = ink & ~enclosed(placed(fittings), dots) | inked(placed(fittings), pen, dots)
    ink = without_slivers(ink, PINHOLE_MM * dots_per_mm)
    if shapes.solids.any():
        solid = rescaled(blurred(shapes.solids.float(), 0.7), scaled((height, width), zoom)) > 0.5
        left, top = corner.round().astype(int).tolist()
        ink[top : top + solid.shape[0], left : left + solid.shape[1]] |= solid
    if features := shapes.features:
        strokes, black = (
            placed(_within(p, (width, height))) for p in (features.strokes, features.black)
        )
        ink |= inked(strokes, pen, dots) | enclosed(black, dots)
        ink &= ~enclosed(placed(features.glints), dots)
    return (~ink).float()


def _within(paths: list[Path], far_corner: tuple[int, int], near: float = 0) -> list[Path]:
    """What lies past the frame, or so near it, is laid on it. What is nearly so is drawn closer."""
    points, ends = joined(paths)
    for axis, far in enumerate(far_corner):
        free = (min(3 * near, far / 2), max(far - 3 * near, far / 2))
        points[:, axis] = np.interp(points[:, axis], (near, *free, far - near), (0, *free, far))
    return parted(points, ends)
