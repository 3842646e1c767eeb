"""Draws every pair under every variant, and scores it."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any

import torch
from PIL import Image
from torchmetrics.functional.image import peak_signal_noise_ratio

from comfyui_mixsa.mixsa_core.diffusion.presets import INSTANT
from comfyui_mixsa.mixsa_core.jobs.settings import Settings
from comfyui_mixsa.mixsa_core.lines.detectors import DEFAULT_THRESHOLD
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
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
from .pairs import Case
from .variants import Variant

BASELINES = ("blank page", "bare outline")
SHOWN_PAIRS = 12


def evaluate(
    models: tuple[Any, ...],
    cases: list[Case],
    variants: dict[str, Variant],
    side: int,
    networks: scores.Networks,
) -> tuple[dict[str, dict[str, float]], dict[str, list[Image.Image]]]:
    """Each row's mean scores, and its first pictures."""
    checkpoint = dict(zip(CHECKPOINT_INPUTS, models, strict=True))
    rows = {name: scores.Scores(networks, len(cases)) for name in (*variants, *BASELINES)}
    shown: dict[str, list[Image.Image]] = defaultdict(list)
    for number, load in enumerate(cases, 1):
        photo, scan, artists = load()
        photo = PreparePhoto.execute(photo, side)[0]
        reference = to_grey(PrepareDrawing.execute(scan, side, "scale", True)[0])[0]
        outline = EdgeInit.execute(photo, "teed", DEFAULT_THRESHOLD, resolution=side)[0][0, ..., 0]
        given = {"photo": photo[0], "reference": reference}
        if artists is not None:
            given["artist"] = to_grey(resize(artists, size_of(photo)))[0]

        draw = partial(Sketch.execute, photo, scan, size=side, **checkpoint)
        sketches = {name: draw(**variant)[0][0, ..., 0] for name, variant in variants.items()}
        sketches |= zip(BASELINES, (torch.ones_like(outline), outline), strict=True)
        first, brushed = next(iter(sketches.values())), draw(preset=INSTANT)[0][0, ..., 0]
        for name, sketch in sketches.items():
            is_brushed = name in variants and Settings(**variants[name]).uses_brush
            aligned = resize_grey(reference, size_of(photo))
            rows[name].note(
                {
                    "outline": scores.outline_agreement(sketch, outline),
                    "leak": scores.leak(sketch, aligned, brushed if is_brushed else outline),
                    "dB to first row": peak_signal_noise_ratio(sketch, first, data_range=1.0),
                    **(
                        {"strokes": networks.strokes(sketch, reference)} if networks.strokes else {}
                    ),
                }
            )
            if artists is not None:
                rows[name].add(sketch, given["artist"])
        if number <= SHOWN_PAIRS:
            for name, picture in (given | sketches).items():
                shown[name].append(to_pillow(picture))
        print(f"{number} of {len(cases)} photos", flush=True)
    return {name: row.means() for name, row in rows.items()}, shown
