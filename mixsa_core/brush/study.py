"""What there is to draw, whatever the brush."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..lines.graph import Lines
from ..pictures.filters import blurred, rescaled
from ..pictures.tensors import Size, scaled
from .tone import Tone


@dataclass(frozen=True)
class Study:
    size: Size
    lines: Lines
    tone: Tone
    corner: Size = (0, 0)
    """Its place on a larger page, so that hatching runs on from one tile to the next."""

    def slant(self, habit: float) -> tuple[Tensor, Tensor]:
        """Twice the angle to hatch at, as a vector: along the lines nearby, or else by `habit`."""
        lines, coarse = self.lines, scaled(self.size, 1 / 4)
        start, end = lines.links.T
        doubled = 2 * torch.atan2(*(lines.points[end] - lines.points[start]).T)
        rows, columns = lines.pixels(self.size, coarse)
        cells = (rows * coarse[1] + columns)[start]

        def part(of_lines: Tensor, of_habit: float) -> Tensor:
            votes = torch.bincount(cells, of_lines * lines.weights[start], coarse[0] * coarse[1])
            return rescaled(blurred(votes.view(coarse).float(), 4.5) + 0.07 * of_habit, self.size)

        return part(doubled.cos(), math.cos(2 * habit)), part(doubled.sin(), math.sin(2 * habit))
