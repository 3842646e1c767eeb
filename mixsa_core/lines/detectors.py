"""The table of edge detectors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..pictures.tensors import size_of, to_grey
from .flow import flow_strength

Network = Callable[..., Tensor]
"""Takes images with their channels first, and any prompt for them."""
Networks = Callable[[str], Network]
"""Gives the network of that name, loaded."""

DEFAULT_THRESHOLD = 0.55

# TEED's last activation cannot go lower, so this is what it says of a plain surface.
TEED_FLOOR = 0.4378
# The networks pad with zeros, which they would take for an edge along the frame.
MARGIN = 8
CANNY_BLUR = 1.4
CANNY_STRONGEST = 0.5


@dataclass(frozen=True)
class Detector:
    name: str
    threshold: float
    networks: Networks

    def __call__(self, image: Tensor) -> Tensor:
        """For one image, a map that is above the threshold on lines and near 0 far from them."""
        return DETECTORS[self.name](image, self)


def _teed(image: Tensor, detector: Detector) -> Tensor:
    return (_run_padded(detector.networks("teed"), image) - TEED_FLOOR) / (1 - TEED_FLOOR)


def _hed(image: Tensor, detector: Detector) -> Tensor:
    return _run_padded(detector.networks("hed"), image)


def _canny(image: Tensor, detector: Detector) -> Tensor:
    from skimage.feature import canny

    high = CANNY_STRONGEST * detector.threshold
    edges = canny(to_grey(image)[0].numpy(), CANNY_BLUR, 0.4 * high, high, mode="nearest")
    # An enlarged diagonal line dips to half height between its pixels, and must not break there.
    return detector.threshold + torch.from_numpy(edges).float() - 0.4


def _flow(image: Tensor, _: Detector) -> Tensor:
    return _run_padded(lambda rgb: flow_strength(rgb[0])[None], image)


DETECTORS: dict[str, Callable[[Tensor, Detector], Tensor]] = {
    "teed": _teed,
    "hed": _hed,
    "canny": _canny,
    "flow": _flow,
}


def _run_padded(network: Network, image: Tensor) -> Tensor:
    height, width = size_of(image)
    margins = (MARGIN, MARGIN + -width % 8, MARGIN, MARGIN + -height % 8)
    strength = network(F.pad(image.movedim(-1, 1), margins, mode="replicate"))
    return strength[0, MARGIN : MARGIN + height, MARGIN : MARGIN + width]
