"""Tufts on a long-haired animal, which with a smooth outline would be a seal."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ...pictures.filters import blurred, borders_of, depth, spread
from ...pictures.strokes import wider_than
from ..vector.paths import Path, enclosed, inked, length_of, runs_of, smoothed, values_at
from .features import CIRCLE, Features, disc, sampled
from .scene import Scene

# A coat's least fur score, and a long coat's least hair score with a tenth of that.
FURRY, SHAGGY = 0.18, 0.055
# In millimetres: a lock's length and height, the line that a tuft has to itself, and the
# narrowest limb that has any.
LOCK, HEIGHT, STRETCH, LIMB = 10, 4, 58, 28
MOST_LOCKS, FEWEST_LOCKS = 3, 2
# The share of its length in which a lock rises, and how far its tip runs ahead, in heights.
RISE, LEAN = 0.66, 1.3
# A paw or an ear has a shorter chord than this, against its length, and keeps its shape.
STRAIGHT = 0.94
# A line that faces up by more is a back or a crown, on which locks would be a dragon's spines.
SLEEK = 0.6
# How far hair hangs down, against how far it lies away from the nose.
WEIGHT = 0.8
# The least distance between two tufts in the coat, against the bare room round each.
APART = 3
# Of its hairs, in millimetres: how far aside and ahead each lies, and half its length.
HAIRS = ((-3.6, -2, 3.2), (0, 0, 5.5), (3.6, 2, 4))


@dataclass(frozen=True)
class Pelt:
    """A millimetre is `mm` pixels."""

    free: Tensor
    """Where a line may be tufted: no other line is near."""
    bulk: Tensor
    """It falls on the side of a line to which the hair stands out."""
    bare: list[np.ndarray]
    """Places in the coat that are far from any line."""
    noses: list[np.ndarray]
    mm: float

    @classmethod
    def of(
        cls, scene: Scene, inside: Tensor, lines: Tensor, drawn: Features, room: float
    ) -> Pelt | None:
        """A tuft in the coat needs `room` pixels round it. Birds and short coats have none."""
        if not (noses := drawn.noses):
            return None
        mm, size = drawn.mm, (inside.shape[0], inside.shape[1])
        coat = blurred(spread(scene.surfaces.fur, drawn.room > 15), 15) > FURRY
        if not (scene.surfaces.hair + scene.surfaces.fur / 10)[coat & inside].mean() > SHAGGY:
            return None
        coat &= depth(~enclosed(drawn.bare, size)) > 5 * mm
        faces = [f.whole.middle + CIRCLE @ f.whole.axes for f in scene.faces if f.whole]
        face, outline = enclosed(faces, size), depth(~borders_of(inside)) < 6
        jaws = inked(drawn.chins, 9, size) & (drawn.room > 4 * mm)
        others = lines & ~jaws & ~outline
        others[[0, -1]] = others[:, [0, -1]] = True
        trunk = (depth(~wider_than(inside, LIMB * mm)) < 6) & (depth(~face) > 3 * mm)
        free = (outline & trunk | jaws) & coat & (depth(~others) > 2.5 * mm)
        bare = depth(coat & inside & ~(lines | others | face | inked(drawn.strokes, 3, size)))
        from_nose = depth(~enclosed([disc(nose, 2) for nose in noses], size))
        bulk = blurred(inside.float(), 4) - 1e-3 * from_nose
        return cls(free, bulk, _barest(bare, room), noses, mm)

    def tufted(self, paths: list[Path]) -> list[Path]:
        """The same lines, which still meet, and a few tufts in the coat between them."""
        ends = [disc(path[end], self.mm) for path in paths for end in (0, -1)]
        free = self.free & ~enclosed(ends, (self.free.shape[0], self.free.shape[1]))
        hairs = [hair for place in self.bare for hair in self._hairs(place)]
        return [self._tufted(path, free) for path in paths] + hairs

    def _tufted(self, path: Path, free: Tensor) -> Path:
        along = np.r_[0, np.hypot(*np.diff(path, axis=0).T).cumsum()] / self.mm
        path = path.copy()
        for first, last in along[runs_of(values_at(free.numpy(), path)) - (0, 1)]:
            tufts = 1 + int((last - first) / STRETCH)
            if (locks := min(MOST_LOCKS, int((last - first) / tufts / LOCK))) < FEWEST_LOCKS:
                continue
            for middle in np.linspace(first, last, 2 * tufts + 1)[1::2]:
                start, stop = along.searchsorted(middle + np.array([-0.5, 0.5]) * locks * LOCK)
                way = 1 if (path[stop - 1] - path[start]) @ self._lie(path[start]) > 0 else -1
                path[start:stop] = self._tuft(path[start:stop][::way], locks)[::way]
        return path

    def _tuft(self, line: Path, locks: int) -> Path:
        """Of a line that runs as the hair lies. Its ends stay."""
        ahead = np.gradient(smoothed([line], 200)[0], axis=0)
        ahead /= np.hypot(*ahead.T).clip(1e-6)[:, None]
        aside = ahead[:, ::-1] * (1, -1)
        one, other = (sampled(self.bulk, line + side * self.mm * aside).mean() for side in (1, -1))
        outward = np.sign(other - one) * aside
        is_straight = math.dist(line[0], line[-1]) > STRAIGHT * length_of(line)
        if not is_straight or outward[:, 1].mean() < -SLEEK:
            return line
        number, phase = np.divmod(np.linspace(0, locks, len(line))[:, None], 1)
        rise = np.interp(phase, (0, RISE, 1), (0, 1, 0))
        height = HEIGHT * self.mm * np.where(number == 1, 1, 0.85)
        lock = outward * np.sin(rise * np.pi / 2) + LEAN * ahead * rise**2
        return np.asarray(line + height * lock)

    def _hairs(self, place: np.ndarray) -> Iterator[Path]:
        along = np.linspace(-1, 1, 15)[:, None]
        x, y = lie = self._lie(place) * self.mm
        for aside, ahead, half in HAIRS:
            bow = aside + math.copysign(half / 4, x) * (1 - along**2)
            yield place + bow * (y, -x) + (ahead + half * along) * lie

    def _lie(self, place: np.ndarray) -> np.ndarray:
        """The way of the hair there, one long."""
        away = place - min(self.noses, key=lambda nose: math.dist(nose, place))
        lie = away / max(math.hypot(*away), 1) + (0, WEIGHT)
        return np.asarray(lie / math.hypot(*lie))


def _barest(bare: Tensor, room: float) -> list[np.ndarray]:
    from skimage.feature import peak_local_max

    apart = round(APART * room)
    peaks = peak_local_max(
        bare.numpy(),
        footprint=np.ones((9, 9)),
        min_distance=apart,
        threshold_abs=room,
        exclude_border=False,
        p_norm=2,
    )
    return list(peaks[:, ::-1] + 0.5)
