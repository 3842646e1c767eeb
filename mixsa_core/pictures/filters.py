"""Filters on one [height, width] map in main memory. Lengths are in pixels."""

from __future__ import annotations

import math
from types import ModuleType
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from ..errors import MixSAError
from .tensors import Size, resize_masks

Amount = TypeVar("Amount", float, Tensor)


def ramp(values: Amount, zero: float | Tensor, one: float | Tensor) -> Amount:
    """0 at `zero`, 1 at `one`, and level beyond them. It may rise or fall."""
    share = (values - zero) / (one - zero)
    return share.clamp_(0, 1) if isinstance(share, Tensor) else min(1.0, max(0.0, share))  # type: ignore[return-value]


def rescaled(values: Tensor, size: Size) -> Tensor:
    return resize_masks(values[None], size)[0]


def blurred(values: Tensor, sigma: float) -> Tensor:
    cv2 = opencv()
    smooth = cv2.GaussianBlur(_array(values), (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
    return torch.from_numpy(smooth)


def dilated(values: Tensor, diameter: int) -> Tensor:
    cv2 = opencv()
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))
    return torch.from_numpy(cv2.dilate(_array(values), disc))


def eroded(values: Tensor, diameter: int) -> Tensor:
    return -dilated(-values, diameter)


def opened(values: Tensor, diameter: int) -> Tensor:
    """Without the peaks and ridges that are narrower than `diameter`."""
    return dilated(eroded(values, diameter), diameter)


def closed(values: Tensor, diameter: int) -> Tensor:
    """Without the pits and valleys that are narrower than `diameter`."""
    return eroded(dilated(values, diameter), diameter)


def peak_within(values: Tensor, reach: int) -> Tensor:
    """The highest value in the square round each pixel."""
    square = np.ones((2 * reach + 1,) * 2, np.uint8)
    levels = values.byte() if values.dtype == torch.bool else values
    return torch.from_numpy(opencv().dilate(_array(levels), square)).to(values.dtype)


def filled_within(values: Tensor, reach: int) -> Tensor:
    """As `closed`, by a square."""
    return -peak_within(-peak_within(values, reach), reach)


def peak_along(values: Tensor, angle: float, reach: int) -> Tensor:
    """The highest value on a ray from each pixel."""
    cv2 = opencv()
    tip = (round(reach * (1 + math.cos(angle))), round(reach * (1 + math.sin(angle))))
    ray = cv2.line(np.zeros((2 * reach + 1,) * 2, np.uint8), (reach, reach), tip, 1)
    return torch.from_numpy(cv2.dilate(_array(values), ray))


def bilateral(values: Tensor, reach: int, sigma: float, tone: float) -> Tensor:
    """Smooths, but not across a step that is much higher than `tone`."""
    cv2 = opencv()
    border = cv2.BORDER_REPLICATE
    smooth = cv2.bilateralFilter(_array(values), 2 * reach + 1, tone, sigma, borderType=border)
    return torch.from_numpy(smooth)


def median(values: Tensor, diameter: int) -> Tensor:
    """Of values from 0 to 1, in 8 bits. It wipes out texture, and moves no edge."""
    levels = _array(values.mul(255).round_().clamp_(0, 255).byte())
    return torch.from_numpy(opencv().medianBlur(levels, diameter)) / 255


def guided(values: Tensor, guide: Tensor, sigma: float, flat: float) -> Tensor:
    """Smooths, but keeps the guide's edges where its variance is above `flat` (He et al., 2010)."""
    guide_mean, mean = blurred(guide, sigma), blurred(values, sigma)
    variance = blurred(guide * guide, sigma) - guide_mean * guide_mean
    slope = (blurred(guide * values, sigma) - guide_mean * mean) / (variance + flat)
    return blurred(slope, sigma) * guide + blurred(mean - slope * guide_mean, sigma)


def steepness(channels: Tensor) -> Tensor:
    """How fast a [channels, height, width] picture changes, in any channel and direction."""
    return torch.stack(torch.gradient(channels, dim=(1, 2))).square().sum((0, 1)).sqrt()


def flow_of(values: Tensor, sigma: float) -> tuple[Tensor, Tensor]:
    """The angle at which the ridges and edges run, and how well they agree, from 0 to 1."""
    down, across = torch.gradient(values)
    yy, xx, xy = (blurred(each, sigma) for each in (down * down, across * across, down * across))
    return torch.atan2(-2 * xy, yy - xx) / 2, torch.hypot(2 * xy, yy - xx) / (xx + yy + 1e-6)


def smeared(values: Tensor, angle: Tensor, step: Tensor | float) -> Tensor:
    """The mean of five samples, a step apart along `angle`."""
    cv2 = opencv()
    rows, columns = torch.arange(values.shape[0])[:, None], torch.arange(values.shape[1])
    down, across, total = step * angle.sin(), step * angle.cos(), values.clone()
    for steps in (-2, -1, 1, 2):
        x, y = columns.add(across, alpha=steps), rows.add(down, alpha=steps)
        sample = cv2.remap(
            *map(_array, (values, x, y)), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        total += torch.from_numpy(sample)
    return total / 5


def depth(marked: Tensor, exact: bool = False) -> Tensor:
    """How far each marked pixel is from the nearest unmarked one."""
    cv2 = opencv()
    mask = cv2.DIST_MASK_PRECISE if exact else cv2.DIST_MASK_5
    return torch.from_numpy(cv2.distanceTransform(_array(marked.byte()), cv2.DIST_L2, mask))


def spread(values: Tensor, known: Tensor) -> Tensor:
    """Each unknown place takes the nearest known value. OpenCV's nearest is only approximate."""
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(~known.numpy(), return_distances=False, return_indices=True)
    return values[tuple(torch.from_numpy(nearest).long())]


def count_around(marked: Tensor) -> Tensor:
    """The marked pixels among each one and its eight neighbours."""
    cv2 = opencv()
    return torch.from_numpy(
        cv2.boxFilter(
            _array(marked.byte()), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT
        )
    )


def pieces(marked: Tensor, neighbours: int = 8) -> Tensor:
    """Numbers the connected parts from 1. The rest is 0."""
    _, numbers = opencv().connectedComponents(_array(marked.byte()), connectivity=neighbours)
    return torch.from_numpy(numbers).long()


def peaks_of(values: Tensor, piece: Tensor) -> Tensor:
    """For each number in `piece`, the highest of its values, or 0."""
    peaks = torch.zeros(int(piece.max()) + 1)
    return peaks.scatter_reduce_(0, piece.flatten(), values.flatten(), "amax")


def touching(marked: Tensor, others: Tensor) -> Tensor:
    """The connected parts that have a pixel in common with the others."""
    piece = pieces(marked)
    return marked & (piece[others].bincount(minlength=int(piece.max()) + 1) > 0)[piece]


def borders_of(regions: Tensor) -> Tensor:
    """The pixels on both sides of each change."""
    borders = torch.zeros_like(regions, dtype=torch.bool)
    for axis in (0, 1):
        changes, length = regions.diff(dim=axis) != 0, regions.shape[axis] - 1
        for start in (0, 1):
            borders.narrow(axis, start, length).logical_or_(changes)
    return borders


def outlines_of(marked: Tensor) -> list[np.ndarray]:
    """Of each part and each hole, as the x and y of every pixel along it."""
    cv2 = opencv()
    rings, _ = cv2.findContours(_array(marked.byte()), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    return [ring[:, 0] + 0.5 for ring in rings]


def lab_of(rgb: Tensor) -> Tensor:
    """One picture's lightness from 0 to 1, and its two axes of colour, as [3, height, width]."""
    cv2 = opencv()
    return torch.from_numpy(cv2.cvtColor(_array(rgb), cv2.COLOR_RGB2Lab)).movedim(-1, 0) / 100


def thinned(marked: Tensor) -> Tensor:
    from skimage.morphology import skeletonize

    return torch.from_numpy(skeletonize(_array(marked)))


def _array(values: Tensor) -> np.ndarray:
    return values.contiguous().numpy()


def opencv() -> ModuleType:
    try:
        import cv2
    except ImportError as error:
        raise MixSAError(
            "This needs OpenCV. Install opencv-python-headless with ComfyUI's own Python."
        ) from error
    return cv2
