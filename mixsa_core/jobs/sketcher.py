"""A picture's whole way: page, lines, brush, diffusion if there is any, and finish."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor

from ..diffusion.mixing import PAPER_BETA, PAPER_ZETA, MixOptions
from ..errors import NothingToDrawError, require_not_black, require_within_limits
from ..finishing.finish import PAPER_THRESHOLD, finish, light_finish
from ..lines.detectors import Detector, Networks
from ..lines.foreground import subject_masks
from ..lines.outline import around, draw_outline
from ..lines.weighted import CLOSE
from ..pictures.filters import rescaled
from ..pictures.tensors import (
    Size,
    Window,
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
from .batches import Over, Promise, Queue, fill_batch, groups_of
from .cache import Value
from .instant import Instant
from .page import Page, ink_of_outline
from .reference import brush_for
from .settings import Settings

# More pictures than this in one pass make a GPU no busier, and are more to lose to a kill.
AT_ONCE = 8
NO_LINES = "No line was found in the picture. Lower edge_threshold, or try another detector."


@dataclass(frozen=True)
class Draft:
    """A page with the grey picture that diffusion starts from."""

    page: Page
    start: Tensor
    options: MixOptions
    keep: bool
    """Whether to cache its inversions."""


class Diffusion(Protocol):
    """Stable Diffusion, as a host runs it."""

    def draw(self, drafts: Sequence[Draft]) -> list[Tensor]:
        """Redraws starts of one size as greys, unfinished."""

    def room_for(self, draft: Draft) -> int:
        """How many like it can be drawn together."""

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
        if self.diffusion:
            self._queue = Queue(self.diffusion.draw, self.diffusion.room_for)
        if settings.uses_brush:
            brush = brush_for(self.reference, settings.size, settings.reference_fit, self.device)
            self._instant = Instant(
                brush, self._detector, settings.zeta, settings.beta, settings.options, self.over
            )

    @property
    def at_once(self) -> int:
        """How many photos are worth beginning together. A tiled page has company enough."""
        return AT_ONCE if self.diffusion and self.settings.page_size <= self.settings.size else 1

    def sketch_batch(
        self, photos: Tensor, outlines: Tensor | None = None
    ) -> tuple[Tensor, str | None]:
        """The sketches, and a note if some of them are blank."""
        require_within_limits(*photos.shape[:3])
        for given, what in ((self.settings.options.region, "region masks"), (outlines, "outlines")):
            if given is not None:
                require_pairing(len(given), len(photos), what)
        keep = self.diffusion is not None and self.diffusion.can_keep(len(photos))

        def begin(index: int) -> Promise:
            photo, outline = opaque_rgb(photos[index, None]), paired(outlines, index)
            require_not_black(photo, "photo")
            ink = None if outline is None else ink_of_outline(opaque_rgb(outline), photo)
            promise = self.begin(photo, ink, index, keep)
            return lambda: promise()[..., None]

        sketches = torch.empty(*photos.shape[:3], 3)
        groups = self.over(groups_of(range(len(photos)), self.at_once))
        return sketches, fill_batch(sketches, groups, begin, blank=1)

    def begin(
        self, photo: Tensor, outline: Tensor | None = None, index: int = 0, keep: bool = False
    ) -> Promise:
        """One opaque image as a grey of its size. `index` picks its region mask."""
        size, side = size_of(photo), self.settings.page_side(size_of(photo))
        page = self._lay_out(photo, working_size(size, side), keep)
        page = replace(page, outline=outline, region=paired(self.settings.options.region, index))
        if self.diffusion is None:
            assert self._instant is not None
            grey = _require_lines(self._instant.draw(page, size))
            return lambda: grey

        tiled = side > self.settings.size
        brushed = self._brushed(page, keep and not tiled)
        if tiled:
            parts = self._tiles(page, brushed)
            diffused: Promise = functools.partial(tiles.assemble, page.size, parts)
        else:
            diffused = self._diffused(page, brushed, self.settings.options, keep)
        if brushed is None:
            return lambda: _require_lines(finish(diffused(), "paper", PAPER_THRESHOLD, size))
        return lambda: _require_lines(light_finish(diffused(), brushed, size))

    def _diffused(
        self, page: Page, brushed: Tensor | None, options: MixOptions, keep: bool
    ) -> Promise:
        start = self._outline(page, keep) if brushed is None else brushed
        if start.min() == 1:
            return lambda: start
        return self._queue.add(Draft(page, start, options, keep), page.size)

    def _tiles(self, page: Page, brushed: Tensor | None) -> Iterator[tuple[Window, Tensor]]:
        # Queries taken by position would print the reference's content on every tile.
        options = replace(self.settings.options, reference_queries="best_match")
        # The VAE would crop a tile that is not made of whole cells.
        windows = tiles.windows(page.size, in_whole_cells((self.settings.size,) * 2)[0])
        parts = page.parts(windows)
        for group in self.over(groups_of(windows, AT_ONCE)):
            starts = (None if brushed is None else brushed[window] for window in group)
            begun = [self._diffused(next(parts), start, options, keep=False) for start in starts]
            yield from zip(group, (promise() for promise in begun), strict=True)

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


def _require_lines(grey: Tensor) -> Tensor:
    if grey.min() == 1:
        raise NothingToDrawError(NO_LINES)
    return grey
