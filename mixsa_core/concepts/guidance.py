"""What a sketch adds to the UNet's encoder at each of its four levels."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ..pictures.tensors import area_mean

# The encoders fold 8×8 pixels of the sketch into each cell of the latent.
SKETCH_CELL = 8


def merged_guidance(encoder: nn.Module, layers: Tensor) -> list[Tensor]:
    """Stage I: one encoder sees both kinds of stroke. `layers` is [batch, 3, height, width]."""
    return _masked(_levels(encoder, layers[:, :2].amax(1, keepdim=True)), layers)


def dual_guidance(
    contour: nn.Module, detail: nn.Module, layers: Tensor, strengths: tuple[float, float] = (1, 1)
) -> list[Tensor]:
    levels = zip(_levels(contour, layers[:, 0:1]), _levels(detail, layers[:, 1:2]), strict=True)
    return _masked([strengths[0] * shape + strengths[1] * lines for shape, lines in levels], layers)


def as_control(levels: list[Tensor]) -> dict[str, list[Tensor | None]]:
    """The form that the host's UNet takes: one entry for each input block, deepest first."""
    return {"input": [entry for level in reversed(levels) for entry in (level, None, None)]}


def _levels(encoder: nn.Module, strokes: Tensor) -> list[Tensor]:
    """Finest first."""
    return [features for features in encoder(strokes)["input"][::-1] if features is not None]


def _masked(levels: list[Tensor], layers: Tensor) -> list[Tensor]:
    # The features are masked, not the sketch: the encoders' biases answer a blank sketch too.
    mask = layers[:, 2:].to(torch.float32)
    return [f * area_mean(mask, (f.shape[2], f.shape[3])).to(f.dtype) for f in levels]
