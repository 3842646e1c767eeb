"""Draws the manual's grids by MixSA Sketch: the starter references, and ζ against β."""

from __future__ import annotations

import torch
from PIL import Image, ImageOps
from torch import Tensor

from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.sheet import labelled_grid
from comfyui_mixsa.mixsa_core.pictures.tensors import resize

from .. import samples
from ..harness.environment import ROOT
from ..harness.host import device_flags, import_host

CELL = (400, 400)
PHOTOS = ("astronaut", "camera", "coffee", "chelsea")
ZETAS, BETAS = (0, 0.4, 1), (0, 0.5, 1)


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

    face, hatching = (
        resize(samples.photo("astronaut")[:, 20:276, 100:356], (512, 512)),
        references[-1],
    )
    rows = [
        [cell(Sketch.execute(face, hatching, preset="instant", zeta=z, beta=b)[0]) for z in ZETAS]
        for b in BETAS
    ]
    steering = labelled_grid(rows, [f"zeta {z}" for z in ZETAS], [f"beta {b}" for b in BETAS])
    steering.save(ROOT / "docs" / "images" / "steering.jpg", quality=88)


if __name__ == "__main__":
    with torch.inference_mode():
        main()
