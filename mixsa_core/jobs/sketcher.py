"""A picture's whole way: page, lines, brush, diffusion if there is any, and finish."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor

from ..diffusion.mixing import PAPER_BETA, PAPER_ZETA
from ..errors import NothingToDrawError, require_within_limits
from ..finishing.finish import PAPER_THRESHOLD, finish, light_finish
from ..lines.detectors import Detector, Networks
from ..lines.foreground import subject_masks
from ..lines.outline import around, draw_outline
from ..lines.weighted import CLOSE
from ..pictures.filters import rescaled
from ..pictures.tensors import (
    Size,
    digest,
    in_whole_cells,
    on_white,
    opaque_rgb,
    paired,
    require_pairing,
    resize,
    scaled,
    size_of,
    working_size,
)
from . import tiles
from .batches import fill_batch
from .cache import Value
from .instant import Instant, Over, brush_for
from .page import Page, ink_of_outline
from .settings import Settings


class Diffusion(Protocol):
    """Stable Diffusion, as a host runs it."""

    def draw(self, page: Page, start: Tensor, keep: bool, tile: bool) -> Tensor: ...

    def cached(self, key: Hashable, make: Callable[[], Value], keep: bool) -> Value: ...

    def can_keep(self, photos: int) -> bool: ...


@dataclass
class Sketcher:
    """Draws photos in one reference's strokes. No picture's result depends on the others."""

    reference: Tensor
    settings: Settings
    networks: Networks
    device: torch.device
    over: Over
    diffusion: Diffusion | None = None

    def __post_init__(self) -> None:
        settings = self.settings
        self._detector = Detector(settings.detector, settings.edge_threshold, self.networks)
        self._instant: Instant | None = None
        if settings.uses_brush:
            brush = brush_for(self.reference, settings.size, settings.reference_fit, self.device)
            self._instant = Instant(
                brush, self._detector, settings.zeta, settings.beta, settings.options, self.over
            )

    def sketch_batch(
        self, photos: Tensor, outlines: Tensor | None = None
    ) -> tuple[Tensor, str | None]:
        """The sketches, and a note if some of them are blank."""
        require_within_limits(*photos.shape[:3])
        for given, what in ((self.settings.options.region, "region masks"), (outlines, "outlines")):
            if given is not None:
                require_pairing(len(given), len(photos), what)
        keep = self.diffusion is not None and self.diffusion.can_keep(len(photos))

        def one(index: int) -> Tensor:
            photo, outline = opaque_rgb(photos[index, None]), paired(outlines, index)
            ink = None if outline is None else ink_of_outline(opaque_rgb(outline), photo)
            return self.sketch(photo, ink, index, keep)[..., None]

        sketches = torch.empty(*photos.shape[:3], 3)
        return sketches, fill_batch(sketches, self.over(range(len(photos))), one, blank=1)

    def sketch(
        self, photo: Tensor, outline: Tensor | None = None, index: int = 0, keep: bool = False
    ) -> Tensor:
        """One opaque image as a grey of its size. `index` picks its region mask."""
        size, side = size_of(photo), self.settings.page_side(size_of(photo))
        page = self._lay_out(photo, working_size(size, side), keep)
        page = replace(page, outline=outline, region=paired(self.settings.options.region, index))
        if self.diffusion is not None:
            tiled = side > self.settings.size
            grey = self._diffused(self.diffusion, page, size, tiled, keep and not tiled)
        else:
            assert self._instant is not None
            grey = self._instant.draw(page, size)
        if grey.min() == 1:
            raise NothingToDrawError(
                "No line was found in the picture. Lower edge_threshold, or try another detector."
            )
        return grey

    def _diffused(
        self, diffusion: Diffusion, page: Page, size: Size, tiled: bool, keep: bool
    ) -> Tensor:
        draw = diffusion.draw
        brushed = self._brushed(page, keep)
        if tiled:

            def tile(window: tiles.Window, part: Page) -> tuple[tiles.Window, Tensor]:
                start = self._outline(part, keep) if brushed is None else brushed[window]
                return window, draw(part, start, keep, tile=True)

            # The VAE would crop a tile that is not made of whole cells.
            windows = tiles.windows(page.size, in_whole_cells((self.settings.size,) * 2)[0])
            grey = tiles.assemble(page.size, map(tile, self.over(windows), page.parts(windows)))
        else:
            grey = draw(
                page, self._outline(page, keep) if brushed is None else brushed, keep, False
            )
        if brushed is None:
            return finish(grey, "paper", PAPER_THRESHOLD, size)
        return light_finish(grey, brushed, size)

    def _lay_out(self, photo: Tensor, size: Size, keep: bool) -> Page:
        # Diffusion sees the working size only. The brush's lines gain from a closer look.
        close = scaled(size, 1 if self.diffusion else CLOSE)
        if self.diffusion or math.prod(close) < math.prod(size_of(photo)):
            photo = resize(photo, close)
        name = self.settings.foreground
        if name == "off":
            return Page(size, photo)
        find = functools.partial(subject_masks, photo, self.networks(name))
        subject = self._cached(lambda: (digest(photo), name), find, keep)
        return Page(size, on_white(photo, subject), subject=subject)

    def _brushed(self, page: Page, keep: bool) -> Tensor | None:
        """The brush's drawing for diffusion to start from, under `match_strokes`."""
        if self._instant is None:
            return None
        # Only whether β is 0 matters here, so that tuning ζ and β inverts nothing again.
        options = self.settings.options
        beta, region_beta = (
            PAPER_BETA * (b > 0) for b in (self.settings.beta, options.region_beta)
        )
        options = replace(options, region_zeta=PAPER_ZETA, region_beta=region_beta)
        instant = replace(self._instant, zeta=PAPER_ZETA, beta=beta, options=options, over=iter)
        return self._cached(
            lambda: (
                *self._key(page),
                digest(self.reference),
                self.settings.reference_fit,
                beta,
                region_beta,
            ),
            functools.partial(instant.draw, page, page.size),
            keep,
        )

    def _outline(self, page: Page, keep: bool) -> Tensor:
        """The paper's start."""
        if page.outline is not None:
            ink = rescaled(page.outline[0], page.size)
            return 1 - (ink if page.subject is None else ink * around(page.subject, page.size))
        assert page.photo is not None
        draw = functools.partial(
            draw_outline, page.photo, self._detector, self.settings.size, page.subject
        )
        return self._cached(lambda: self._key(page), draw, keep)

    def _key(self, page: Page) -> tuple[Hashable, ...]:
        settings, pictures = self.settings, (page.photo, page.outline, page.subject, page.region)
        digests = (None if picture is None else digest(picture) for picture in pictures)
        return (*digests, settings.detector, settings.edge_threshold, settings.size)

    def _cached(self, key: Callable[[], Hashable], make: Callable[[], Value], keep: bool) -> Value:
        return self.diffusion.cached(key(), make, keep) if self.diffusion and keep else make()
