"""Scenes that are made up, for the steps that come after the networks."""

import torch

from comfyui_mixsa.mixsa_core.finishing.colouring.faces import Surfaces
from comfyui_mixsa.mixsa_core.finishing.colouring.scene import Scene


def scene_with(photo, grass=0, **seen):
    """Whatever is not given was not found."""
    none = torch.zeros(photo.shape[1:3])
    nothing = {
        "subject": None,
        "contours": none,
        "akin": none > 0,
        "change": none + 1,
        "faces": [],
        "things": none.long(),
        "surfaces": Surfaces(none, none, none + grass),
        "parts": [],
        "setting": [],
    }
    return Scene(photo, **nothing | seen)
