"""What ComfyUI's mask editor saves: a picture with the mask in its alpha, and its layers."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import folder_paths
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


def shown(file: Path) -> ui.SavedImages:
    """The editor opens whatever the node shows, and finds its layers again by this name."""
    folder = file.parent.relative_to(Path(folder_paths.get_input_directory()).resolve())
    return ui.SavedImages([ui.SavedResult(file.name, folder.as_posix(), io.FolderType.input)])
