"""Draws every pair under every variant, and tabulates the scores."""

from __future__ import annotations

from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torchmetrics.functional.image import peak_signal_noise_ratio

from comfyui_mixsa.mixsa_core.diffusion.presets import INSTANT
from comfyui_mixsa.mixsa_core.jobs.settings import Settings
from comfyui_mixsa.mixsa_core.lines.detectors import DEFAULT_THRESHOLD
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.sheet import labelled_grid
from comfyui_mixsa.mixsa_core.pictures.tensors import (
    resize,
    resize_grey,
    size_of,
    to_grey,
)
from comfyui_mixsa.nodes.detection import EdgeInit
from comfyui_mixsa.nodes.pictures import PrepareDrawing, PreparePhoto
from comfyui_mixsa.nodes.sketch import CHECKPOINT_INPUTS, Sketch

from . import scores
from .pairs import Pair
from .variants import Variant

COLUMNS = (
    "outline",
    "leak",
    "DINOv2",
    "PSNR",
    "SSIM",
    "LPIPS",
    "FID",
    "KID",
    "dB to first row",
)
PUBLISHED = {
    "4SKST": {"LPIPS": 0.1124, "PSNR": 35.65, "FID": 89.04},
    "anime": {"LPIPS": 0.4214, "PSNR": 14.64, "FID": 217.70, "KID": 0.0510, "SSIM": 0.7956},
    "FS2K": {"LPIPS": 0.4309, "PSNR": 28.28, "FID": 183.37},
}
BASELINES = ("blank page", "bare outline")
SHOWN_PAIRS = 12


def evaluate(
    models: tuple[Any, ...],
    matched: list[tuple[Pair, Pair]],
    variants: dict[str, Variant],
    side: int,
    networks: scores.Networks,
    caption: str,
) -> tuple[dict[str, dict[str, float]], Image.Image]:
    checkpoint = dict(zip(CHECKPOINT_INPUTS, models, strict=True))
    rows = {name: scores.Scores(networks, len(matched)) for name in (*variants, *BASELINES)}
    shown = []
    for number, (pair, other) in enumerate(matched, 1):
        (photo, artists), scan = pair.load(), other.load()[1]
        photo = PreparePhoto.execute(photo, side)[0]
        truth = to_grey(resize(artists, size_of(photo)))[0]
        reference = to_grey(PrepareDrawing.execute(scan, side, "scale", True)[0])[0]
        outline = EdgeInit.execute(photo, "teed", DEFAULT_THRESHOLD, resolution=side)[0][0, ..., 0]

        def draw(variant: Variant, photo: Tensor = photo, scan: Tensor = scan) -> Tensor:
            return Sketch.execute(photo, scan, size=side, **checkpoint, **variant)[0][0, ..., 0]

        sketches = {name: draw(variant) for name, variant in variants.items()}
        sketches |= zip(BASELINES, (torch.ones_like(outline), outline), strict=True)
        first, brushed = next(iter(sketches.values())), draw({"preset": INSTANT})
        for name, sketch in sketches.items():
            start = (
                brushed if name in variants and Settings(**variants[name]).uses_brush else outline
            )
            ours = {
                "outline": scores.outline_agreement(sketch, outline),
                "leak": scores.leak(sketch, resize_grey(reference, size_of(photo)), start),
                "dB to first row": float(peak_signal_noise_ratio(sketch, first, data_range=1.0)),
            }
            rows[name].add(sketch, truth, **ours)
        if number <= SHOWN_PAIRS:
            shown.append(
                [to_pillow(each) for each in (photo[0], reference, truth, *sketches.values())]
            )
        print(f"{number} of {len(matched)} pairs", flush=True)
    labels = ["photo", "reference", "artist", *rows]
    sheet = labelled_grid(list(zip(*shown, strict=True)), [""] * len(shown), labels, caption)
    return {name: row.means() for name, row in rows.items()}, sheet


def table(rows: dict[str, dict[str, float]]) -> str:
    lines = [["Settings", *COLUMNS], ["---"] * (len(COLUMNS) + 1)]
    for name, row in rows.items():
        lines.append([name, *(f"{row[c]:.3f}" if c in row else "not measured" for c in COLUMNS)])
    for name, row in PUBLISHED.items():
        lines.append([f"published: SD1.4 on {name}", *(str(row.get(c, "")) for c in COLUMNS)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
