"""A ruler for strokes that shares no code with the product, and a baseline drawn with it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import ndimage
from skimage.morphology import skeletonize
from torch import Tensor

Bitmap = NDArray[np.bool_]

# Up to this many pixels are handled enlarged, which resolves lines a pixel or two wide.
ENLARGE_UP_TO = 1024 * 1024


@dataclass(frozen=True)
class Strokes:
    width: float
    """The median width at half darkness, in pixels."""
    tone: float
    """The median darkness along the strokes' middle; 1 is black."""


def inked(ink: NDArray[np.float32], zoom: int = 1) -> Bitmap:
    """Darker than half of the darkest ink nearby, with the pores of a grainy stroke counted in."""
    cut = np.maximum(ndimage.maximum_filter(ink, 9 * zoom) / 2, 0.12)
    walled = ndimage.grey_closing(ink, 3 * zoom | 1) > cut
    return np.asarray((ink > cut) | (walled & (3 * ink > cut)))


def measure_strokes(grey: Tensor) -> Strokes:
    """Measures dark strokes on white paper."""
    ink, zoom = _enlarged_ink(grey)
    stroked = inked(ink, zoom)
    middle = skeletonize(stroked)
    if not middle.any():
        raise ValueError("The drawing has no strokes to measure. Use one with visible lines.")
    # Each pixel of a stroke is counted at the nearest point of its middle. Area over length,
    # taken along a short stretch, is free of the rounding that a distance to the edge has.
    nearest = ndimage.distance_transform_edt(~middle, return_distances=False, return_indices=True)
    owners = np.ravel_multi_index(tuple(nearest[:, stroked]), ink.shape)
    areas = np.bincount(owners, minlength=ink.size).reshape(ink.shape).astype(np.float32)
    area, length = (
        ndimage.uniform_filter(v, 7 * zoom | 1)[middle] for v in (areas, _lengths(middle))
    )
    tone = ndimage.maximum_filter(ink, zoom + 1)[middle]
    return Strokes(float(np.median(area / length)) / zoom, min(1.0, float(np.median(tone))))


def uniform_outline(outline: Tensor, strokes: Strokes) -> Tensor:
    """The outline's lines, each as wide and as dark as `strokes`, as 0.1.0 drew them."""
    ink, zoom = _enlarged_ink(outline)
    # A line narrower than a pixel is drawn one pixel wide, to keep its tone.
    cover = _thicken(skeletonize(ink > 0.4), zoom * max(strokes.width, 1))
    return 1 - strokes.tone * F.avg_pool2d(cover[None], zoom)[0]


def _thicken(middle: Bitmap, width: float) -> Tensor:
    """How much of each pixel is covered by lines of `width` along `middle`."""
    if not middle.any():
        return torch.zeros(middle.shape)
    distance = torch.from_numpy(ndimage.distance_transform_edt(~middle)).float()
    return (width / 2 + 0.5 - distance).clamp_(0, 1)


def _enlarged_ink(grey: Tensor) -> tuple[NDArray[np.float32], int]:
    zoom = 2 if grey.numel() <= ENLARGE_UP_TO else 1
    ink = F.interpolate(1 - grey[None, None], scale_factor=zoom, mode="bicubic")
    return ink[0, 0].numpy(), zoom


def _lengths(middle: Bitmap) -> NDArray[np.float32]:
    """The length of line that each pixel stands for: half the way to each of its neighbours."""
    steps = np.hypot(*np.mgrid[-1:2, -1:2]).astype(np.float32) / 2
    reach = ndimage.convolve(middle.astype(np.float32), steps, mode="constant")
    return np.asarray(np.clip(reach, 1, np.sqrt(2)) * middle, np.float32)
