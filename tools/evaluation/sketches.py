"""Draws every pair under every variant, and tabulates the scores."""

from __future__ import annotations

from typing import Any

from PIL import Image
from torchmetrics.functional.image import peak_signal_noise_ratio

from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.levelling import prepare_drawing
from comfyui_mixsa.mixsa_core.pictures.sheet import labelled_grid
from comfyui_mixsa.mixsa_core.pictures.tensors import (
    resize,
    resize_masks,
    size_of,
    to_grey,
    working_size,
)

from . import scores
from .pairs import Pair
from .variants import Easel, Variant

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
SHOWN_PAIRS = 12


def evaluate(
    models: tuple[Any, ...],
    matched: list[tuple[Pair, Pair]],
    variants: dict[str, Variant],
    side: int,
    networks: scores.Networks,
    caption: str,
) -> tuple[dict[str, dict[str, float]], Image.Image]:
    rows = {name: scores.Scores(networks, len(matched)) for name in variants}
    shown = []
    for number, (pair, other) in enumerate(matched, 1):
        photo, artists = pair.load()
        size = working_size(size_of(photo), side)
        photo, truth = resize(photo, size), to_grey(resize(artists, size))[0]
        easel = Easel(models, photo, prepare_drawing(other.load()[1], side, "scale", level=True))
        reference = easel.grey("reference")
        sketches = {name: easel.draw(variant) for name, variant in variants.items()}
        first = next(iter(sketches.values()))
        for name, sketch in sketches.items():
            ours = {
                "outline": scores.outline_agreement(sketch, easel.grey("outline")),
                "leak": scores.leak(
                    sketch, resize_masks(reference[None], size)[0], easel.grey(variants[name].start)
                ),
                "dB to first row": float(peak_signal_noise_ratio(sketch, first, data_range=1.0)),
            }
            rows[name].add(sketch, truth, **ours)
        if number <= SHOWN_PAIRS:
            shown.append(
                [to_pillow(each) for each in (photo[0], reference, truth, *sketches.values())]
            )
        print(f"{number} of {len(matched)} pairs", flush=True)
    labels = ["photo", "reference", "artist", *variants]
    sheet = labelled_grid(list(zip(*shown, strict=True)), [""] * len(shown), labels, caption)
    return {name: row.means() for name, row in rows.items()}, sheet


def table(rows: dict[str, dict[str, float]]) -> str:
    lines = [["Settings", *COLUMNS], ["---"] * (len(COLUMNS) + 1)]
    for name, row in rows.items():
        lines.append([name, *(f"{row[c]:.3f}" if c in row else "not measured" for c in COLUMNS)])
    for name, row in PUBLISHED.items():
        lines.append([f"published: SD1.4 on {name}", *(str(row.get(c, "")) for c in COLUMNS)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
