"""What ComfyUI's mask editor saves: a picture with the mask in its alpha, and its layers."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import folder_paths
import torch
from comfy_api.latest import io, ui
from torch import Tensor

from ...mixsa_core.errors import MixSAError
from ...mixsa_core.pictures.reading import read_layer

PREFIX = "clipspace-"
WHOLE, MASKED, PAINT = (f"{PREFIX}{layer}-" for layer in ("painted-masked", "mask", "paint"))


@dataclass(frozen=True)
class Edit:
    """Each is [height, width], with or without channels."""

    original: Tensor
    mask: Tensor
    paint: Tensor

    def is_on(self, picture: Tensor) -> bool:
        if self.original.shape != picture.shape:
            return False
        differs = ((self.original - picture).abs().amax(-1) > 0.3) & (self.mask == 0)
        return bool(differs.float().mean() < 0.002)


def read_edit(file: Path) -> Edit:
    layers = [file.with_name(file.name.replace(WHOLE, name)) for name in (MASKED, PAINT)]
    if not file.name.startswith(WHOLE) or not all(layer.is_file() for layer in layers):
        raise MixSAError(
            "The mask editor's files for this edit are not on this ComfyUI. "
            "Clear this node's `image`, run it, and draw again."
        )
    masked, paint = (read_layer(layer)[0] for layer in layers)
    return Edit(masked[..., :3], 1 - masked[..., 3:].prod(-1), paint)


def picture_under_mask(layer: Tensor) -> Tensor:
    """The editor keeps its paint in the alpha of a copy, in place of the picture's own alpha."""
    frame = torch.cat([layer[0, [0, -1]].flatten(0, 1), layer[0, :, [0, -1]].flatten(0, 1)])
    hidden = frame[frame[:, 3] == 0, :3]
    if 2 * len(hidden) > len(frame) and (hidden == hidden[0]).all() and hidden.min() < 1:
        raise MixSAError(
            "This picture seems to have been transparent, which the mask editor does not keep. "
            "Save it on white and paint again, or use Load Image if its ground is meant."
        )
    return layer[..., :3]


def shown(file: Path) -> ui.SavedImages:
    """The editor opens whatever the node shows, and finds its layers again by this name."""
    folder = file.parent.relative_to(Path(folder_paths.get_input_directory()).resolve())
    return ui.SavedImages([ui.SavedResult(file.name, folder.as_posix(), io.FolderType.input)])
