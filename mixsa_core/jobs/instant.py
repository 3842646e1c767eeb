"""Drawing a page with the brush alone, which needs no checkpoint."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..brush.hand import quantiles
from ..brush.scene import Scene, survey
from ..brush.study import Study
from ..brush.tone import Tone, tone_of
from ..brush.transfer import Brush
from ..diffusion.mixing import PAPER_BETA, PAPER_OPTIONS, PAPER_ZETA, MixOptions
from ..lines.detectors import Detector
from ..lines.graph import Lines
from ..lines.outline import around
from ..lines.weighted import drawn_lines, photo_lines, solids_of
from ..pictures.filters import rescaled
from ..pictures.frames import inside_frame
from ..pictures.tensors import (
    Size,
    Window,
    resize,
    resize_grey,
    scaled,
    to_grey,
    working_size,
)
from . import tiles
from .batches import Over
from .page import Page, window_on
from .settings import WORKING_SIDE

# A page with more pixels than this, squared, is drawn in tiles of the working side.
ONE_PIECE = 800
# The marks are made afresh at up to this many times the working size. Past it they are enlarged.
MOST_ZOOM = 4
# A photo whose highlights are under the first is raised to it, from no lower than the second.
BRIGHT, DIMMEST = 0.9, 0.35


@dataclass(frozen=True)
class _Overview:
    """What a tile alone cannot tell."""

    scene: Scene
    pallor: float

    def at(self, window: Window) -> _Overview:
        return replace(self, scene=Scene(self.scene.subject[window], self.scene.light[window]))


@dataclass(frozen=True)
class Instant:
    brush: Brush
    detector: Detector | None
    """Not needed for pages that have an outline."""
    zeta: float = PAPER_ZETA
    beta: float = PAPER_BETA
    options: MixOptions = PAPER_OPTIONS
    over: Over = iter

    def draw(self, page: Page, size: Size) -> Tensor:
        """The page as a grey of `size`."""
        window = (slice(0, page.size[0]), slice(0, page.size[1]))
        if page.photo is not None:
            small = resize(page.photo, page.size)
            if page.subject is None:
                window = inside_frame(to_grey(small)[0])
            # An artist's eyes adapt to a dim scene.
            if (white := float(quantiles(small.amax(-1), 201)[-2])) < BRIGHT:
                page = replace(
                    page, photo=(page.photo * BRIGHT / max(white, DIMMEST)).clamp_(max=1)
                )
        (inside,) = page.parts([window])
        grey = torch.ones(size)
        part = grey[window_on(window, page.size, size)]
        fitted = (part.shape[0], part.shape[1])
        part -= resize_grey(self._ink(inside, fitted), fitted)
        return grey

    def _ink(self, page: Page, size: Size) -> Tensor:
        """In about as many pixels as `size` has."""
        zoom = math.sqrt(math.prod(size) / math.prod(page.size))
        if math.prod(page.size) <= ONE_PIECE**2:
            return self._piece(
                page, None, size if zoom <= MOST_ZOOM else scaled(page.size, MOST_ZOOM)
            )

        whole = min(MOST_ZOOM, max(1, math.ceil(zoom - 0.1)))
        overview = self._overview(page)
        windows = tiles.windows(page.size, WORKING_SIDE)
        large = scaled(page.size, whole)

        def piece(window: Window, part: Page) -> tuple[Window, Tensor]:
            ink = self._piece(part, overview and overview.at(window), scaled(part.size, whole))
            return window_on(window, page.size, large), 1 - ink

        return 1 - tiles.assemble(large, map(piece, self.over(windows), page.parts(windows)))

    def _overview(self, page: Page) -> _Overview | None:
        if page.photo is None:
            return None
        size = working_size(page.size, WORKING_SIDE)
        photo = resize(page.photo, size)
        scene = survey(photo, self._lines(replace(page, size=size)), page.subject)
        whole = Scene(rescaled(scene.subject, page.size), rescaled(scene.light, page.size))
        return _Overview(whole, tone_of(photo, scene).pallor)

    def _piece(self, page: Page, overview: _Overview | None, size: Size) -> Tensor:
        lines, tone = self._lines(page), Tone.none(page.size)
        if page.photo is not None:
            photo = resize(page.photo, page.size)
            if overview:
                tone = replace(tone_of(photo, overview.scene), pallor=overview.pallor)
            else:
                tone = tone_of(photo, survey(photo, lines, page.subject))
        filled = tone.pupils
        if page.outline is not None:
            filled = filled.maximum(solids_of(rescaled(page.outline[0], page.size)))
        tone = replace(tone, pupils=filled * self._allowed(page))
        inside = torch.zeros(()) if page.region is None else rescaled(page.region[0], page.size)
        zeta = self.zeta + inside * (self.options.region_zeta - self.zeta)
        beta = self.beta + inside * (self.options.region_beta - self.beta)
        return self.brush.draw(Study(page.size, lines, tone, page.corner), zeta, beta, size)

    def _lines(self, page: Page) -> Lines:
        if page.outline is not None:
            lines = drawn_lines(page.outline[0], page.size)
        else:
            assert page.photo is not None and self.detector is not None
            lines = photo_lines(page.photo, page.size, self.detector)
        return lines.within(self._allowed(page))

    @staticmethod
    def _allowed(page: Page) -> Tensor:
        if page.subject is None:
            return torch.ones(page.size, dtype=torch.bool)
        return around(page.subject, page.size)
