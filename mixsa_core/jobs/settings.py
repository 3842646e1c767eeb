"""Everything that decides a sketch, other than the model and the two pictures."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..diffusion.mixing import PAPER_BETA, PAPER_OPTIONS, PAPER_ZETA, MixOptions
from ..diffusion.presets import INSTANT
from ..lines.detectors import DEFAULT_THRESHOLD
from ..pictures.tensors import Size

WORKING_SIDE = 512


@dataclass(frozen=True)
class Settings:
    preset: str = "paper"
    zeta: float = PAPER_ZETA
    beta: float = PAPER_BETA
    foreground: str = "off"
    match_strokes: bool = True
    detector: str = "teed"
    edge_threshold: float = DEFAULT_THRESHOLD
    size: int = WORKING_SIDE
    page_size: int = 0
    reference_fit: str = "scale"
    level_reference: bool = True
    options: MixOptions = PAPER_OPTIONS

    @property
    def uses_brush(self) -> bool:
        return self.match_strokes or self.preset == INSTANT

    def page_side(self, photo: Size) -> int:
        """The side of a square as large as the page to draw. Tiling never enlarges a photo."""
        return max(self.size, min(self.page_size, round(math.sqrt(photo[0] * photo[1]))))
