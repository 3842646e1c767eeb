"""Draws the README's gallery: the sample photos in the starter references, by MixSA Sketch."""

from __future__ import annotations

import torch
from PIL import Image, ImageOps
from torch import Tensor

from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.sheet import labelled_grid

from .. import samples
from ..harness.environment import ROOT
from ..harness.host import device_flags, import_host

CELL = (400, 400)
PHOTOS = ("astronaut", "camera", "coffee", "chelsea")


def main() -> None:
    import_host(*device_flags())
    from comfyui_mixsa.nodes.sketch import Sketch

    def cell(image: Tensor) -> Image.Image:
        return ImageOps.fit(to_pillow(image[0]), CELL, Image.Resampling.LANCZOS)

    references = [samples.starter(medium) for medium in samples.MEDIA]
    rows = [[cell(torch.ones(1, 1, 1, 3)), *map(cell, references)]]
    for photo in map(samples.photo, PHOTOS):
        sketches = (Sketch.execute(photo, each, preset="instant")[0] for each in references)
        rows.append([cell(photo), *map(cell, sketches)])
    gallery = labelled_grid(rows, ["", *samples.MEDIA])
    gallery.save(ROOT / "docs" / "images" / "gallery.jpg", quality=88)


if __name__ == "__main__":
    with torch.inference_mode():
        main()
