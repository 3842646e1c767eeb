"""Turning a drawing as people scan and save it into dark strokes on white paper."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import MixSAError, require_within_limits
from .tensors import (
    MIN_WORKING_SIDE,
    Size,
    resize,
    resize_masks,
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
SAMPLES = 250_000


def prepare_drawing(images: Tensor, side: int, fit: str, level: bool) -> Tensor:
    """Opaque images as references of about side² pixels."""
    require_within_limits(len(images), side, side)
    if fit == "crop":
        fitted = torch.cat([_busiest_crop(image[None], side) for image in images])
    else:
        fitted = resize(images, working_size(size_of(images), side))
    greys = to_grey(fitted)
    for grey in greys:
        _require_marks(grey)
    return to_rgb(torch.stack([level_paper(grey) for grey in greys])) if level else fitted


def _require_marks(grey: Tensor) -> None:
    if grey.max() - grey.min() < LEAST_CONTRAST:
        raise MixSAError(
            "The drawing is blank. Load Image gives that for strokes on a transparent layer, and "
            "for 16-bit grey files: open the file with MixSA's Load Picture instead."
        )


def level_paper(grey: Tensor) -> Tensor:
    """Makes the paper white and the strokes dark. A clean drawing comes back as it is."""
    from skimage.filters import threshold_otsu

    if is_light_on_dark(_sample(grey)):
        grey = 1 - grey
    lit = (grey / _lighting(grey)).clamp(max=1)
    values = _sample(lit)
    split = float(threshold_otsu(values.numpy()))
    paper = values[values >= split]
    # The paper's own grain and stains lie just under its median.
    grain = (paper - paper.median()).abs().median()
    white = (paper.median() - 2 * grain).clamp(min=max(split, DARKEST_GRAIN))
    ink = 1 - (lit / white).clamp(max=1)
    marked = _sample(ink[ink > LEAST_CONTRAST / 2])
    if len(marked):
        ink = ink * (FAINTEST_INK / marked.quantile(0.95)).clamp(min=1)
    return 1 - ink.clamp(max=1)


def _sample(values: Tensor) -> Tensor:
    # An odd stride does not fall in step with the rows.
    return values.flatten()[:: values.numel() // SAMPLES | 1]


def is_light_on_dark(values: Tensor) -> bool:
    """Strokes are the tail of the histogram. Dense etchings are dark too, but have no such tail."""
    deviations = values - values.mean()
    skew = deviations.pow(3).mean() / deviations.square().mean().pow(1.5).clamp(min=1e-12)
    return bool(skew > 1 or values.median() < 0.2)


def _lighting(grey: Tensor) -> Tensor:
    """The paper's brightness across the page, from the light end of each of 8×8 patches."""
    small = F.interpolate(grey[None, None], (512, 512), mode="nearest-exact")[0, 0]
    patches = small.unfold(0, 64, 64).unfold(1, 64, 64).flatten(2).quantile(0.9, dim=2)
    # Closing fills patches that ink covers whole, and keeps a slope of light as it is.
    closed = -F.max_pool2d(-F.max_pool2d(patches[None], 3, 1, 1), 3, 1, 1)
    floor = max(0.6 * float(_sample(grey).max()), 1e-3)
    return resize_masks(closed.clamp(min=floor), (grey.shape[0], grey.shape[1]))[0]


def _busiest_crop(image: Tensor, side: int) -> Tensor:
    """The side² window with the most strokes, at the scan's own resolution."""
    size = size_of(image)
    if size[0] * size[1] <= side * side or min(size) < MIN_WORKING_SIDE:
        return resize(image, working_size(size, side))
    window: Size = (min(side, size[0]) // 8 * 8, min(side, size[1]) // 8 * 8)
    grey = to_grey(image)
    # Changes count, not darkness, so that a scanner's black border does not win.
    changes = F.pad(grey.diff(dim=1).abs_(), (0, 0, 0, 1)) + F.pad(grey.diff(dim=2).abs_(), (0, 1))
    busyness = F.avg_pool2d(F.avg_pool2d(changes, 8), (window[0] // 8, window[1] // 8), stride=1)[0]
    top, left = (8 * cell for cell in divmod(int(busyness.argmax()), busyness.shape[1]))
    return image[:, top : top + window[0], left : left + window[1]]
