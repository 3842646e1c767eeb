"""What a subject stands on, which the photo shows as texture and a page needs as a few signs."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...pictures.filters import blurred, depth, lab_of
from ..vector.paths import Path
from .scene import Scene

# The least score of grass, and how level the streaks are on any ground and on water.
GRASSY, LEVEL, RIPPLED = 0.26, 0.08, 0.26
# In Lab, over 100: water is towards blue or green, but less green than a mown lawn.
COOL, LAWN_GREEN = -0.025, 0.13
# Of the lower background. A blue cloth has a few level folds, and a pond a few reeds.
LEAST_SHARE = 0.18
# Lightness a pixel. A studio's backdrop and a clear sky have less.
FAINTEST_GRAIN = 0.0008
# Down the subject: between where a missing horizon is put, and where its feet begin.
HORIZON, FEET = (0.45, 0.75), 0.8
# A subject that the frame's foot cuts for more than this share of its width stands below it.
CUT = 0.25
# In millimetres: the bare paper round a sign, and the least distance between two.
ROOM, APART = 8.5, 42
# Fewer of a kind are taken for a mistake.
FEWEST_SIGNS, MOST_SIGNS = 3, 7
# Of a tuft's blades, in millimetres: the foot's place, and how far the tip leans and rises.
BLADES = ((-2.2, -3.5, 6), (0, 0.8, 10), (2.2, 4, 7))
# In millimetres: a ripple's half length and its height.
RIPPLE = (13, 0.9)


@dataclass(frozen=True)
class Ground:
    """A millimetre is `mm` pixels."""

    inside: Tensor
    grass: Tensor
    water: Tensor
    level: Tensor
    """Where streaks lie level, as on any floor that is seen at a slant."""
    mm: float

    @classmethod
    def of(cls, scene: Scene, inside: Tensor, mm: float) -> Ground:
        clear = (depth(~inside) > 10).float()

        def around(values: Tensor) -> Tensor:
            return blurred(values * clear, 24) / (blurred(clear, 24) + 1e-6)

        lightness, red, yellow = lab_of(scene.photo[0])
        down, across = (each.abs() for each in torch.gradient(blurred(lightness, 1.2)))
        # Each pixel has one vote, so that a single strong edge is no grain.
        levelness = around((down - across) / (down + across + FAINTEST_GRAIN))
        grass = around(scene.surfaces.grass) > GRASSY
        red, yellow = around(red), around(yellow)
        is_cool = (red + yellow / 3 < COOL) & (yellow.minimum(-red) < LAWN_GREEN)
        water = (levelness > RIPPLED) & is_cool & ~grass
        return cls(inside, grass, water, levelness > LEVEL, mm)

    def horizon(self, lines: Tensor) -> list[Path]:
        """For a subject that would float, as no line comes in from the side."""
        feet = self._row(FEET)
        is_ground = (self.grass | self.level)[feet:][~self.inside[feet:]]
        if self._is_cut() or not is_ground.float().mean() > 0.5:
            return []
        if (lines & (depth(~self.inside) > 4))[: self._row(1) + 1, [0, -1]].any():
            return []
        # It keeps clear of a level belly or tail, beside which it would leave a sliver.
        grazing = (~self.inside & (depth(~lines) < 4 * self.mm)).sum(1)
        first, last = map(self._row, HORIZON)
        y = first + int(grazing[first : last + 1].argmin())
        return [np.array([[0.0, y], [lines.shape[1], y]])]

    def signs(self, lines: Tensor) -> list[Path]:
        """Tufts of grass or ripples, from the subject's feet outward."""
        if self._is_cut():
            return []
        taken, rows = lines | self.inside, torch.arange(len(lines))[:, None]
        taken[[0, -1]] = taken[:, [0, -1]] = True
        room, reach = depth(~taken) / self.mm / ROOM, round(ROOM * self.mm)
        long_room = room.minimum(room.roll(reach, 1)).minimum(room.roll(-reach, 1))
        far = depth(~self.inside) + (rows - self._row(1)).abs()
        low = ~self.inside & (rows > self._row(0.5))
        grassy, watery = (kind[low].float().mean() for kind in (self.grass, self.water))
        if not max(grassy, watery) > LEAST_SHARE:
            return []
        if grassy > watery:
            tufts = self._places(self.grass & (room > 1) & (rows > self._row(FEET)), far)
            return [at + self.mm * b for n, at in enumerate(tufts) for b in _tuft((-1) ** n)]
        ripples = self._places(self.water & low & (long_room > 0.6), far)
        return [at + self.mm * _ripple() for at in ripples]

    def _places(self, free: Tensor, far: Tensor) -> list[np.ndarray]:
        places, chosen = free.nonzero().flip(1)[far[free].argsort()].numpy(), list[np.ndarray]()
        while len(places) and len(chosen) < MOST_SIGNS:
            chosen.append(places[0])
            # Rows lie closer than columns, as the ground is seen at a slant.
            places = places[np.hypot(*((places - places[0]) * (1, 2)).T) > APART * self.mm]
        return chosen if len(chosen) >= FEWEST_SIGNS else []

    def _row(self, share: float) -> int:
        """That far down the subject."""
        top, bottom = self.inside.any(1).nonzero().aminmax()
        return int(top + share * (bottom - top))

    def _is_cut(self) -> bool:
        return bool(self.inside[-1].sum() > CUT * self.inside.any(0).sum())


def _tuft(way: int) -> list[Path]:
    up = np.linspace(0, 1, 12)
    return [np.stack([way * (x + lean * up**2), 4 - rise * up], 1) for x, lean, rise in BLADES]


def _ripple() -> Path:
    along, (half, height) = np.linspace(-1, 1, 48), RIPPLE
    return np.stack([half * along, height * np.sin(math.tau * along)], 1)
