"""Turning a drawing as people scan and save it into dark strokes on white paper."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import MixSAError, require_within_limits
from .filters import opened
from .paper import find_paper, is_light_on_dark, sample
from .tensors import (
    MIN_WORKING_SIDE,
    Size,
    resize,
    size_of,
    to_grey,
    to_rgb,
    working_size,
)

FITS = ("scale", "crop")

LEAST_CONTRAST = 0.03
# Ink lighter than this would hardly outlast the finish, which whitens the top tenth.
FAINTEST_INK = 0.35
DARKEST_GRAIN = 0.82
BLANK = (
    "The drawing is blank. Load Image gives that for strokes on a transparent layer, and for "
    "16-bit grey files: open the file with MixSA's Load Picture instead."
)


def prepare_drawing(images: Tensor, side: int, fit: str, level: bool) -> Tensor:
    """Opaque images as references of about side² pixels."""
    require_within_limits(len(images), side, side)
    fitted = fitted_like(images, images, side, fit)
    greys = to_grey(fitted)
    for grey in greys:
        _require_marks(grey)
    return to_rgb(torch.stack([level_paper(grey) for grey in greys])) if level else fitted


def fitted_like(pictures: Tensor, drawings: Tensor, side: int, fit: str) -> Tensor:
    """Pictures of the drawings' size, scaled or cropped as those are."""
    size = size_of(drawings)
    if fit == "scale" or size[0] * size[1] <= side * side or min(size) < MIN_WORKING_SIDE:
        return resize(pictures, working_size(size, side))
    windows = (_busiest_window(drawing[None], side) for drawing in drawings)
    return torch.stack([picture[window] for picture, window in zip(pictures, windows, strict=True)])


def _require_marks(grey: Tensor) -> None:
    if grey.max() - grey.min() < LEAST_CONTRAST:
        raise MixSAError(BLANK)


def level_paper(grey: Tensor) -> Tensor:
    """Makes the paper white and the strokes dark. A clean drawing comes back as it is."""
    from skimage.filters import threshold_otsu

    if is_light_on_dark(grey):
        grey = 1 - grey
    found = find_paper(grey)
    lit = (grey / found.lighting).clamp_(max=1).masked_fill_(~found.sheet, 1)
    values = sample(lit[found.bare] if found.bare.any() else lit)
    is_flat = values.max() - values.min() < 1e-3
    split = 0.0 if is_flat else float(threshold_otsu(values.numpy()))
    paper = values[values >= split]
    # The paper's own grain and stains lie just under its median.
    grain = (paper - paper.median()).abs().median()
    white = (paper.median() - 2 * grain).clamp(min=max(split, DARKEST_GRAIN))
    ink = 1 - (lit / white).clamp_(max=1)
    return 1 - (ink * max(1, FAINTEST_INK / line_darkness(ink))).clamp_(max=1)


def line_darkness(ink: Tensor) -> float:
    """How dark the darker lines are. Neither a speck nor a blot or a solid has a say."""
    lines = sample(ink - opened(ink, 13))
    marked = sample(ink)[lines > LEAST_CONTRAST / 2]
    return float(marked.quantile(0.95)) if len(marked) else 1.0


def _busiest_window(image: Tensor, side: int) -> tuple[slice, slice]:
    """The side² window with the most strokes, at the scan's own resolution."""
    size = size_of(image)
    window: Size = (min(side, size[0]) // 8 * 8, min(side, size[1]) // 8 * 8)
    grey = to_grey(image)
    # Changes count, not darkness, so that a scanner's black border does not win.
    changes = F.pad(grey.diff(dim=1).abs_(), (0, 0, 0, 1)) + F.pad(grey.diff(dim=2).abs_(), (0, 1))
    busyness = F.avg_pool2d(F.avg_pool2d(changes, 8), (window[0] // 8, window[1] // 8), stride=1)[0]
    top, left = (8 * cell for cell in divmod(int(busyness.argmax()), busyness.shape[1]))
    return slice(top, top + window[0]), slice(left, left + window[1])
