"""Sample pictures: photos from scikit-image's data, and drawings by our own code."""

from __future__ import annotations

import numpy as np
import skimage.data
import torch
from PIL import Image
from torch import Tensor

from comfyui_mixsa.mixsa_core.pictures.reading import from_pillow, read_picture
from comfyui_mixsa.mixsa_core.pictures.tensors import Size, resize, to_rgb

from ..harness.environment import ROOT
from . import drawings

PHOTOS = ("astronaut", "camera", "chelsea", "coffee", "rocket")
STARTERS = ROOT / "workflows" / "starters"
MEDIA = ("pen", "pencil", "brush", "hatching")


def photo(name: str, size: Size | None = None) -> Tensor:
    image = from_pillow(Image.fromarray(getattr(skimage.data, name)()))
    return resize(image, size) if size else image


def starter(medium: str) -> Tensor:
    return read_picture(STARTERS / f"{medium}.png")


def drawing(style: str, side: int, seed: int = 0) -> Tensor:
    rng = np.random.default_rng(seed)
    scene = drawings.random_scene(rng, side)
    return to_rgb(torch.from_numpy(drawings.draw(scene, drawings.NAMED_STYLES[style], rng))[None])
