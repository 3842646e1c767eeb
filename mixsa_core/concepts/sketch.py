"""The dual sketch: contours for shape, detail strokes for texture, and the subject's mask."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..errors import MixSAError
from ..pictures.levelling import is_light_on_dark, level_paper
from ..pictures.strokes import stroke_field
from ..pictures.tensors import Size, resize_masks, to_grey

DETAIL_COLOURS = ("red", "green", "blue")

LEAST_SATURATION = 0.15
# Shares of the picture's longer side.
CLOSED_GAP = 0.03
TRACED_WIDTH = 0.006


@dataclass(frozen=True)
class DualSketch:
    layers: Tensor
    """Booleans, [3, height, width]: the contour, the detail and the mask."""

    @property
    def size(self) -> Size:
        return self.layers.shape[1], self.layers.shape[2]

    @property
    def mask(self) -> Tensor:
        return self.layers[2].float()

    def fitted(self, size: Size) -> Tensor:
        """Cropped about its centre to the shape of `size`, as ComfyUI crops hints, and resized."""
        layers = centre_crop(self.layers.float(), size)
        # A thin stroke covers less than half of a pixel once shrunk, and must not vanish.
        least = 0.5 * min(1, size[0] / layers.shape[1])
        return (
            resize_masks(layers, size) > torch.tensor([least, least, 0.5]).view(3, 1, 1)
        ).float()

    def picture(self) -> Tensor:
        """Contour in black and detail in red: a drawing that can be edited and read back."""
        image = torch.ones(*self.size, 3)
        image[self.layers[1]] = torch.tensor([1.0, 0, 0])
        image[self.layers[0]] = 0
        return image[None]


def centre_crop(planes: Tensor, shape: Size) -> Tensor:
    height, width = planes.shape[-2:]
    scale = min(height / shape[0], width / shape[1])
    top, left = round((height - shape[0] * scale) / 2), round((width - shape[1] * scale) / 2)
    return planes[..., top : max(top + 1, height - top), left : max(left + 1, width - left)]


def from_drawings(
    drawing: Tensor, detail: Tensor | None, detail_colour: str, mask: Tensor | None
) -> DualSketch:
    """With no `detail` layer, the strokes of `drawing` in `detail_colour` are the detail."""
    contour = _strokes(drawing)
    if detail is None:
        channel = DETAIL_COLOURS.index(detail_colour)
        others = drawing[..., [c for c in range(3) if c != channel]].amax(-1)
        coloured = drawing[..., channel] - others > LEAST_SATURATION
        contour, details = contour & ~coloured, contour & coloured
    elif detail.shape != drawing.shape:
        raise MixSAError("The contour and the detail layer differ in size. Export them alike.")
    else:
        details = _strokes(detail)
    if not contour.any():
        raise MixSAError(
            f"The sketch has no contour strokes. Draw them in a colour other than {detail_colour}, "
            "and open a transparent layer with Load Picture."
        )
    inside = _filled(contour) if mask is None else _marked(mask)
    return DualSketch(torch.stack([contour, details, inside]))


def from_lines(lines: Tensor, mask: Tensor) -> DualSketch:
    """The mask's border is the contour, and the lines well inside it are the detail."""
    inside = _marked(mask)
    radius = max(1, round(TRACED_WIDTH * max(inside.shape) / 2))
    contour = _grown(inside, radius) & _grown(~inside, radius)
    return DualSketch(
        torch.stack([contour, _strokes(lines) & ~_grown(~inside, 4 * radius), inside])
    )


def _strokes(image: Tensor) -> Tensor:
    # The channel farthest from the paper shows a stroke of any colour at full strength.
    light = is_light_on_dark(to_grey(image).flatten())
    grey = level_paper(1 - image.amax(-1) if light else image.amin(-1))
    return torch.from_numpy(stroke_field(1 - grey.numpy()) > 0)


def _marked(mask: Tensor) -> Tensor:
    if not (mask > 0.5).any():
        raise MixSAError("The subject's mask is empty. It must be white on the subject.")
    return mask > 0.5


def _grown(marks: Tensor, radius: int) -> Tensor:
    from scipy import ndimage

    return torch.from_numpy(ndimage.maximum_filter(marks.numpy(), 2 * radius + 1))


def _filled(contour: Tensor) -> Tensor:
    from scipy import ndimage

    radius = max(1, round(CLOSED_GAP * max(contour.shape) / 2))
    walls = _grown(contour, radius)
    rooms, _ = ndimage.label(~walls.numpy())
    # A subject cut by the frame, as a portrait is, opens onto it. The outside has the corners.
    corners = rooms[[0, 0, -1, -1], [0, -1, 0, -1]]
    frame = np.concatenate([rooms[0], rooms[-1], rooms[:, 0], rooms[:, -1]])
    outside = np.isin(rooms, corners if corners.any() else frame) & (rooms > 0)
    if (outside | walls.numpy()).all():
        raise MixSAError(
            "The contour encloses nothing, so it cannot be filled. Close its gaps, or "
            "connect a mask."
        )
    return ~_grown(torch.from_numpy(outside), radius) | contour
