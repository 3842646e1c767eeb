"""Drawing a page with Stable Diffusion, by the separate nodes' own steps."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from comfy.model_patcher import ModelPatcher
from comfy.sd import CLIP, VAE
from torch import Tensor

from ...mixsa_core.diffusion.features import PAPER_LAYERS
from ...mixsa_core.diffusion.presets import PRESETS
from ...mixsa_core.diffusion.solvers import SOLVERS
from ...mixsa_core.jobs.cache import CACHE, Value
from ...mixsa_core.jobs.page import Page
from ...mixsa_core.jobs.settings import Settings
from ...mixsa_core.pictures.levelling import prepare_drawing
from ...mixsa_core.pictures.tensors import digest, to_rgb
from .diffusion import decode_grey, feature_bytes, invert, sample
from .inversion import Conditioning, Inversion
from .models import require_sd1
from .patching import capture, mix_queries, require_unmixed
from .progress import Progress


@dataclass(frozen=True)
class Checkpoint:
    model: ModelPatcher
    clip: CLIP
    vae: VAE


class Diffuser:
    def __init__(
        self, checkpoint: Checkpoint, reference: Tensor, settings: Settings, progress: Progress
    ) -> None:
        require_sd1(checkpoint.model)
        require_unmixed(checkpoint.model)
        self._model, self._clip, self._vae = checkpoint.model, checkpoint.clip, checkpoint.vae
        self._settings, self._preset, self._progress = settings, PRESETS[settings.preset], progress
        self._drawing = prepare_drawing(
            reference, settings.size, settings.reference_fit, settings.level_reference
        )

    def draw(self, page: Page, start: Tensor, keep: bool, tile: bool) -> Tensor:
        """Redraws the grey `start`, unfinished. `keep` caches the page's inversions."""
        if start.min() == 1:
            return start  # Nothing to draw.
        settings, preset, progress = self._settings, self._preset, self._progress
        options = replace(settings.options, region=page.region)
        if tile:  # Queries taken by position would print the reference's content on every tile.
            options = replace(options, reference_queries="best_match")

        with progress.part(0, 4):
            references = (capture(self._reference_inversion),)
        texture = None
        if page.photo is not None and options.needs_photo(settings.beta):
            with progress.part(1, 4):
                texture = self._invert(page.photo, preset.photo_steps, PAPER_LAYERS, keep)
        with progress.part(2, 4):
            noise = self._invert(to_rgb(start[None]), preset.outline_steps, (), keep)
        with progress.part(3, 4):
            mixed = mix_queries(
                self._model, references, texture, settings.zeta, settings.beta, options
            )
            latent = sample(mixed, noise, progress)
        return decode_grey(self._vae, latent)

    def cached(self, key: Hashable, make: Callable[[], Value], keep: bool) -> Value:
        # The MODEL object is a new one whenever its checkpoint or any of its patches changes.
        return CACHE.get(self._model, key, make, keep)

    def can_keep(self, photos: int) -> bool:
        """A batch too long for the cache would only push the reference out of it."""
        side = self._settings.size // self._vae.spacial_compression_encode()
        each = feature_bytes(
            self._model, (1, 4, side, side), self._preset.photo_steps, PAPER_LAYERS
        )
        return (photos + 1) * each <= CACHE.budget

    def _invert(self, image: Tensor, steps: int, layers: tuple[int, ...], keep: bool) -> Inversion:
        solver = SOLVERS[self._preset.solver]

        def make() -> Inversion:
            latent = self._vae.encode(image)
            return invert(
                self._model, self._empty_prompt, latent, solver, steps, layers, self._progress
            )

        encoders = (weakref.ref(self._vae), weakref.ref(self._clip))
        return self.cached((digest(image), encoders, solver, steps, layers), make, keep)

    @functools.cached_property
    def _reference_inversion(self) -> Inversion:
        return self._invert(self._drawing, self._preset.reference_steps, PAPER_LAYERS, keep=True)

    @functools.cached_property
    def _empty_prompt(self) -> Conditioning:
        return self._clip.encode_from_tokens_scheduled(self._clip.tokenize(""))
