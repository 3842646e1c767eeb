"""The mask of a photo's main subject."""

from __future__ import annotations

from torch import Tensor

from ..errors import NothingToDrawError
from ..pictures.tensors import resize, resize_masks, size_of
from .detectors import Network

SEGMENTERS = ("u2net", "u2netp")
INPUT_SIZE = (320, 320)
LEAST_CONFIDENCE = 0.5
ROOM = 0.12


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


def subject_if_any(photo: Tensor, network: Network) -> Tensor | None:
    """For one image. A landscape may have none."""
    try:
        return subject_masks(photo, network)[0]
    except NothingToDrawError:
        return None


def cropped_to(photo: Tensor, subject: Tensor) -> Tensor:
    """One image, cut down to its subject with some room round it."""
    marked = subject > 0.5
    (top, bottom), (left, right) = (marked.any(n).nonzero()[[0, -1], 0].tolist() for n in (1, 0))
    room = round(ROOM * max(bottom - top, right - left, 0.3 * max(marked.shape)))
    return photo[:, max(0, top - room) : bottom + room, max(0, left - room) : right + room]
