"""Telling a drawing's strokes from its paper."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

Bitmap = NDArray[np.bool_]

FAINTEST_STROKE = 0.12
SMUDGE = 0.3
PEAK_WINDOW = 9
GRAIN_WINDOW = 3
GRAIN_DEPTH = 3


def stroke_field(
    ink: NDArray[np.float32], zoom: int = 1, faintest: float = FAINTEST_STROKE
) -> NDArray[np.float32]:
    """Positive on strokes, whose edge is at half their own darkness, be they pencil or ink."""
    from scipy import ndimage

    peaks = ndimage.maximum_filter(ink, PEAK_WINDOW * zoom)
    # Fills the grain of charcoal, which stays grey, but not the paper between two lines.
    filled = np.minimum(ndimage.grey_closing(ink, GRAIN_WINDOW * zoom | 1), GRAIN_DEPTH * ink)
    return np.asarray(np.maximum(ink, filled) - np.maximum(peaks / 2, faintest))


def traceable_field(grey: Tensor) -> NDArray[np.float32]:
    """Leaves out smudges far fainter than the drawing, which a pen would draw at full strength."""
    ink = 1 - grey.numpy()
    return stroke_field(ink, faintest=max(FAINTEST_STROKE, SMUDGE * float(ink.max())))


def thin(ink: Bitmap) -> Bitmap:
    from skimage.morphology import skeletonize

    return np.asarray(skeletonize(ink))
