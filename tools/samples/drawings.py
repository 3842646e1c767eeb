"""Random scenes, rendered as photos or drawn in a stroke style. Lengths are in pixels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Picture = NDArray[np.float32]
Curve = NDArray[np.float64]
Shading = Literal["none", "hatch", "stipple", "cross"]

SUPERSAMPLE = 3
SHADED_BELOW = 0.4


@dataclass(frozen=True)
class Style:
    width: float
    darkness: float
    grain: float = 0.0
    shading: Shading = "none"
    wobble: float = 0.0


@dataclass(frozen=True)
class Shape:
    border: Curve
    marks: list[Curve]
    tone: float


@dataclass(frozen=True)
class Scene:
    size: int
    shapes: list[Shape]


# The miniature never trains on wobbling lines or cross-hatching, so these are new to it.
NAMED_STYLES = {
    "fine_pen": Style(width=2.0, darkness=0.95, wobble=0.8),
    "marker": Style(width=6.5, darkness=1.0, wobble=0.6),
    "pencil": Style(width=2.6, darkness=0.4, grain=0.35, wobble=0.5),
    "charcoal": Style(width=6.0, darkness=0.7, grain=0.5, wobble=1.0),
    "wash": Style(width=7.5, darkness=0.35, wobble=1.2),
    "engraving": Style(width=2.4, darkness=0.8, shading="cross", wobble=0.3),
}


def random_style(rng: Generator) -> Style:
    shadings: tuple[Shading, ...] = ("none", "none", "none", "none", "hatch", "stipple")
    return Style(
        width=float(np.exp(rng.uniform(np.log(1.4), np.log(8.5)))),
        darkness=min(1.0, rng.uniform(0.25, 1.2)),
        grain=max(0.0, rng.uniform(-0.7, 0.6)),
        shading=shadings[rng.integers(len(shadings))],
    )


def random_scene(rng: Generator, size: int, density: float = 1.0) -> Scene:
    """Overlapping shapes, large ones behind, each with a few marks on it."""
    count = max(2, round(density * (size / 48) ** 2))
    radii = np.sort(np.exp(rng.uniform(np.log(7), np.log(60), count)))[::-1]
    return Scene(size, [random_shape(rng, rng.uniform(0, size, 2), radius) for radius in radii])


def draw(scene: Scene, style: Style, rng: Generator) -> Picture:
    """The scene as a grey drawing, 1 for paper."""
    side = scene.size * SUPERSAMPLE
    ink = np.zeros((side, side), np.uint8)
    shaded = np.zeros_like(ink)
    thickness = max(1, round(style.width * SUPERSAMPLE) - 1)
    for shape in scene.shapes:
        border, *marks = (
            _pixels(_wobble(curve, style.wobble, rng)) for curve in (shape.border, *shape.marks)
        )
        cv2.fillPoly(ink, [border], 0)
        cv2.fillPoly(shaded, [border], 255 * (shape.tone < SHADED_BELOW))
        cv2.polylines(ink, [border], True, 255, thickness)
        cv2.polylines(ink, marks, False, 255, thickness)
    ink |= shaded & _shading(side, style.shading, thickness, rng)
    coverage = _shrink(ink, scene.size) / 255
    tooth = 1 - style.grain * np.clip(0.5 + 0.6 * noise(scene.size, 2.0, rng), 0, 1.5)
    return (1 - style.darkness * coverage * tooth).astype(np.float32)


def photograph(scene: Scene, rng: Generator) -> Picture:
    """The scene as a grey photo: lit, textured surfaces and no outlines."""
    side = scene.size * SUPERSAMPLE
    tones = np.full((side, side), rng.uniform(0.55, 0.95), np.float32)
    for shape in scene.shapes:
        cv2.fillPoly(tones, [_pixels(shape.border)], shape.tone)
        marks = [_pixels(mark) for mark in shape.marks]
        cv2.polylines(tones, marks, False, (shape.tone + 0.5) % 1, 2 * SUPERSAMPLE)
    light = 0.06 * noise(scene.size, 40, rng) + rng.uniform(0, 0.03) * noise(scene.size, 3, rng)
    return np.clip(_shrink(tones, scene.size) + light, 0, 1).astype(np.float32)


def random_shape(rng: Generator, centre: Curve, radius: float) -> Shape:
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    if rng.random() < 0.35:
        corners = rng.integers(3, 7)
        reach = np.cos(np.pi / corners) / np.cos(angles % (2 * np.pi / corners) - np.pi / corners)
    else:
        waves = np.arange(2, 8)[:, None]
        heights = rng.uniform(0, 0.4) * rng.normal(size=waves.shape) / waves
        reach = 1 + (heights * np.cos(waves * angles + rng.uniform(0, 7, waves.shape))).sum(0)
    points = reach * (np.cos(angles) + 1j * rng.uniform(0.4, 1) * np.sin(angles))
    turned = radius * points * np.exp(1j * rng.uniform(0, 2 * np.pi))
    marks = [_random_mark(rng, centre, radius) for _ in range(rng.poisson(radius / 25))]
    return Shape(centre + np.stack([turned.real, turned.imag], 1), marks, rng.uniform(0.05, 0.95))


def _random_mark(rng: Generator, centre: Curve, radius: float) -> Curve:
    headings = rng.uniform(0, 7) + np.cumsum(rng.normal(rng.normal(0, 0.12), 0.15, 12))
    steps = np.stack([np.cos(headings), np.sin(headings)], 1) * radius * rng.uniform(0.01, 0.06)
    return centre + rng.normal(0, radius / 4, 2) + np.cumsum(steps, 0)


def _wobble(curve: Curve, amount: float, rng: Generator) -> Curve:
    tremor = cv2.blur(rng.normal(0, 1, curve.shape), (1, 3))
    return curve + amount * tremor


def _shading(side: int, kind: Shading, thickness: int, rng: Generator) -> NDArray[np.uint8]:
    pattern = np.zeros((side, side), np.uint8)
    gap = int(1.6 * thickness) + 4 * SUPERSAMPLE
    if kind == "stipple":
        for x, y in rng.integers(0, side, ((side // gap) ** 2, 2)).tolist():
            cv2.circle(pattern, (x, y), (thickness + 2) // 2, 255, -1)
    elif kind != "none":
        for offset in range(0, 2 * side, 3 * gap // 2):
            cv2.line(pattern, (offset, 0), (offset - side, side), 255, max(1, 2 * thickness // 3))
    return pattern | pattern[::-1] if kind == "cross" else pattern


def noise(size: int, scale: float, rng: Generator) -> Picture:
    cells = int(size / scale) + 2
    coarse = rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC))


def _pixels(curve: Curve) -> NDArray[np.int32]:
    return np.round(curve * SUPERSAMPLE).astype(np.int32)


def _shrink(picture: NDArray[np.generic], size: int) -> Picture:
    return np.asarray(
        cv2.resize(picture.astype(np.float32), (size, size), interpolation=cv2.INTER_AREA)
    )
