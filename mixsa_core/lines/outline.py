"""A photo's outline: black lines on white paper."""

from __future__ import annotations

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from ..pictures.tensors import Size, resize, resize_masks, size_of, to_grey

Network = Callable[[Tensor], Tensor]
Detector = Callable[[Tensor, float], Tensor]
"""Takes images and a threshold; gives a map that is above the threshold on lines."""

DETECTORS = ("teed", "hed", "canny")
DEFAULT_THRESHOLD = 0.55

# TEED's last activation cannot go lower, so this is what it says of a plain surface.
TEED_FLOOR = 0.4378
# The networks pad with zeros, which they would take for an edge along the frame.
MARGIN = 8
CANNY_BLUR = 1.4
CANNY_STRONGEST = 0.5


def teed_detector(network: Network) -> Detector:
    return lambda images, _: (_run_padded(network, images) - TEED_FLOOR) / (1 - TEED_FLOOR)


def hed_detector(network: Network) -> Detector:
    return lambda images, _: _run_padded(network, images)


def canny_detector(images: Tensor, threshold: float) -> Tensor:
    from skimage.feature import canny

    high = CANNY_STRONGEST * threshold
    edges = [
        torch.from_numpy(canny(grey.numpy(), CANNY_BLUR, 0.4 * high, high, mode="nearest"))
        for grey in to_grey(images)
    ]
    # An enlarged diagonal line dips to half height between its pixels, and must not break there.
    return threshold + torch.stack(edges).float() - 0.4


def draw_outline(
    images: Tensor, detector: Detector, threshold: float, resolution: int, masks: Tensor | None
) -> Tensor:
    """Greys at the images' size. Lines are looked for in at most `resolution`² pixels."""
    size = size_of(images)
    strength = detector(resize(images, _within(size, resolution)), threshold)
    if masks is not None:
        # Grown, because a subject's own outline straddles the border of its mask.
        grown = F.max_pool2d(resize_masks(masks, size_of(strength)), 5, stride=1, padding=2)
        strength = strength * (grown > 0.5)
    return (resize_masks(strength, size) <= threshold).float()


def _within(size: Size, resolution: int) -> Size:
    scale = resolution / (size[0] * size[1]) ** 0.5
    # A working size is rounded up by a little, which is not worth a resampling.
    if scale > 0.97:
        return size
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _run_padded(network: Network, images: Tensor) -> Tensor:
    height, width = size_of(images)
    margins = (MARGIN, MARGIN + -width % 8, MARGIN, MARGIN + -height % 8)
    strength = network(F.pad(images.movedim(-1, 1), margins, mode="replicate"))
    return strength[:, MARGIN : MARGIN + height, MARGIN : MARGIN + width]
