"""The dual sketch: contours for shape, detail strokes for texture, and the subject's mask."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import MixSAError
from ..pictures.filters import peak_within
from ..pictures.paper import is_light_on_dark
from ..pictures.strokes import ink_field
from ..pictures.tensors import Size, resize_masks, same_shape, to_grey
from .filling import filled

DETAIL_COLOURS = ("red", "green", "blue")

LEAST_SATURATION = 0.15
# A working size is rounded to whole cells, which stretches it by up to this.
SHAPE_TOLERANCE = 1.08
# A share of the picture's longer side.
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
        """Stretched to `size` if that is its shape. In another shape it is centred, whole."""
        layers = self.layers.float()
        if not same_shape(self.size, size, SHAPE_TOLERANCE):
            scale = max(self.size[0] / size[0], self.size[1] / size[1])
            rows, columns = (
                round(scale * new) - old for new, old in zip(size, self.size, strict=True)
            )
            layers = F.pad(
                layers, (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2)
            )
        # A thin stroke covers less than half of a pixel once shrunk, and must not vanish.
        least = 0.5 * min(1, size[0] / layers.shape[1])
        return (
            resize_masks(layers, size) > torch.tensor([least, least, 0.5]).view(3, 1, 1)
        ).float()

    def on(self, photo: Size) -> DualSketch:
        """At that photo's size."""
        if not same_shape(self.size, photo, SHAPE_TOLERANCE):
            raise MixSAError(
                f"The sketch is {self.size[1]}×{self.size[0]} and its photo {photo[1]}×{photo[0]}. "
                "Draw it over the photo, or crop one of them, so that both have the same shape."
            )
        return DualSketch(self.fitted(photo).bool())

    def picture(self) -> Tensor:
        """Contour in black and detail in red: a drawing that can be edited and read back."""
        image = torch.ones(*self.size, 3)
        image[self.layers[1]] = torch.tensor([1.0, 0, 0])
        image[self.layers[0]] = 0
        return image[None]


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
    inside = filled(contour) if mask is None else _marked(mask)
    return DualSketch(torch.stack([contour, details, inside]))


def from_lines(lines: Tensor, mask: Tensor) -> DualSketch:
    """The mask's border is the contour, and the lines well inside it are the detail."""
    inside = _marked(mask)
    radius = traced_radius((inside.shape[0], inside.shape[1]))
    # It runs just inside the mask, and on along the frame, so that filling it gives the mask back.
    contour = inside & peak_within(F.pad(~inside, (1,) * 4, value=True), 2 * radius)[1:-1, 1:-1]
    return DualSketch(
        torch.stack([contour, _strokes(lines) & ~peak_within(~inside, 4 * radius), inside])
    )


def traced_radius(size: Size) -> int:
    return max(1, round(TRACED_WIDTH * max(size) / 2))


def _strokes(image: Tensor) -> Tensor:
    # The channel farthest from the paper shows a stroke of any colour at full strength.
    light = is_light_on_dark(to_grey(image))
    return ink_field(1 - image.amax(-1) if light else image.amin(-1)) > 0


def _marked(mask: Tensor) -> Tensor:
    if not (mask > 0.5).any():
        raise MixSAError("The subject's mask is empty. It must be white on the subject.")
    return mask > 0.5
