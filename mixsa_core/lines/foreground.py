"""The mask of a photo's main subject."""

from __future__ import annotations

from torch import Tensor

from ..errors import NothingToDrawError
from ..pictures.tensors import resize, resize_masks, size_of
from .detectors import Network

SEGMENTERS = ("u2net", "u2netp")
INPUT_SIZE = (320, 320)
LEAST_CONFIDENCE = 0.5


def subject_masks(images: Tensor, network: Network) -> Tensor:
    saliency = network(resize(images, INPUT_SIZE).movedim(-1, 1))
    low, high = saliency.amin((1, 2), keepdim=True), saliency.amax((1, 2), keepdim=True)
    # Stretching a map with no confident pixel would turn its noise into a subject.
    if (high - low < LEAST_CONFIDENCE).any():
        raise NothingToDrawError(
            "U2-Net found no subject in the picture. "
            "Sketch it whole, without the foreground step, or paint a mask yourself."
        )
    return resize_masks((saliency - low) / (high - low), size_of(images))
