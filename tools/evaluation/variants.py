"""The rows of the table: the paper's settings, their ablations, the baselines and our additions."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from comfyui_mixsa.mixsa_core.diffusion.features import PAPER_LAYERS
from comfyui_mixsa.mixsa_core.diffusion.mixing import PAPER_BETA, PAPER_ZETA, MixOptions
from comfyui_mixsa.mixsa_core.diffusion.presets import PRESETS
from comfyui_mixsa.mixsa_core.finishing.finish import PAPER_THRESHOLD, finish, light_finish
from comfyui_mixsa.mixsa_core.lines.detectors import DEFAULT_THRESHOLD
from comfyui_mixsa.mixsa_core.pictures.tensors import to_grey
from comfyui_mixsa.nodes.detection import EdgeInit
from comfyui_mixsa.nodes.host.diffusion import decode_grey, invert, sample
from comfyui_mixsa.nodes.host.inversion import Inversion
from comfyui_mixsa.nodes.host.patching import capture, mix_queries
from comfyui_mixsa.nodes.host.progress import Progress


@dataclass(frozen=True)
class Variant:
    start: str = "outline"
    """blank, photo, outline or brush."""
    diffuse: bool = True
    mix: bool = True
    finish: bool = True
    adain: bool = False
    zeta: float = PAPER_ZETA
    beta: float = PAPER_BETA
    layers: tuple[int, ...] = PAPER_LAYERS
    preset: str = "paper"
    queries: str = "same_position"
    contrast: float = 1.0
    guidance: float = 1.0


VARIANTS = {
    "paper": Variant(),
    "paper, zeta 0.6": Variant(zeta=0.6),
    "blank page": Variant("blank", diffuse=False),
    "bare outline": Variant(diffuse=False),
    "StyleID": Variant(
        "photo", adain=True, zeta=0, beta=0.75, layers=tuple(range(6, 12)), contrast=1.5
    ),
    "no initial outline": Variant("photo"),
    "no mixed attention": Variant(mix=False),
    "no texture mix": Variant(beta=0),
    "no finish": Variant(finish=False),
    "contrast 1.5": Variant(contrast=1.5),
    "guidance 1.5": Variant(guidance=1.5),
    "best match": Variant(queries="best_match"),
    "instant": Variant("brush", diffuse=False),
    "match_strokes": Variant("brush"),
    "match_strokes, best match": Variant("brush", queries="best_match"),
    "balanced": Variant(preset="balanced"),
    "fast": Variant(preset="fast"),
}


class Easel:
    """Draws one photo in one reference under any variant, inverting each picture once."""

    def __init__(self, models: tuple[Any, ...], photo: Tensor, reference: Tensor) -> None:
        self._model, clip, self._vae = models
        self._prompt = clip.encode_from_tokens_scheduled(clip.tokenize(""))
        self._progress = Progress(self._model)
        edges = functools.partial(
            EdgeInit.execute,
            photo,
            "teed",
            DEFAULT_THRESHOLD,
            resolution=round(math.sqrt(photo[0, ..., 0].numel())),
        )
        self._pictures = {"outline": edges()[0], "brush": edges(reference=reference)[0]}
        self._pictures["blank"] = torch.ones_like(photo)
        self._pictures |= {"photo": photo, "reference": reference}
        self._inverted: Callable[..., Inversion] = functools.cache(self._invert)

    def grey(self, name: str) -> Tensor:
        return to_grey(self._pictures[name])[0]

    def draw(self, variant: Variant) -> Tensor:
        if not variant.diffuse:
            return self.grey(variant.start)
        preset, model = PRESETS[variant.preset], self._model
        reference = self._inverted(
            "reference", preset.solver, preset.reference_steps, variant.layers
        )
        photo = self._inverted("photo", preset.solver, preset.photo_steps, variant.layers)
        start = (
            photo
            if variant.start == "photo"
            else self._inverted(variant.start, preset.solver, preset.outline_steps, ())
        )
        if variant.adain:
            (spread, mean), (new_spread, new_mean) = (
                torch.std_mean(each.latent, (2, 3), keepdim=True) for each in (start, reference)
            )
            start = replace(start, latent=(start.latent - mean) / spread * new_spread + new_mean)
        if variant.mix:
            options = MixOptions(variant.queries, variant.contrast, variant.guidance)
            model = mix_queries(
                model, (capture(reference),), photo, variant.zeta, variant.beta, options
            )
        grey = decode_grey(self._vae, sample(model, start, self._progress))
        if variant.start == "brush":
            return light_finish(grey, self.grey("brush"), (grey.shape[0], grey.shape[1]))
        return finish(grey, "paper", PAPER_THRESHOLD) if variant.finish else grey

    def _invert(self, name: str, solver: str, steps: int, layers: tuple[int, ...]) -> Inversion:
        latent = self._vae.encode(self._pictures[name])
        return invert(self._model, self._prompt, latent, solver, steps, layers, self._progress)
