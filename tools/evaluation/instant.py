"""Scores the nodes' checkpoint-free sketches beside baselines and peers."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import torch
import torch.nn.functional as F
from controlnet_aux import LineartStandardDetector
from PIL import Image, ImageOps
from torch import Tensor

from comfyui_mixsa.mixsa_core.jobs.settings import WORKING_SIDE
from comfyui_mixsa.mixsa_core.lines.detectors import DEFAULT_THRESHOLD
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.filters import blurred
from comfyui_mixsa.mixsa_core.pictures.reading import from_pillow, read_picture
from comfyui_mixsa.mixsa_core.pictures.sheet import labelled_grid
from comfyui_mixsa.mixsa_core.pictures.tensors import resize_grey, size_of, to_grey
from comfyui_mixsa.nodes.detection import EdgeInit
from comfyui_mixsa.nodes.pictures import PrepareDrawing, PreparePhoto
from comfyui_mixsa.nodes.sketch import Sketch

from .pairs import Pair
from .vgg import VGG, whose_pen
from .widths import measure_strokes, uniform_outline

CELL = (320, 320)
SHOWN = 10


def _working(photo: Tensor) -> Tensor:
    return PreparePhoto.execute(photo, WORKING_SIDE)[0]


def _levelled(reference: Tensor) -> Tensor:
    return to_grey(PrepareDrawing.execute(reference, WORKING_SIDE, "scale", True)[0])[0]


def _outline(photo: Tensor) -> Tensor:
    return EdgeInit.execute(_working(photo), "teed", DEFAULT_THRESHOLD)[0][0, ..., 0]


def _xdog(photo: Tensor) -> Tensor:
    """Winnemöller's, with σ 0.8, k 1.6, τ 0.98, ε 0 and φ 200."""
    grey = to_grey(_working(photo))[0]
    return 1 + (200 * (blurred(grey, 0.8) - 0.98 * blurred(grey, 1.28))).clamp(max=0).tanh()


def _lineart_standard(photo: Tensor) -> Tensor:
    return 1 - to_grey(from_pillow(LineartStandardDetector()(to_pillow(photo[0]))))[0]


def _instant(detector: str) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda photo, reference: to_grey(
        Sketch.execute(photo, reference, preset="instant", detector=detector)[0]
    )[0]


ROWS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "blank page": lambda photo, _: torch.ones(size_of(photo)),
    "bare outline": lambda photo, _: _outline(photo),
    "outline at the reference's width": lambda photo, reference: uniform_outline(
        _outline(photo), measure_strokes(_levelled(reference))
    ),
    "XDoG": lambda photo, _: _xdog(photo),
    "lineart_standard": lambda photo, _: _lineart_standard(photo),
    "instant": _instant("teed"),
    "instant, flow": _instant("flow"),
}


def against_artists(matched: list[tuple[Pair, Pair]], vgg: VGG) -> tuple[str, Image.Image]:
    """LPIPS at the artist's own size. The reference is always another pair's sketch."""
    scores: dict[str, list[float]] = {name: [] for name in ROWS}
    shown = []
    for pair, other in matched:
        (photo, artists), reference = pair.load(), other.load()[1]
        drawn = [_as_large_as(draw(photo, reference), artists) for draw in ROWS.values()]
        for name, grey in zip(ROWS, drawn, strict=True):
            scores[name].append(float(vgg.lpips(grey, to_grey(artists)[0])))
        shown.append([photo[0], reference[0], artists[0], *drawn[1:]])
    rows = [f"| {name} | {fmean(each):.4f} |" for name, each in scores.items()]
    labels = ["photo", "reference", "artist", *list(ROWS)[1:]]
    return "\n".join(["| Drawn by | LPIPS |", "|---|---|", *rows]), _sheet(shown[:SHOWN], labels)


def against_drawings(photos: list[Path], drawings: list[Path], vgg: VGG) -> tuple[str, Image.Image]:
    """Every photo in every drawing, at the working size."""
    references = [read_picture(file) for file in drawings]
    pens = [vgg.grams(_levelled(reference)) for reference in references]
    right: dict[str, list[float]] = {name: [] for name in ROWS}
    inked: dict[str, list[float]] = {name: [] for name in ROWS}
    shown = [[torch.ones(CELL), *(reference[0] for reference in references)]]
    for photo in (_working(read_picture(file)) for file in photos):
        outline = _as_large_as(_outline(photo), photo) < 0.5
        shown.append([photo[0]])
        for name, draw in ROWS.items():
            last = None
            for index, reference in enumerate(references):
                grey = _as_large_as(draw(photo, reference), photo)
                if last is None or not torch.equal(grey, last):  # Peers take no reference.
                    last, named = grey, whose_pen(vgg.grams(grey), pens)
                right[name].append(named == index)
                near = F.max_pool2d((grey < 0.9).float()[None], 5, 1, 2)[0]
                inked[name].append(float(near[outline].mean()))
                shown[-1] += [grey] * (name == "instant")
    rows = [f"| {name} | {fmean(right[name]):.1%} | {fmean(inked[name]):.1%} |" for name in ROWS]
    table = ["| Drawn by | Whose pen? | Outline inked |", "|---|---|---|", *rows]
    return "\n".join(table), _sheet(shown, ["", *(file.stem for file in drawings)])


def _as_large_as(grey: Tensor, image: Tensor) -> Tensor:
    return resize_grey(grey, size_of(image))


def _sheet(rows: list[list[Tensor]], labels: list[str]) -> Image.Image:
    cells = [[ImageOps.pad(to_pillow(each), CELL, color="white") for each in row] for row in rows]
    return labelled_grid(cells, labels)
