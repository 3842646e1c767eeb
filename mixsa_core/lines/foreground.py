"""The mask of a photo's main subject."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from ..errors import NothingToDrawError
from ..pictures.filters import blurred, borders_of, depth, peak_within, pieces, rescaled
from ..pictures.strokes import wider_than
from ..pictures.tensors import resize, resize_masks, size_of
from .detectors import Network
from .meaning import change_of, kin_of

SEGMENTERS = ("u2net", "u2netp")
INPUT_SIZE = (320, 320)
LEAST_CONFIDENCE = 0.5
LEAST_SHARE = 0.001
ROOM = 0.12
# Few, also since torch keeps memory for each shape that a network has seen.
CROP_SHAPES = ((1, 1), (3, 4), (4, 3), (2, 3), (3, 2))
# Pixels round a part, and the distance in RGB within which it is their colour.
BESIDE, SAME_COLOUR = 25, 0.05
# U2-Net takes a coat this dark for a shadow.
UNLIT = 0.2
# A patch that the mask has in error: its most kinship, and its least likeness to the background.
STRANGER, AS_BEHIND = 0.55, 0.72
# The most kinship of an unlit one. Dark clothes have little more.
SHADOW = 0.25
# A missed part's least kinship, its least size against the subject, and their clearest seam.
MISSED_PARTS = ((0.75, 0.08, 0.6), (0.5, 0.25, 0.55), (0.3, 0.25, 0.55))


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
        subject = subject_masks(photo, network)[0]
    except NothingToDrawError:
        return None
    return subject if (subject > 0.5).float().mean() > LEAST_SHARE else None


def missed_by(subject: Tensor, meanings: Tensor, photo: Tensor) -> Tensor:
    """The rest of a thing of which the mask has only a part, as it has a cat's eyes close up."""
    size, patch = (subject.shape[0], subject.shape[1]), subject.shape[0] / meanings.shape[0]
    kin, marked = blurred(kin_of(subject, meanings), patch / 2), subject > 0.5
    change = peak_within(change_of(meanings, size), round(patch / 2))
    for kinship, least_share, clearest_seam in MISSED_PARTS:
        # A patch on the border is kin to both sides, so a thin part is no sign.
        piece = pieces(wider_than((kin > kinship) & ~marked, 2.5 * patch))
        is_large = piece.flatten().bincount()[1:] > least_share * marked.sum()
        for number in is_large.nonzero()[:, 0] + 1:
            larger = marked | ((depth(piece != number) < patch) & (kin > kinship))
            seam = change[borders_of(marked) & ~borders_of(larger)].mean()
            part = larger & ~marked
            is_coat = seam.isfinite() and kinship >= 0.5 and _unlit(photo)[part].mean() > 0.5
            if is_coat or (seam < clearest_seam and not _shows_through(photo, part, marked)):
                marked = larger
    return marked & (subject <= 0.5)


def mistaken_by(subject: Tensor, meanings: Tensor, photo: Tensor) -> Tensor:
    """What the mask has of the background, as the wood between antlers. A held stick is not it."""
    grid, patch = (meanings.shape[0], meanings.shape[1]), subject.shape[0] / meanings.shape[0]
    marked, kin = subject > 0.5, kin_of(subject, meanings)
    behind = meanings[rescaled(depth(~marked), grid) > 1.5 * patch]
    if not len(behind):
        return torch.zeros_like(marked)
    likeness = rescaled((meanings @ behind.T).amax(-1), (subject.shape[0], subject.shape[1]))
    strange = marked & (kin < torch.where(blurred(_unlit(photo), patch) > 0.5, SHADOW, STRANGER))
    is_behind = blurred(likeness, patch / 2) > AS_BEHIND
    return strange & (depth(~wider_than(strange & is_behind, 2.5 * patch)) < 1.5 * patch)


def _unlit(photo: Tensor) -> Tensor:
    return (photo[0].amax(-1) < UNLIT).float()


def _shows_through(photo: Tensor, part: Tensor, subject: Tensor) -> bool:
    """Whether the part has the colour of what is beside it, as the sky between two masts has."""
    beside = (depth(~part) < BESIDE) & ~part & ~subject
    if not beside.any():
        return False
    own, outer = (photo[0][each].median(0).values for each in (part, beside))
    return bool((own - outer).norm() < SAME_COLOUR)


def cropped_to(photo: Tensor, subject: Tensor) -> Tensor:
    """One image, cut down to its subject with some room round it, in a usual photo's shape."""
    marked = rescaled(subject, size_of(photo)) > 0.5
    if not marked.any():
        return photo
    first, last = (each.numpy() for each in marked.nonzero().aminmax(dim=0))
    whole = np.array(marked.shape)
    room = ROOM * max(*(last - first), 0.3 * whole.max())
    needed = np.minimum(last + 1 + room, whole) - np.maximum(first - room, 0)
    shapes = [np.ceil(shape * (needed / shape).max()) for shape in np.array(CROP_SHAPES)]
    fitting = [each for each in shapes if (each <= whole).all()]
    size = min(fitting, key=np.prod, default=whole).astype(int)
    top, left = ((first + last + 1 - size) // 2).clip(0, whole - size)
    return photo[:, top : top + size[0], left : left + size[1]]
