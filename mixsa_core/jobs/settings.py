"""Everything that decides a sketch, other than the model and the two pictures."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any

from torch import Tensor

from ..brush.transfer import LOOK
from ..diffusion.mixing import PAPER_BETA, PAPER_OPTIONS, PAPER_ZETA, MixOptions
from ..diffusion.presets import INSTANT, PRESETS
from ..lines.detectors import DEFAULT_THRESHOLD
from ..pictures.tensors import Size, digest

WORKING_SIDE = 512
# A folder's stamps are a digest of its record, and those of release 0.1.0 lack these.
RECORDED_IF_SET = ("layers", "adain")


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

    def record(self) -> dict[str, Any]:
        """What decides the look, for a folder's manifest."""
        record = asdict(self, dict_factory=_as_recorded)
        if self.uses_brush:
            record["brush_version"] = LOOK
        if self.preset != INSTANT and (version := PRESETS[self.preset].version) > 1:
            record["solver_version"] = version
        return record


def _as_recorded(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name: digest(value) if isinstance(value, Tensor) else value
        for name, value in fields
        if name not in RECORDED_IF_SET or value
    }
