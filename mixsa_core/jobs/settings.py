"""Everything that decides a sketch, other than the model and the two pictures."""

from __future__ import annotations

from dataclasses import dataclass

from ..diffusion.mixing import PAPER_BETA, PAPER_OPTIONS, PAPER_ZETA, MixOptions
from ..lines.outline import DEFAULT_THRESHOLD

WORKING_SIDE = 512


@dataclass(frozen=True)
class Settings:
    preset: str = "paper"
    zeta: float = PAPER_ZETA
    beta: float = PAPER_BETA
    foreground: str = "off"
    match_strokes: bool = False
    detector: str = "teed"
    edge_threshold: float = DEFAULT_THRESHOLD
    size: int = WORKING_SIDE
    page_size: int = 0
    reference_fit: str = "scale"
    level_reference: bool = True
    options: MixOptions = PAPER_OPTIONS
