"""Sample pictures: photos from scikit-image's data, and drawings by our own code."""

from __future__ import annotations

import numpy as np
import skimage.data
import torch
from PIL import Image
from torch import Tensor

from comfyui_mixsa.mixsa_core.pictures.files import from_pillow
from comfyui_mixsa.mixsa_core.pictures.tensors import Size, resize, to_rgb

from . import drawings

PHOTOS = ("astronaut", "camera", "chelsea", "coffee", "rocket")


def photo(name: str, size: Size | None = None) -> Tensor:
    image = from_pillow(Image.fromarray(getattr(skimage.data, name)()))
    return resize(image, size) if size else image


def drawing(style: str, side: int, seed: int = 0) -> Tensor:
    rng = np.random.default_rng(seed)
    scene = drawings.random_scene(rng, side)
    return to_rgb(torch.from_numpy(drawings.draw(scene, drawings.NAMED_STYLES[style], rng))[None])
