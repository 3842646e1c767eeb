"""A sketch as a layer of coloured ink."""

from __future__ import annotations

import re

import torch
from PIL import ImageColor
from torch import Tensor

from ..errors import MixSAError


def ink_layer(greys: Tensor, colour: str) -> Tensor:
    """RGBA. The colour is the same everywhere, so that no background shows a fringe."""
    text = colour.strip()
    try:
        bare_hex = re.fullmatch(r"[0-9a-fA-F]{6}", text)
        rgba = ImageColor.getcolor(f"#{text}" if bare_hex else text.replace(" ", ""), "RGBA")
    except ValueError:
        raise MixSAError(
            f"'{text[:30]}' is not a colour. Set `colour` to a hex code such as #5b3a29, or to a "
            "CSS name such as navy."
        ) from None
    layer = (torch.tensor(rgba) / 255).repeat(*greys.shape, 1)
    layer[..., 3] *= 1 - greys
    return layer
