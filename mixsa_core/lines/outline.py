"""The paper's outline: black lines of the detector's own width, on white paper."""

from __future__ import annotations

from torch import Tensor

from ..pictures.filters import peak_within, rescaled
from ..pictures.tensors import Size, resize, scaled, size_of
from .detectors import Detector


def draw_outline(image: Tensor, detector: Detector, resolution: int, mask: Tensor | None) -> Tensor:
    """One image as a grey of its size. Lines are looked for in at most `resolution`² pixels."""
    size = size_of(image)
    strength = detector(resize(image, _within(size, resolution)))
    if mask is not None:
        strength = strength * around(mask, (strength.shape[0], strength.shape[1]))
    return (rescaled(strength, size) <= detector.threshold).float()


def around(mask: Tensor, size: Size) -> Tensor:
    """One mask at `size`, grown, because a subject's own outline straddles the border of it."""
    return peak_within(rescaled(mask[0], size) > 0.5, 2)


def _within(size: Size, resolution: int) -> Size:
    scale = resolution / (size[0] * size[1]) ** 0.5
    # A working size is rounded up by a little, which is not worth a resampling.
    return size if scale > 0.97 else scaled(size, scale)
