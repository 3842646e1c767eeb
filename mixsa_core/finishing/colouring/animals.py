"""An animal's eyes and nose, as smooth shapes that follow the photo's."""

from __future__ import annotations

import itertools
import math

import numpy as np
from torch import Tensor

from ...lines.flow import log_light
from ...pictures.tensors import to_grey
from ..vector.paths import Path
from .faces import Face, Spot
from .features import CIRCLE, Features, darkest_disc, disc, sampled

# Radii in millimetres: of an eye with room for an iris, and the largest that are left black.
IRIS, BLACK_EYE, BLACK_NOSE = 3.5, 7, 16
# The least radius of an eye in profile, which is all of the face that there is.
LONE_EYE = 1.5
# In log brightness: a nose that can be made out, a black one, and a pale iris against its pupil.
VISIBLE, DARK, PALE = 0.15, 0.3, 0.6
# The least disc that is tried is only a nostril, unless it is darker than this.
NOSTRIL = 0.35
# The fur score round the nose. Dogs and foxes have less.
CAT = 0.62
# Between eyes that are closer, whiskers would be a blot.
WHISKERED_MM = 14
# Cheeks are this much wider than what passes for the face.
CHEEKS = 1.05


def draw_animal(face: Face, photo: Tensor, drawn: Features) -> None:
    light = log_light(to_grey(photo)[0])
    _draw_eyes([_dark_shape(eye, light) for eye in face.eyes], light, drawn)
    if face.nose:  # In the green channel a pink one is dark too.
        _draw_nose(face, face.nose, log_light(photo[0, ..., 1]), drawn)
    if face.whole and face.nose:
        drawn.chins.append(_jaw(face, face.whole))
        if face.across is not None and not face.mouth:
            drawn.skin.append(face.whole.middle + 0.75 * CIRCLE @ face.whole.axes)


def _jaw(face: Face, whole: Spot) -> Path:
    """The face's rim below the eyes. Fur hides where a head ends, and a child needs to see it."""
    x, y = (1, 0) if face.across is None else face.across
    grown = max(CHEEKS, math.hypot(x, y) / whole.radius)
    turns = np.linspace(0, math.tau, math.ceil(math.tau * grown * whole.radius))
    rim = whole.middle + grown * np.stack([np.cos(turns), np.sin(turns)], 1) @ whole.axes
    drop = (rim - face.between_eyes) @ (-y, x)
    from_the_top = np.roll(np.arange(len(rim)), -drop.argmin())
    return np.asarray(rim[from_the_top[drop[from_the_top] > 0]])


def _draw_eyes(shapes: list[Path], light: Tensor, drawn: Features) -> None:
    """Both in one manner, and nearly of one size, whatever shadow lies on one."""
    middles = np.array(shapes)[:, :-1].mean(1, keepdims=True)
    rims = shapes - middles
    radii = np.linalg.norm(rims, axis=2).mean(1)
    pupils, irises = (sampled(light, middles + share * rims) for share in (0.2, 0.65))
    is_pale = (np.median(irises, 1) - np.quantile(pupils, 0.2, 1)).mean() > PALE
    usual = float(radii.mean())
    least = LONE_EYE * drawn.mm * (len(shapes) == 1)
    rims *= np.sqrt(usual / radii)[:, None, None]
    for (middle,), rim in zip(middles, rims, strict=True):
        reaches = np.hypot(*rim.T)
        if usual > (IRIS if is_pale else BLACK_EYE) * drawn.mm:
            drawn.outlined.append(middle + rim)
            drawn.add_pupil(middle, min(0.7 * reaches.mean(), 0.92 * reaches.min()))
        else:
            drawn.dots.append((middle, max(math.sqrt(reaches.mean() * reaches.min()), least)))
        drawn.bare.append(middle + 1.6 * rim)


def _draw_nose(face: Face, nose: Spot, light: Tensor, drawn: Features) -> None:
    sizes = nose.radius * np.linspace(0.5, 1.2, 8)
    if face.across is not None:
        sizes = sizes.clip(max=0.3 * math.hypot(*face.across))
    middle, radius, darkness = darkest_disc(light, nose.middle, nose.axes, sizes)
    is_hidden = darkness < VISIBLE or (radius == sizes[0] and darkness < NOSTRIL)
    if is_hidden and face.across is not None:  # Black on black, and the face needs one.
        x, y = face.across / math.hypot(*face.across)
        middle, radius, darkness = nose.middle, float(sizes[2]), DARK
        shape = middle + radius * CIRCLE * (1.15, 0.85) @ np.array([[x, y], [-y, x]])
    elif darkness < VISIBLE:
        return
    else:
        shape = _dark_shape(Spot(middle, radius * np.eye(2)), light)
    is_black = darkness >= DARK and radius < BLACK_NOSE * drawn.mm
    (drawn.black if is_black else drawn.outlined).append(shape)
    drawn.bare.append(disc(middle, 1.4 * radius))
    drawn.noses.append(middle)
    if face.across is not None and not face.mouth:
        _draw_muzzle(shape, face.across, middle - face.between_eyes, drawn)


def _draw_muzzle(nose: Path, across: np.ndarray, down: np.ndarray, drawn: Features) -> None:
    """Two curls under a short nose that is seen from the front. Fur hides the real lips."""
    span = math.hypot(*across)
    if abs(across @ down) > 0.3 * span**2 or not 0.4 * span < math.hypot(*down) < 1.15 * span:
        return
    down = down * span / math.hypot(*down)
    top, turn = nose[(nose @ down).argmax()], np.linspace(0, 0.8 * math.pi, 16)[:, None]
    for side in (across, -across):
        curl = top + 0.14 * side * (1 - np.cos(turn)) + down * (0.05 + 0.11 * np.sin(turn))
        if sampled(drawn.room, curl).min() > 0:
            drawn.strokes.append(np.concatenate([[top], curl]))
    drawn.bare.append(disc(top + 0.1 * down, 0.25 * span))


def draw_whiskers(face: Face, fur: Tensor, drawn: Features) -> None:
    """For a cat of any size that looks at us."""
    if face.nose is None or (across := face.across) is None:
        return
    nose, span = face.nose.middle, math.hypot(*across)
    if span < WHISKERED_MM * drawn.mm or np.median(sampled(fur, disc(nose, 0.6 * span))) < CAT:
        return
    out, down = np.linspace(0, 1, 16)[:, None], across[::-1] * (-1, 1)
    for side, fan in itertools.product((across, -across), (-1, 0, 1)):
        drop = 0.1 + 0.07 * fan + (0.2 * fan - 0.1) * out + 0.14 * out**2
        drawn.strokes.append(nose + side * (0.42 + (0.75 - 0.06 * fan) * out) + down * drop)


def _dark_shape(spot: Spot, light: Tensor) -> Path:
    """Along the steepest brightening near the spot's rim, with the wobbles taken out."""
    reaches, rim = np.linspace(0.5, 1.5, 12), CIRCLE[:-1] @ spot.axes
    rays = sampled(light, spot.middle + reaches[:, None, None] * rim)
    likely = np.exp(-(((reaches[:, None] - 0.95) / 0.35) ** 2))
    rises = np.gradient(rays, axis=0).clip(1e-4) ** 2 * likely
    waves = np.fft.rfft(reaches @ rises / rises.sum(0))[:4]
    shape = spot.middle + rim * np.fft.irfft(waves, len(rim))[:, None]
    return np.concatenate([shape, shape[:1]])
