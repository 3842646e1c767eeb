"""The oval or the pane that an outline stands for."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...pictures.filters import opencv
from ..vector.paths import Path, values_at
from .features import CIRCLE

# A square with round corners, in the norm of this order, has the circle's spread at this radius.
SQUARENESS, HALF_SIDE = 8, 0.886
PANE = HALF_SIDE * CIRCLE / np.linalg.norm(CIRCLE, SQUARENESS, axis=1, keepdims=True)
# The most that an outline strays from its shape on average: in radii, and in pixels.
ROUGH, ASTRAY = 0.075, 2.6


@dataclass(frozen=True)
class Fitting:
    """A wheel, a window, a lamp or a key."""

    middle: np.ndarray
    rim: Path
    """From its middle."""
    outward: Path
    """At each point of the rim, and one long."""
    width: float
    is_oval: bool
    roughness: float
    """From 0, if the outline had exactly this shape, to 1."""
    is_part: bool = False
    """Whether SAM outlined it."""
    contrast: float = 0
    row: int = 1
    """How many like it stand together."""

    @classmethod
    def along(cls, outline: Path, narrowest: float) -> Fitting | None:
        """Stretched until it is as wide as long, an oval is a circle and a pane is a square."""
        moments = opencv().moments(outline.astype(np.float32))
        if (area := moments["m00"]) < narrowest**2 / 2:
            return None
        spread = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
        variances, ways = np.linalg.eigh(np.divide(spread, area))
        if variances[0] < (narrowest / 4) ** 2:
            return None
        middle, radii = np.array([moments["m10"], moments["m01"]]) / area, 2 * np.sqrt(variances)
        evened = (outline - middle) @ ways / radii
        reaches, angles = np.hypot(*evened.T), np.arctan2(*evened.T[::-1])
        turn = np.angle((reaches.mean() - reaches) @ np.exp(4j * angles)) / 4
        upright = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        squared = np.linalg.norm(evened @ upright, SQUARENESS, axis=1) / HALF_SIDE
        as_oval, as_pane = (float(np.abs(each - 1).mean()) for each in (reaches, squared))
        stray = min(as_oval, as_pane)
        if stray > min(ROUGH, ASTRAY / math.sqrt(radii.prod())):
            return None
        rim = (CIRCLE if as_oval < as_pane else PANE @ upright.T) * radii @ ways.T
        width = float(np.ptp(rim @ CIRCLE.T, axis=0).min())
        found = cls(middle, rim, _outward(rim), width, as_oval < as_pane, stray / ROUGH)
        return found if width > narrowest else None

    def outline(self, wider: float | np.ndarray = 0) -> Path:
        return self.middle + self.rim + wider * self.outward

    def contrast_in(self, colours: np.ndarray) -> float:
        """The change of colour a pixel, across three quarters of the rim or more."""
        sides = values_at(colours, self.outline(np.array([-2.5, -1, 1, 2.5])[:, None, None]))
        steps = np.linalg.norm(sides[2:] - sides[:2], axis=-1).max(0) / 3.5
        return float(np.sort(steps)[len(steps) // 4])


def _outward(rim: Path) -> Path:
    ahead = np.roll(rim[:-1], -1, 0) - np.roll(rim[:-1], 1, 0)
    aside = np.resize(ahead[:, ::-1] * (1, -1) / np.hypot(*ahead.T)[:, None], rim.shape)
    return np.asarray(aside * np.sign(aside[0] @ rim[0]))
