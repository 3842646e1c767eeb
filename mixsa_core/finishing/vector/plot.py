"""A drawing as the paths of one pen: its lines, and hatching for the ink that they leave out."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ...pictures.filters import (
    blurred,
    depth,
    filled_within,
    opencv,
    peak_within,
    rescaled,
    thinned,
)
from ...pictures.strokes import Marks, inward_of, marks_of, wider_than
from ...pictures.tensors import Size, resize_grey, scaled
from .centerline import trace_centerlines
from .hatching import PALEST, PITCH, hatch
from .paths import Path, inked, joined, means_under, moved, simplified, smoothed, values_at

# In the drawing's pixels.
TOLERANCE = 0.3
# A small drawing is enlarged until the pen is this wide, since its lines lie between its pixels.
FINEST_PEN, SMALL_DRAWING = 1.5, 1024
# The plot is tried out on a page where the pen is this wide, unless that page would be too large.
TRIAL_PEN, LARGEST_TRIAL = 3, 3000
# In pens: how far the eye averages tone, the shortest line that shows on shading, and a taper.
GLANCE, SHORTEST_ON_SHADE, LONGEST_TAPER = 2.5, 6, 4
# A stroke ends where it has less ink than this share of its own usual, and this of the pen's.
TAPER, FAINT = 0.8, 0.5
# No lone line makes the paper this much too dark, however fine it was drawn.
TOO_DARK = 0.17
# Ink darker than BOLD is gone round so many times, unless it is wider than so many pens: a wash.
BOLD, RINGS, WIDEST_BOLD = 0.5, 2, 7
# On shading as deep as this, what looks bold is its grain.
DEEP_SHADE = 0.35


@dataclass(frozen=True)
class Plot:
    """In the drawing's pixels."""

    lines: list[Path]
    hatching: list[Path]


def plot_of(grey: Tensor, pen: float, hatched: bool = True) -> Plot:
    size = (grey.shape[0], grey.shape[1])
    larger = max(1, int(min(FINEST_PEN / pen, SMALL_DRAWING / max(size))))
    plot = _plot_of(resize_grey(grey, scaled(size, larger)), larger * pen, hatched)
    return Plot(moved(plot.lines, 1 / larger), moved(plot.hatching, 1 / larger))


def _plot_of(grey: Tensor, pen: float, hatched: bool) -> Plot:
    marks = marks_of(grey)
    size = (grey.shape[0], grey.shape[1])
    zoom = min(TRIAL_PEN / pen, LARGEST_TRIAL / max(size))
    trial = _Trial(rescaled(marks.ink, scaled(size, zoom)), zoom, zoom * pen)
    solids = rescaled(marks.solids.float(), trial.size) > 0.5
    lines, borders = lines_of(marks, pen), trial.rings(solids, range(1))
    if not hatched:
        return Plot(lines + borders, [])
    lines, cover = trial.affordable(lines)
    # Ink wider than the pen is followed round, since hatching would cross it in tiny dashes.
    bold = wider_than(trial.ink > BOLD, 1.7 * trial.pen) & ~solids
    on_shade = rescaled(marks.shade, trial.size) > DEEP_SHADE
    bold &= ~wider_than(bold, WIDEST_BOLD * trial.pen) & (~on_shade | (trial.ink > 0.9))
    fills = trial.rings(solids, range(1, RINGS)) + trial.rings(bold, range(RINGS))
    cover = (cover + trial.cover(borders + fills) * (1 - cover)).clamp_(max=1)
    return Plot(lines + borders, fills + trial.hatching(cover))


def lines_of(marks: Marks, pen: float) -> list[Path]:
    """Down the middle of each stroke, less the specks of a shading's grain."""
    paths = trace_centerlines(thinned(marks.lines), inward_of(marks.lines))
    points, ends = joined(paths)
    long = np.diff(ends, prepend=0) >= max(SHORTEST_ON_SHADE * pen, 6)
    ink, shade = (means_under(each, points, ends) for each in (marks.ink, marks.shade))
    kept = long | (shade < 3 * PALEST) | (ink > 2.2 * shade)
    paths = _without_tapers([p for p, keep in zip(paths, kept, strict=True) if keep], marks, pen)
    return simplified(smoothed(paths), TOLERANCE)


def _without_tapers(paths: list[Path], marks: Marks, pen: float) -> list[Path]:
    """Where a stroke fades out, a pen would go on in full black, and its tip farther still."""
    if not paths:
        return []
    (points, ends), blur = joined(paths), max(1, min(pen, marks.width) / 2)
    counts = np.diff(ends, prepend=0)
    starts = ends - counts
    widths = values_at(blurred(marks.ink, blur).numpy(), points) * blur * math.sqrt(math.tau)
    least = np.minimum(TAPER * np.add.reduceat(widths, starts) / counts, FAINT * pen)
    full = np.flatnonzero(widths >= least.repeat(counts))
    is_open = (points[starts] != points[ends - 1]).any(1)
    most = np.minimum(counts // 4, round(LONGEST_TAPER * pen)) * is_open
    firsts = np.minimum(full[full.searchsorted(starts)], starts + most)
    stops = np.maximum(full[full.searchsorted(ends) - 1] + 1, ends - most)
    return [points[first:stop] for first, stop in zip(firsts.tolist(), stops.tolist(), strict=True)]


@dataclass(frozen=True)
class _Trial:
    """The drawing on a page where paths can be inked, to see what tone they give."""

    ink: Tensor
    zoom: float
    pen: float

    @property
    def size(self) -> Size:
        return self.ink.shape[0], self.ink.shape[1]

    def affordable(self, lines: list[Path]) -> tuple[list[Path], Tensor]:
        """With their cover. Where they lie closer than this pen can draw, short ones go first."""
        wanted, cover = self._coarse(self.ink), self.cover(lines)
        for longest in (5, 10, 20, 40, 80):
            excess = blurred(cover - wanted, GLANCE)
            if not lines or (excess > TOO_DARK).sum() <= 0.01 * cover.sum():
                break
            points, ends = joined(lines)
            points, starts = points * self._coarseness * self.zoom, np.r_[0, ends[:-1]]
            spans = np.maximum.reduceat(points, starts) - np.minimum.reduceat(points, starts)
            crowded = means_under(excess, points, ends) > TOO_DARK * 0.7
            # Every other one, lest a whole patch go blank.
            doomed = crowded & (np.hypot(*spans.T) < longest) & (crowded.cumsum() % 2 == 0)
            lines = [line for line, goes in zip(lines, doomed, strict=True) if not goes]
            cover = self.cover(lines)
        return lines, cover

    def rings(self, shapes: Tensor, numbers: range) -> list[Path]:
        """Paths that run round inside the shapes, the first along their edge."""
        if not shapes.any():
            return []
        cv2, inward, found = opencv(), inward_of(shapes), []
        for number in numbers:
            inside = (inward > (0.5 + PITCH * number) * self.pen).byte().numpy()
            borders = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
            found += [np.concatenate([b[:, 0], b[:1, 0]]) for b in borders if len(b) > 2 * self.pen]
        paths = smoothed(moved(found, 1 / self.zoom, 0.5 / self.zoom), passes=8)
        return simplified(paths, self.pen / self.zoom / 6)

    def hatching(self, cover: Tensor) -> list[Path]:
        wanted = self._coarse(self.ink)
        # Tone is averaged within the shaded parts only, so that no stroke strays onto bare paper.
        closed = filled_within(wanted, 1)
        shaded = wider_than(closed > PALEST, 4) & (depth(wanted < PALEST) < 2)
        shaded &= closed > 0.8 * peak_within(-filled_within(-closed, 1), 1)
        lacking, bare = (
            blurred(each * shaded, 0.6 * GLANCE) for each in (wanted - cover, 1 - cover)
        )
        tone = (lacking / bare.clamp(min=1e-3)).where(wanted < 0.95, 1) * shaded
        tone = tone.where(blurred(cover, 0.7) < 0.9, 0)
        strokes = hatch(tone, self.pen * self._coarseness)
        return moved(strokes, 1 / (self._coarseness * self.zoom))

    @property
    def _coarseness(self) -> float:
        """Tone is judged in cells as large as the pen."""
        return min(1, 1 / self.pen)

    def _coarse(self, values: Tensor) -> Tensor:
        return rescaled(values, scaled(self.size, self._coarseness))

    def cover(self, paths: list[Path]) -> Tensor:
        """The share of each cell that they ink."""
        width = max(1, round(self.pen))
        drawn = inked(moved(paths, self.zoom), width, self.size)
        return (self._coarse(drawn.float()) * self.pen / width).clamp_(max=1)
