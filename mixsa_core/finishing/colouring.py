"""A sketch as a colouring page: clean, closed lines of one weight, on a sheet of paper."""

from __future__ import annotations

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from ..pictures.filters import pieces, rescaled
from ..pictures.strokes import Bitmap, marks_of
from ..pictures.tensors import Size
from .vector.centerline import pen_paths
from .vector.paths import Path, length_of, resampled

MM_PER_INCH = 25.4
PAPERS_MM = {"A4": (210, 297), "Letter": (215.9, 279.4), "A5": (148, 210), "A3": (297, 420)}
MARGIN_MM = 10
LARGEST_SOLID_MM = 20


def sheet_size(picture: Size, paper: str, dpi: int) -> Size:
    """In dots, turned to suit the picture."""
    short, long = (round(side * dpi / MM_PER_INCH) for side in PAPERS_MM[paper])
    return (short, long) if picture[1] > picture[0] else (long, short)


def colouring_page(
    grey: Tensor, paper: str, dpi: int, line_mm: float, speck_mm: float, gap_mm: float
) -> Tensor:
    """Strictly 0 or 1. The picture is centred on the sheet."""
    sheet, dots_per_mm = sheet_size((grey.shape[0], grey.shape[1]), paper, dpi), dpi / MM_PER_INCH
    sheet_mm = np.array(sheet[::-1]) / dots_per_mm
    picture = np.array(grey.shape[::-1])
    mm_per_pixel = ((sheet_mm - 2 * MARGIN_MM) / picture).min()
    corner = (sheet_mm - mm_per_pixel * picture) / 2
    marks = marks_of(grey)
    lines = [corner + mm_per_pixel * line for line in pen_paths(marks)]
    lines = _without_specks(lines, speck_mm, line_mm)
    if gap_mm > 0:  # Centre lines are farther apart than the ink is, by the width of a stroke.
        lines += _bridges(lines, gap_mm + max(line_mm, marks.pen_width * mm_per_pixel))
    page = _print([line * dots_per_mm for line in lines], line_mm * dots_per_mm, sheet)
    (left, top), (width, height) = (
        np.round(mm * dots_per_mm).astype(int).tolist() for mm in (corner, mm_per_pixel * picture)
    )
    kept = _small_solids(marks.solids, (LARGEST_SOLID_MM / mm_per_pixel) ** 2)
    kept = rescaled(kept, (max(1, height), max(1, width))) > 0.5
    page[top : top + kept.shape[0], left : left + kept.shape[1]].masked_fill_(kept, 0)
    return page


def _small_solids(solids: Bitmap, largest: float) -> Tensor:
    """Eyes and buttons stay black. A larger solid is outlined, to be coloured in."""
    piece = pieces(torch.from_numpy(solids))
    return ((piece.flatten().bincount() <= largest)[piece] & (piece > 0)).float()


def _without_specks(lines: list[Path], speck: float, touch: float) -> list[Path]:
    """Drops short marks that touch no other line. Short links between lines stay."""
    if not lines:
        return []
    from scipy.spatial import KDTree

    points, owners = _dotted(lines, touch / 2)
    tree = KDTree(points)

    def is_speck(index: int) -> bool:
        if np.ptp(lines[index], axis=0).max() >= speck:
            return False
        near = np.concatenate(tree.query_ball_point(lines[index], touch)).astype(int)
        return bool((owners[near] == index).all())

    return [line for index, line in enumerate(lines) if not is_speck(index)]


def _bridges(lines: list[Path], reach: float) -> list[Path]:
    """A straight link from each loose end to the nearest line that lies ahead of it."""
    if not lines:
        return []
    from scipy.spatial import KDTree

    points, _ = _dotted(lines, reach / 8)
    tree, bridges = KDTree(points), []
    for line in lines:
        if np.array_equal(line[0], line[-1]):
            continue
        even = resampled(line, min(reach / 2, length_of(line)))
        for end, behind in (even[:2], even[:-3:-1]):
            offsets = points[tree.query_ball_point(end, reach)] - end
            distances = np.hypot(*offsets.T)
            heading = (end - behind) / max(np.hypot(*(end - behind)), 1e-9)
            ahead = offsets @ heading > 0.1 * distances + 1e-9
            if ahead.any():
                bridges.append(np.stack([end, end + offsets[ahead][distances[ahead].argmin()]]))
    return bridges


def _dotted(lines: list[Path], spacing: float) -> tuple[Path, np.ndarray]:
    """Evenly spaced points on all the lines, and the line that each belongs to."""
    dots = [resampled(line, spacing) for line in lines]
    return np.concatenate(dots), np.repeat(np.arange(len(dots)), [len(line) for line in dots])


def _print(lines: list[Path], width: float, size: Size) -> Tensor:
    page = Image.new("L", size[::-1], 1)
    pen = ImageDraw.Draw(page)
    # Under two dots, a bucket fill would slip between a diagonal's pixels.
    dots = max(2, round(width))
    radius = (dots - 1) / 2
    for line in lines:
        points = np.round(line).tolist()
        pen.line([(x, y) for x, y in points], 0, dots)
        for x, y in points:
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), 0)
    return torch.from_numpy(np.array(page)).float()
