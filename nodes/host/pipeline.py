"""The whole method for one picture after another, made of the separate nodes' own steps."""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import psutil
import torch
from comfy.model_patcher import ModelPatcher
from comfy.sd import CLIP, VAE
from torch import Tensor

from ...mixsa_core.diffusion.features import PAPER_LAYERS
from ...mixsa_core.diffusion.mixing import MixOptions
from ...mixsa_core.diffusion.presets import PRESETS
from ...mixsa_core.errors import MixSAError, require_within_limits
from ...mixsa_core.finishing.finish import PAPER_THRESHOLD, finish
from ...mixsa_core.jobs import tiles
from ...mixsa_core.jobs.cache import OwnedCache, Value
from ...mixsa_core.jobs.settings import Settings
from ...mixsa_core.pictures.levelling import prepare_drawing, strokes_of
from ...mixsa_core.pictures.strokes import Strokes
from ...mixsa_core.pictures.tensors import (
    Size,
    digest,
    masks_for,
    on_white,
    opaque_rgb,
    require_pairing,
    resize,
    size_of,
    to_grey,
    to_rgb,
    working_size,
)
from .detectors import find_outline, find_subject
from .diffusion import decode_grey, feature_bytes, invert, sample
from .inversion import Conditioning, Inversion
from .models import require_sd1
from .patching import capture, mix_queries, require_unmixed
from .progress import Progress

# ComfyUI cannot cache what happens inside a node. Entries belong to the MODEL object, which is a
# new one whenever its checkpoint or any of its patches changes.
CACHE = OwnedCache(budget=min(4 * 2**30, psutil.virtual_memory().total // 8))


@dataclass
class Sketcher:
    """Draws photos in one reference's strokes. No picture's result depends on the others."""

    model: ModelPatcher
    clip: CLIP
    vae: VAE
    reference: Tensor
    settings: Settings
    progress: Progress

    def __post_init__(self) -> None:
        require_sd1(self.model)
        require_unmixed(self.model)
        if len(self.reference) != 1:
            raise MixSAError(
                f"This node takes one reference, not {len(self.reference)}. "
                "To blend several, chain Capture Ref Attention nodes."
            )
        self._preset = PRESETS[self.settings.preset]
        self._drawing = prepare_drawing(
            opaque_rgb(self.reference),
            self.settings.size,
            self.settings.reference_fit,
            self.settings.level_reference,
        )

    def sketch_batch(self, photos: Tensor) -> Tensor:
        require_within_limits(*photos.shape[:3])
        regions = self.settings.options.region
        if regions is not None:
            require_pairing(len(regions), len(photos), "region masks")
        # A batch too long for the cache would only push the reference out of it.
        keep = (len(photos) + 1) * self._bytes_per_photo() <= CACHE.budget
        sketches = torch.empty(*photos.shape[:3], 3)
        for index in self.progress.over(range(len(photos))):
            photo = opaque_rgb(photos[index, None])
            sketches[index] = self.sketch(photo, index, keep)[..., None]
        return sketches

    def sketch(self, photo: Tensor, index: int = 0, keep: bool = False) -> Tensor:
        """One opaque image as a grey of its size. `index` picks its region mask."""
        settings, size = self.settings, size_of(photo)
        page = resize(photo, working_size(size, self._page_side(size)))
        subject = None
        if settings.foreground != "off":
            find = functools.partial(find_subject, page, settings.foreground)
            subject = self._cached((digest(page), settings.foreground), find, keep)
            page = on_white(page, subject)
        options = settings.options
        if options.region is not None:
            options = replace(options, region=options.region[index % len(options.region), None])
        if self._page_side(size) > settings.size:
            grey = self._draw_tiled(page, subject, options)
        else:
            grey = self._draw(page, subject, options, keep)
        return finish(grey, "paper", PAPER_THRESHOLD, size)

    def _page_side(self, size: Size) -> int:
        """The side of a square as large as the page to draw. Tiling never enlarges a photo."""
        native = round(math.sqrt(size[0] * size[1]))
        return max(self.settings.size, min(self.settings.page_size, native))

    def _draw_tiled(self, page: Tensor, subject: Tensor | None, options: MixOptions) -> Tensor:
        region = masks_for(page, options.region)
        # Queries taken by position would print the reference's content on every tile.
        options = replace(options, reference_queries="best_match")

        def draw(window: tiles.Window) -> Tensor:
            def cut(masks: Tensor | None) -> Tensor | None:
                return None if masks is None else masks[:, window[0], window[1]]

            tile = page[:, window[0], window[1]]
            return self._draw(tile, cut(subject), replace(options, region=cut(region)), keep=False)

        windows = tiles.windows(size_of(page), self.settings.size)
        return tiles.assemble(size_of(page), self.progress.over(windows), draw)

    def _draw(self, photo: Tensor, mask: Tensor | None, options: MixOptions, keep: bool) -> Tensor:
        settings, preset = self.settings, self._preset
        outline = self._outline(photo, mask, keep)
        if outline.min() == 1:
            return outline  # Nothing to draw.

        with self.progress.part(0, 4):
            references = (capture(self._reference_inversion),)
        texture = None
        if options.needs_photo(settings.beta):
            with self.progress.part(1, 4):
                texture = self._invert(photo, preset.photo_steps, PAPER_LAYERS, keep)
        with self.progress.part(2, 4):
            start = self._invert(to_rgb(outline[None]), preset.outline_steps, (), keep)
        with self.progress.part(3, 4):
            mixed = mix_queries(
                self.model, references, texture, settings.zeta, settings.beta, options
            )
            latent = sample(mixed, start, self.progress)
        return decode_grey(self.vae, latent)

    def _outline(self, photo: Tensor, mask: Tensor | None, keep: bool) -> Tensor:
        settings = self.settings
        detection = (settings.detector, settings.edge_threshold, settings.size)
        strokes = self._strokes if settings.match_strokes else None
        key = (digest(photo), settings.foreground, detection, strokes)
        return self._cached(key, lambda: find_outline(photo, *detection, mask, strokes), keep)

    def _invert(self, image: Tensor, steps: int, layers: tuple[int, ...], keep: bool) -> Inversion:
        solver = self._preset.solver

        def make() -> Inversion:
            latent = self.vae.encode(image)
            return invert(
                self.model, self._empty_prompt, latent, solver, steps, layers, self.progress
            )

        encoders = (weakref.ref(self.vae), weakref.ref(self.clip))
        return self._cached((digest(image), encoders, solver, steps, layers), make, keep)

    def _cached(self, key: Hashable, make: Callable[[], Value], keep: bool) -> Value:
        return CACHE.get(self.model, key, make, keep)

    def _bytes_per_photo(self) -> int:
        side = self.settings.size // self.vae.spacial_compression_encode()
        return feature_bytes(self.model, (1, 4, side, side), self._preset.photo_steps, PAPER_LAYERS)

    @functools.cached_property
    def _reference_inversion(self) -> Inversion:
        return self._invert(self._drawing, self._preset.reference_steps, PAPER_LAYERS, keep=True)

    @functools.cached_property
    def _strokes(self) -> Strokes:
        return strokes_of(to_grey(self._drawing)[0])

    @functools.cached_property
    def _empty_prompt(self) -> Conditioning:
        return self.clip.encode_from_tokens_scheduled(self.clip.tokenize(""))
