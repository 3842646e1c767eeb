"""Drawing a page with Stable Diffusion, by the separate nodes' own steps."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import torch
from comfy.model_patcher import ModelPatcher
from comfy.sd import CLIP, VAE
from torch import Tensor

from ...mixsa_core.diffusion.presets import PRESETS
from ...mixsa_core.diffusion.solvers import SOLVERS
from ...mixsa_core.jobs.batches import groups_of
from ...mixsa_core.jobs.cache import CACHE, Value
from ...mixsa_core.jobs.reference import prepared
from ...mixsa_core.jobs.settings import Settings
from ...mixsa_core.jobs.sketcher import Draft
from ...mixsa_core.pictures.tensors import Size, digest, size_of, to_rgb
from .diffusion import decode_grey, invert, sample
from .inversion import Conditioning, Inversion
from .models import require_sd1
from .patching import capture, mix_queries, require_unmixed
from .progress import Progress
from .room import CPU, feature_bytes, home_of, pictures_at_once


@dataclass(frozen=True)
class Checkpoint:
    model: ModelPatcher
    clip: CLIP
    vae: VAE


@dataclass(frozen=True)
class _Wanted:
    """A picture to invert."""

    image: Tensor
    steps: int
    layers: tuple[int, ...]
    keep: bool


@dataclass(frozen=True)
class _Prompt:
    conditioning: Conditioning

    @property
    def nbytes(self) -> int:
        return sum(tokens.nbytes for tokens, _ in self.conditioning)


class Diffuser:
    def __init__(
        self, checkpoint: Checkpoint, reference: Tensor, settings: Settings, progress: Progress
    ) -> None:
        require_sd1(checkpoint.model)
        require_unmixed(checkpoint.model)
        self._model, self._clip, self._vae = checkpoint.model, checkpoint.clip, checkpoint.vae
        self._settings, self._preset, self._progress = settings, PRESETS[settings.preset], progress
        self._layers = settings.options.layers_to_record
        self._drawing = prepared(
            reference, settings.size, settings.reference_fit, settings.level_reference
        )
        self._reference: Inversion | None = None

    def draw(self, drafts: Sequence[Draft]) -> list[Tensor]:
        settings, preset, options = self._settings, self._preset, drafts[0].options
        if options.region is not None:
            regions = [draft.page.region for draft in drafts]
            options = replace(options, region=torch.cat([r for r in regions if r is not None]))
        starts = [_Wanted(to_rgb(d.start[None]), preset.outline_steps, (), d.keep) for d in drafts]
        photos = [
            _Wanted(draft.page.photo, preset.photo_steps, self._layers, draft.keep)
            for draft in drafts
            if draft.page.photo is not None and options.needs_photo(settings.beta)
        ]
        drawing = _Wanted(self._drawing, preset.reference_steps, self._layers, keep=True)

        with self._progress.part(0, 4, through=3):
            inverted = self._invert(starts + photos + [drawing] * (self._reference is None))
        self._reference = self._reference or inverted.pop()
        noises, textures = inverted[: len(starts)], inverted[len(starts) :]
        texture = Inversion.joined(textures) if textures else None
        with self._progress.part(3, 4):
            references = (capture(self._reference),)
            mixed = mix_queries(
                self._model, references, texture, settings.zeta, settings.beta, options
            )
            latents = sample(mixed, Inversion.joined(noises), self._progress)
        # One picture keeps a GPU's VAE busy, and takes more memory than a batch in the UNet.
        return [decode_grey(self._vae, latent) for latent in latents.split(1)]

    def room_for(self, draft: Draft) -> int:
        grid = self._grid(draft.page.size)
        return pictures_at_once(self._model, grid, self._photo_bytes(grid))

    def cached(self, key: Hashable, make: Callable[[], Value], keep: bool) -> Value:
        # The MODEL object is a new one whenever its checkpoint or any of its patches changes.
        return CACHE.get(self._model, key, make, keep)

    def can_keep(self, photos: int) -> bool:
        """A batch too long for the cache would only push the reference out of it."""
        each = self._photo_bytes(self._grid((self._settings.size,) * 2))
        return (photos + 1) * each <= CACHE.budget

    def _invert(self, wanted: list[_Wanted]) -> list[Inversion]:
        """From the cache, or else in batches of one size and number of steps."""
        solver, model = SOLVERS[self._preset.solver], self._model
        encoders = (weakref.ref(self._vae), weakref.ref(self._clip))
        keys = [(digest(w.image), encoders, solver, w.steps, w.layers) for w in wanted]
        found: dict[Hashable, Inversion] = {}
        alike: dict[tuple[Size, int], list[tuple[Hashable, _Wanted, Tensor]]] = {}
        for key, each in dict(zip(keys, wanted, strict=True)).items():
            grid = self._grid(size_of(each.image))
            if known := CACHE.find(model, key):
                home = home_of(known.features.nbytes, model, grid, len(wanted))
                found[key] = known.with_features_on(home)
            else:
                latent = self._vae.encode(each.image)
                alike.setdefault((grid, each.steps), []).append((key, each, latent))

        batches = [
            (steps, batch)
            for (grid, steps), pictures in alike.items()
            for batch in groups_of(pictures, pictures_at_once(model, grid, self._photo_bytes(grid)))
        ]
        for steps, batch in self._progress.over(batches):
            latents, layers = torch.cat([x for *_, x in batch]), [w.layers for _, w, _ in batch]
            made = invert(model, self._empty_prompt, latents, solver, steps, layers, self._progress)
            for (name, each, _), inversion in zip(batch, made, strict=True):
                found[name] = inversion
                if each.keep:  # The cache's bound counts main memory only.
                    CACHE.keep(model, name, inversion.with_features_on(CPU))
        return [found[key] for key in keys]

    def _grid(self, size: Size) -> Size:
        cell = self._vae.spacial_compression_encode()
        return size[0] // cell, size[1] // cell

    def _photo_bytes(self, grid: Size) -> int:
        return feature_bytes(self._model, grid, self._preset.photo_steps, self._layers)

    @functools.cached_property
    def _empty_prompt(self) -> Conditioning:
        # On a small card, loading the text encoder for each photo would push the UNet out.
        def encode() -> _Prompt:
            return _Prompt(self._clip.encode_from_tokens_scheduled(self._clip.tokenize("")))

        return CACHE.get(self._clip, "empty prompt", encode, keep=True).conditioning
