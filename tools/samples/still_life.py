"""A jug, fruit and a sprig, as contours and a map of shade. Lengths are in pixels."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.interpolate import splev, splprep

from .drawings import Curve, Picture

SIDE = 640
# Towards the lamp: x, y and out of the page.
LIGHT = np.array([-0.62, -0.5, 0.6])

JUG = [(218, 118), (262, 128), (318, 122), (352, 112), (338, 165), (334, 215), (372, 280)]
JUG += [(398, 360), (384, 440), (348, 486), (280, 494), (214, 484), (180, 435), (168, 358)]
JUG += [(194, 280), (232, 216), (230, 168), (196, 112)]
HANDLE = [(336, 160), (390, 142), (444, 180), (448, 255), (388, 335), (380, 305), (424, 248)]
HANDLE += [(422, 192), (388, 168), (334, 188)]
PEAR = [(462, 338), (486, 352), (497, 402), (534, 455), (536, 510), (495, 545), (435, 541)]
PEAR += [(400, 500), (408, 448), (438, 400), (443, 355)]
APPLE = [(150, 446), (185, 434), (220, 460), (224, 512), (192, 556), (150, 560), (108, 552)]
APPLE += [(80, 505), (86, 458), (118, 436)]
PLUM = [(318, 516), (350, 526), (358, 558), (330, 582), (294, 574), (286, 540)]
TWIGS = (
    [(280, 126), (258, 88), (200, 64), (112, 76)],
    [(290, 126), (324, 84), (404, 62), (504, 84)],
    [(463, 342), (462, 322), (470, 304), (480, 296)],
    [(150, 458), (149, 440), (154, 424), (162, 416)],
)
MARKS = (
    [(190, 300), (240, 320), (310, 322), (376, 298)],
    [(182, 318), (240, 339), (312, 341), (384, 317)],
    [(232, 208), (262, 218), (300, 218), (334, 207)],
    [(126, 456), (142, 463), (160, 463), (174, 454)],
    [(322, 518), (312, 536), (312, 558), (322, 580)],
    [(24, 420), (70, 419), (120, 421), (172, 419)],
    [(514, 420), (550, 419), (590, 421), (620, 420)],
)


@dataclass(frozen=True)
class StillLife:
    contours: list[Curve]
    """Only their visible stretches."""
    shade: Picture
    leaves: Picture


def still_life() -> StillLife:
    leaves = [
        _leaf(twig[index], np.arctan2(*(twig[index] - twig[index - 3])[::-1]) + turn * 0.75)
        for twig in map(_spline, TWIGS[:2])
        for index, turn in zip(range(45, len(twig), 27), (1, -1) * 5, strict=False)
    ]
    bodies = [(HANDLE, 0.15), (JUG, 0.0), (PEAR, 0.0), (APPLE, 0.1), (PLUM, 0.4)]
    shapes = [(_spline(points, closed=True), own) for points, own in bodies]
    shade = np.zeros((SIDE, SIDE), np.float32)
    for border, _ in shapes[1:]:
        (left, _), (right, foot) = border.min(0).astype(int), border.max(0).astype(int)
        axes = ((right - left) * 5 // 8, (right - left) // 7)
        cv2.ellipse(
            shade, (right - (right - left) // 5, foot - axes[1] // 2), axes, 0, 0, 360, 0.85, -1
        )
    cv2.GaussianBlur(shade, (0, 0), 6, dst=shade)
    contours = [_spline(points) for points in TWIGS[:2]]
    for border, own in [*shapes, *((leaf, 0.3) for leaf in leaves)]:
        inside = _filled([border])
        shade = np.where(inside > 0, own + (1 - own) * _rounded(inside), shade)
        contours = [part for contour in contours for part in _outside(contour, inside)] + [border]
    contours += [_spline(points) for points in (*TWIGS[2:], *MARKS)]
    return StillLife(contours, shade.astype(np.float32), _filled(leaves))


def stretches(curve: Curve, kept: np.ndarray, shortest: int) -> list[Curve]:
    """The runs of a curve's points that are `kept`."""
    ends = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
    return [curve[start:end] for start, end in ends if end - start >= shortest]


def under(picture: Picture, curve: Curve) -> Picture:
    x, y = np.clip(curve, 0, SIDE - 1).astype(int).T
    return np.asarray(picture[y, x])


def _spline(points: list[tuple[int, int]], closed: bool = False) -> Curve:
    """With about a point to the pixel."""
    through = np.array(points + points[:1] * closed, float)
    length = np.hypot(*np.diff(through, axis=0).T).sum()
    fitted = splprep(through.T, s=0, per=closed)[0]
    return np.stack(splev(np.linspace(0, 1, int(length)), fitted), 1)


def _leaf(stalk: Curve, heading: float) -> Curve:
    along = np.linspace(0, 1, 60)
    side = 58 * along + 11j * np.sin(np.pi * along**0.8)
    border = np.concatenate([side, side.conj()[::-1]]) * np.exp(1j * heading)
    return np.asarray(stalk + np.stack([border.real, border.imag], 1))


def _filled(borders: list[Curve]) -> Picture:
    inside = np.zeros((SIDE, SIDE), np.float32)
    for border in borders:
        cv2.fillPoly(inside, [border.round().astype(np.int32)], 1)
    return inside


def _rounded(inside: Picture) -> Picture:
    """The shade of a shape that is blown up like a cushion."""
    depth = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 5)
    height = cv2.GaussianBlur(np.sqrt(depth * (2 * depth.max() - depth)), (0, 0), depth.max() / 7)
    down, across = np.gradient(height)
    normals = np.stack([-across, -down, np.ones_like(down)], -1)
    lit = normals @ LIGHT / np.linalg.norm(normals, axis=-1)
    return np.asarray(np.clip(0.85 - lit, 0, 1))


def _outside(curve: Curve, inside: Picture) -> list[Curve]:
    return stretches(curve, under(inside, curve) == 0, 4)
