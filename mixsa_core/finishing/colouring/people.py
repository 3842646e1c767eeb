"""A person's face in a few arcs, each laid on the darkest line near its place in the photo.

Lengths are shares of the span: the distance between the eyes, were they seen from the front.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ...lines.flow import log_light
from ...pictures.filters import blurred
from ...pictures.tensors import to_grey
from ..vector.paths import Path
from .faces import Face, Spot
from .features import CIRCLE, Features, darkest_disc, disc, sampled

# The span, in millimetres, of a face that has room for more than dots and a smile.
PORTRAIT = 15
# The same for a brow in profile.
BROWED = 9
IRIS = 0.095
# Only glasses lay lines across the nose and under both eyes that add up to this darkness.
GLASSES = 0.62
# A mouth that sags by more is drawn open.
GRIN = 0.1
ALONG = np.linspace(-1, 1, 21)[:, None]
Range = tuple[float, float]


class _Line(NamedTuple):
    middle: np.ndarray
    sag: float
    darkness: float


@dataclass(frozen=True)
class _Head:
    light: Tensor
    span: float
    across: np.ndarray
    """One span long, as `down` is."""

    @property
    def down(self) -> np.ndarray:
        return np.array([-self.across[1], self.across[0]])

    def arc(self, middle: np.ndarray, half: float, sag: float | np.ndarray) -> Path:
        """Its ends are `sag` above its middle."""
        return np.asarray(middle + half * ALONG * self.across - sag * ALONG**2 * self.down)

    def line(self, near: np.ndarray, half: float, drops: Range, sags: Range, width: float) -> _Line:
        """The arc that is darkest against both its sides, all along it."""
        grid = np.meshgrid(np.linspace(*drops, 25), np.linspace(*sags, 12))
        drop, sag = (each.reshape(-1, 1, 1) for each in grid)
        arcs, aside = self.arc(near + drop * self.down, half, sag), width * self.down
        above, on, below = (sampled(self.light, arcs + side * aside) for side in (-1, 0, 1))
        darkness = np.sqrt((np.minimum(above, below) - on).clip(0)).mean(1)
        best = darkness.argmax()
        return _Line(arcs[best, len(ALONG) // 2], float(sag[best, 0, 0]), float(darkness[best]))

    def half_width(self, spot: Spot) -> float:
        return math.hypot(*(spot.axes @ self.across)) / self.span**2


def draw_person(face: Face, photo: Tensor, drawn: Features) -> None:
    whole = face.whole
    assert whole is not None
    span, (x, y) = _span(face, whole), _drop(face)
    way = np.array([y + span, -x]) if face.across is None else face.across
    light = blurred(log_light(to_grey(photo)[0]), 0.012 * span)
    head = _Head(light, span, way * span / math.hypot(*way))
    drawn.skin.append(whole.middle + 0.85 * CIRCLE @ whole.axes)
    drawn.heads.append(whole.middle + 1.4 * CIRCLE @ whole.axes)
    drawn.bare.extend(disc(part.middle, 0.3 * span) for part in (*face.eyes, face.nose) if part)
    if face.mouth:
        drawn.bare.extend(disc(at, 0.3 * span) for at in head.arc(face.mouth.middle, 0.25, 0)[::5])
    if face.across is None or span < PORTRAIT * drawn.mm:
        _draw_dots_and_smile(face, head, drawn)
        return
    between = face.between_eyes
    bridge = head.line(between, 0.1, (-0.25, 0.1), (-0.04, 0), 0.05)
    rims = [head.line(eye.middle, 0.25, (0.22, 0.5), (0, 0.12), 0.035) for eye in face.eyes]
    wears_glasses = bridge.darkness + min(rim.darkness for rim in rims) > GLASSES
    for eye, rim in zip(face.eyes, rims, strict=True):
        _draw_eye(eye, head, drawn)
        if wears_glasses:
            _draw_lens(eye.middle, rim.middle, between, head, drawn)
        else:
            _draw_brow(eye.middle, head, drawn)
    if face.nose:
        nostrils = head.line(face.nose.middle, 0.17, (0, 0.3), (0, 0.04), 0.07)
        wings = 0.018 * np.cos(math.tau * ALONG) * head.down
        drawn.strokes.append(head.arc(nostrils.middle, 0.19, 0.07) + wings)
    if face.mouth:
        drawn.chins.append(_chin((between + face.mouth.middle) / 2, face.mouth.middle, head))
        _draw_mouth(face.mouth, head, drawn)


def _span(face: Face, whole: Spot) -> float:
    # Turning aside brings the eyes together, but not the mouth up to them.
    by_mouth = math.hypot(*_drop(face)) / 1.15
    if face.across is None:
        return max(0.9 * whole.radius, by_mouth)
    seen = math.hypot(*face.across)
    return max(seen, (seen + by_mouth) / 2)


def _drop(face: Face) -> np.ndarray:
    """From the eyes to the mouth, or nothing."""
    return face.mouth.middle - face.between_eyes if face.mouth and face.eyes else np.zeros(2)


def _draw_dots_and_smile(face: Face, head: _Head, drawn: Features) -> None:
    for eye in face.eyes:
        drawn.dots.append((eye.middle, IRIS * head.span))
    if face.nose and face.across is not None:
        drawn.strokes.append(head.arc(face.nose.middle + 0.08 * head.down, 0.1, 0.06))
    if len(face.eyes) == 1 and head.span > BROWED * drawn.mm:
        drawn.strokes.append(_within(face.eyes[0].middle - 0.3 * head.down, -0.05, head, drawn))
    if face.mouth and face.across is None:
        drawn.strokes.append(_within(face.mouth.middle, 0.07, head, drawn))
    elif face.mouth:
        drawn.strokes.append(head.arc(face.mouth.middle + 0.06 * head.down, 0.3, 0.12))


def _within(middle: np.ndarray, sag: float, head: _Head, drawn: Features) -> Path:
    """A short arc of a profile, moved back from the outline until it ends there."""
    shifts = sorted(np.linspace(-0.3, 0.3, 13), key=abs)
    arcs = np.array([head.arc(middle + shift * head.across, 0.2, sag) for shift in shifts])
    return np.asarray(arcs[sampled(drawn.room, arcs).clip(max=1).mean(1).argmax()])


def _draw_eye(eye: Spot, head: _Head, drawn: Features) -> None:
    radius, area = IRIS * head.span, head.span**2
    iris, *_ = darkest_disc(head.light, eye.middle, eye.axes, np.array([0.9 * radius]))
    # The lids stay where the eye is, though it looks aside.
    middle = iris + np.clip((eye.middle - iris) @ head.across / area, -0.05, 0.05) * head.across
    half = min(max(0.9 * head.half_width(eye), 0.17), 0.23)
    for drop, sag in ((-0.08, -0.11), (-0.092, -0.11), (0.1, 0.07)):
        drawn.strokes.append(head.arc(middle + drop * head.down, half, sag))
    shape = disc(iris, radius)
    over_the_lid = (-0.08 - (shape - middle) @ head.down / area).clip(0)
    drawn.add_pupil(iris + 0.1 * radius, radius, shape + over_the_lid[:, None] * head.down)


def _draw_brow(eye: np.ndarray, head: _Head, drawn: Features) -> None:
    found = head.line(eye, 0.24, (-0.48, -0.22), (-0.09, -0.03), 0.09)
    drawn.strokes.append(brow := head.arc(found.middle, 0.26, found.sag))
    drawn.bare.extend(disc(at, 0.13 * head.span) for at in brow[::4])


def _draw_lens(
    eye: np.ndarray, bottom: np.ndarray, between: np.ndarray, head: _Head, drawn: Features
) -> None:
    """With its half of the bridge."""
    inward, low = between - eye, bottom - eye
    middle, up = eye + (low - 0.22 * head.down) / 2, (low + 0.22 * head.down) / 2
    rounded = np.sign(CIRCLE) * np.abs(CIRCLE) ** 0.6
    drawn.strokes.append(lens := middle + rounded @ np.stack([0.8 * inward, -up]))
    drawn.strokes.append(np.stack([lens[2], between - 0.08 * head.down]))
    drawn.bare.append(middle + 1.35 * (lens - middle))


def _chin(middle: np.ndarray, mouth: np.ndarray, head: _Head) -> Path:
    """Of the ellipses round the face's middle, the arc across which the light changes most."""
    turn = np.linspace(0.45, math.pi - 0.45, round(2 * head.span))[:, None]
    ranges = (np.linspace(0.75, 1.05, 7), np.linspace(0.5, 0.7, 8), np.linspace(-0.3, 0.3, 7))
    half, drop, aside = (each.reshape(-1, 1, 1) for each in np.meshgrid(*ranges))
    rims = half * np.cos(turn) * head.across + np.sin(turn) * (mouth - middle + drop * head.down)
    middles = middle + aside * (1 - np.sin(turn)) * head.across
    inner, outer = (sampled(head.light, (middles + k * rims)[:, ::4]) for k in (0.97, 1.03))
    return np.asarray((middles + rims)[np.sqrt(np.abs(inner - outer)).mean(1).argmax()])


def _draw_mouth(mouth: Spot, head: _Head, drawn: Features) -> None:
    half = min(max(head.half_width(mouth), 0.32), 0.5)
    middle, sag, _ = head.line(mouth.middle, 0.9 * half, (-0.15, 0.15), (0, 0.2), 0.05)
    if sag > GRIN:
        corners = middle - sag * head.down
        lips = [(corners + lip * head.down, half, lip) for lip in (0.06, sag + 0.12)]
    else:
        lips = [(middle, half, max(sag, 0.07)), (middle + 0.14 * head.down, 0.45 * half, 0.04)]
    drawn.strokes.extend(head.arc(*lip) for lip in lips)
