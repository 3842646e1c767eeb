"""Lines as an artist sees them: found once, heavier where they matter, and without the clutter."""

from __future__ import annotations

from dataclasses import replace

import torch
from torch import Tensor

from ..pictures.filters import (
    blurred,
    closed,
    dilated,
    eroded,
    flow_of,
    opened,
    ramp,
    rescaled,
    smeared,
)
from ..pictures.tensors import Size, resize, scaled, to_grey
from .detectors import DEFAULT_THRESHOLD, Detector
from .flow import WIDEST_INK, log_light, valleys_of
from .graph import Lines, trace

# Multiples of the working size: the detector's close and distant looks, and the tracing.
CLOSE, DISTANT, TRACED = 1.75, 0.9, 1.5
FAINTEST_RIDGE = 0.09
WIDEST_LINE = 11


def photo_lines(photo: Tensor, size: Size, detector: Detector) -> Lines:
    """One image's lines, on a page of `size`. Detail past that size is used, up to CLOSE."""
    grid = scaled(size, TRACED)
    light = log_light(to_grey(resize(photo, grid))[0])
    close, distant = (
        rescaled(detector(resize(photo, scaled(size, zoom))).clamp(0, 1), grid)
        for zoom in (CLOSE, DISTANT)
    )
    ridges = _ridges(close, 0.8, 3) * 2.2
    # The distant look adds the soft contours of fur and of whatever is out of focus.
    ridges += _ridges(distant, 1.2, 3.7) * 2.1 * ramp(blurred(dilated(ridges, 9), 1.5), 0.5, 0.1)
    edges = dilated(torch.maximum(blurred(close, 0.8), 0.8 * blurred(distant, 1.2)), 5)

    valleys = valleys_of(light)
    angle, agreement = flow_of(blurred(valleys + ridges, 0.7), 3)
    valleys = smeared(valleys, angle, 1.5 * agreement)
    valleys *= 0.45 + 0.55 * ramp(blurred(edges, 2), 0.1, 0.6)
    strength = ridges + 1.3 * valleys
    # Ink has an edge on either side. Filling the valley between them makes one line of the three.
    filled = 1.3 * closed(strength, WIDEST_INK) * ramp(valleys, 0.15, 0.3)
    strength = smeared(torch.maximum(strength, filled), angle, 1.6 * agreement)

    soft = blurred(light, 1.5)
    contrast = (dilated(soft, 9) + dilated(-soft, 9)).mul(1.1).tanh()
    weights = (0.45 * edges + 0.55 * contrast) * ramp(dilated(strength, 3), 0, 0.4)
    fussiness = max(detector.threshold / DEFAULT_THRESHOLD, 0.2)
    # Clutter is what neither runs far nor shows from a distance.
    worth = weights**2 * (0.2 + 0.8 * ramp(dilated(distant, 7), 0.15, 0.6)) / fussiness**6
    marked = (strength > FAINTEST_RIDGE * fussiness**3) & (_ridges(strength, 0, 1.4) > 0.018)
    return _on_page(trace(marked, strength, weights, worth))


def drawn_lines(ink: Tensor, size: Size) -> Lines:
    """The lines of a finished outline, weighted by how dark and how wide it has them."""
    grid = scaled(size, TRACED)
    # A solid shape is drawn by its border, and not by a line along its middle.
    hollow = rescaled(eroded(solids_of(rescaled(ink, size)), 5), grid)
    ink = blurred(rescaled(ink, grid) * (1 - hollow), 0.7)
    # Scaling a large outline down makes its lines faint.
    ink /= ink.max().clamp(min=FAINTEST_RIDGE)
    peaks = dilated(ink, 7)
    weights = 0.55 * peaks + 0.45 * dilated(blurred(ink, 2), 3)
    marked = (ink > peaks / 2) & (peaks > FAINTEST_RIDGE)
    return _on_page(trace(marked, ink, weights, weights))


def solids_of(ink: Tensor) -> Tensor:
    """The parts of an outline that are too wide to be lines."""
    return opened(ramp(ink, 0.4, 0.8), WIDEST_LINE)


def _ridges(values: Tensor, narrow: float, wide: float) -> Tensor:
    return ((blurred(values, narrow) if narrow else values) - blurred(values, wide)).clamp(min=0)


def _on_page(lines: Lines) -> Lines:
    return replace(lines, points=lines.points / TRACED, to_end=lines.to_end / TRACED)
