"""Eyes, noses and mouths as an illustrator simplifies them. As regions they would be a mask's."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from ...pictures.filters import depth
from ..vector.paths import Path

_TURNS = np.linspace(0, math.tau, 49)
CIRCLE = np.stack([np.cos(_TURNS), np.sin(_TURNS)], 1)
# Radii in millimetres: of the least dot, and of a pupil with room for a glint.
DOT, GLINTING = 1.15, 1.4
# From the middle of a line to the rim of an eye, and how far outside the subject one may be seen.
CLEARANCE_MM, ASTRAY_MM = 1.5, 2
# The room that a step must gain, against its length.
RELUCTANCE = 0.3


@dataclass(frozen=True)
class Features:
    """Closed paths, but for the strokes. A millimetre is `mm` pixels."""

    mm: float
    room: Tensor
    """How far each pixel is inside the subject."""
    strokes: list[Path] = field(default_factory=list)
    outlined: list[Path] = field(default_factory=list)
    black: list[Path] = field(default_factory=list)
    glints: list[Path] = field(default_factory=list)
    dots: list[tuple[np.ndarray, float]] = field(default_factory=list)
    """The middles and radii of eyes that are all pupil, until the lines round them are known."""
    chins: list[Path] = field(default_factory=list)
    """Drawn where no border is near: a chin has the colour of its neck."""
    bare: list[Path] = field(default_factory=list)
    """Where the sketch's lines give way."""
    skin: list[Path] = field(default_factory=list)
    """Where they are wrinkles, stubble and fur, unless they are very clear."""
    heads: list[Path] = field(default_factory=list)
    """Where a faint border will do, round the skin: fair hair has the colour of a forehead."""
    noses: list[np.ndarray] = field(default_factory=list)
    """The middles of the animals', from which their fur lies away."""

    def set_dots(self, lines: Tensor) -> None:
        """Each steps clear of the lines that would swallow it, and stays inside the subject."""
        room, placed = depth(~lines).minimum(self.room), list[np.ndarray]()
        for middle, radius in self.dots:
            wanted = max(radius, DOT * self.mm) + CLEARANCE_MM * self.mm
            steps = np.linspace(0, wanted + ASTRAY_MM * self.mm, 16)[:, None]
            places = middle + steps[..., None] * CIRCLE
            fits = sampled(room, places).clip(max=wanted) - RELUCTANCE * steps
            place = places.reshape(-1, 2)[fits.argmax()]
            if all(math.dist(place, other) > 1.25 * wanted for other in placed):  # Or they merge.
                self.add_pupil(place, radius)
                placed.append(place)

    def add_pupil(self, middle: np.ndarray, radius: float, shape: Path | None = None) -> None:
        self.black.append(disc(middle, max(radius, DOT * self.mm)) if shape is None else shape)
        if radius > GLINTING * self.mm:
            self.glints.append(disc(middle - 0.3 * radius, 0.27 * radius))


def disc(middle: np.ndarray, radius: float) -> Path:
    return np.asarray(middle + radius * CIRCLE)


def sampled(values: Tensor, points: np.ndarray) -> np.ndarray:
    from scipy.ndimage import map_coordinates

    indices = np.moveaxis(points[..., ::-1] - 0.5, -1, 0)
    return np.asarray(map_coordinates(values.numpy(), indices, order=1, mode="nearest"))


def darkest_disc(
    light: Tensor, near: np.ndarray, axes: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Within an ellipse: its middle, its radius, and how much darker it is than its rim."""
    places = (near + np.linspace(0, 0.6, 9)[:, None, None] * CIRCLE[:-1:2] @ axes).reshape(-1, 2)
    rings = np.multiply.outer(np.outer(radii, (0.45, 0.8, 1.25, 1.6)), CIRCLE[:-1:3])
    values = sampled(light, places[:, None, None, None] + rings)
    # A glint in it, or a lash beside it, does not move the median.
    inner, outer = (np.median(each, (2, 3)) + each.mean((2, 3)) for each in np.split(values, 2, 2))
    darkness = (outer - inner) / 2
    place, size = np.unravel_index(darkness.argmax(), darkness.shape)
    return places[place], float(radii[size]), float(darkness[place, size])
