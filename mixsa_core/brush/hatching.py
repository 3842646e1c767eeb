"""The reference's shading as an endless cloth, which can be laid at any tone and any angle."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..pictures.filters import blurred, flow_of, opened, ramp
from ..pictures.tensors import Size
from .hand import at_rank, quantiles
from .patches import hann

CLOTH, PATCH = 240, 24
KEYS = 1500
ROUNDS = 5
# Hatching keeps to one of these many directions at a time, as a hand does. Free, it grows worms.
DIRECTIONS = 8
LEVELS = 200
RIM = 4


@dataclass(frozen=True)
class Hatching:
    cloth: Tensor
    """Periodic, with the medium's spread and level strokes. It is stored doubled, with a rim."""
    thresholds: Tensor
    """For each tone, what to add to the cloth so that its clipped mean is that tone."""
    angle: float
    """The way that the reference's own hatching mostly runs."""
    hardness: float
    """1 for a pen, which leaves black or paper, and 0 for a pencil or a wash."""

    @classmethod
    def of(cls, ink: Tensor, black: float, device: torch.device) -> Hatching:
        tone = blurred(ink, 2.5)
        shaded = ramp(blurred(opened(tone, 13), 4), 0.05 * black, 0.2 * black)
        spread = blurred((ink - tone) ** 2, 4).sqrt()
        contrast = _contrast(tone / black, spread / black, shaded)
        hardness = ramp(contrast, 0.4, 0.6)

        marks = ink - blurred(ink, 1.3 + 1.2 * hardness)
        angles, agreement = flow_of(marks, 6)
        # The best hatching is shading that runs one way, at one tone, and is not one lone line.
        uneven = (blurred(tone**2, 6) - blurred(tone, 6) ** 2).clamp(min=0).sqrt()
        kurtosis = blurred(marks**4, 6) / (blurred(marks**2, 6) + 1e-6) ** 2
        merit = (agreement + 0.25) * (shaded + 1e-3) * spread / (spread + 2 * uneven + 0.01)
        best = _best_places(merit / kurtosis.clamp(min=2).sqrt())
        angles, straightness = angles[best], float(agreement[best].mean())

        even = marks / (blurred(marks**2, 2.5).sqrt() + 0.01)
        cloth = _weave(_turned(even, torch.stack(best[::-1], 1), angles).to(device)).cpu()
        cloth = _combed(cloth, round(28 * max(0, straightness - 0.45)), 0.4 * (1 - hardness))
        # Clipping to black and paper takes away spread, and the more the harder the medium is.
        cloth *= 0.45 * contrast / (1 - min(contrast, 0.85) ** 2)

        offsets = torch.linspace(-float(cloth.max()), 1 - float(cloth.min()), LEVELS)
        means = (offsets[:, None] + quantiles(cloth, LEVELS)).clamp(0, 1).mean(1)
        thresholds = np.interp(np.linspace(0, 1, LEVELS), means, offsets)
        rimmed = F.pad(cloth[None, None], (RIM,) * 4, mode="circular")
        return cls(
            F.interpolate(rimmed, scale_factor=2, mode="bicubic"),
            torch.from_numpy(thresholds).float(),
            float(torch.atan2((2 * angles).sin().mean(), (2 * angles).cos().mean())) / 2,
            hardness,
        )

    @property
    def nbytes(self) -> int:
        return self.cloth.nbytes

    def shade(self, tone: Tensor, angles: Tensor, page: Size, corner: Size) -> Tensor:
        """Marks with the mean `tone`, from 0 to 1, which covers `page` pixels from `corner` on."""
        y, x = (
            start + (torch.arange(count, device=tone.device) + 0.5) * length / count
            for start, length, count in zip(corner, page, tone.shape, strict=True)
        )
        step = math.pi / DIRECTIONS
        place = (angles - self.angle) / step
        lower, cloth = place.floor(), self.cloth.to(tone)
        share = ramp(place - lower, 0.35, 0.65)
        marks = at_rank(self.thresholds, tone)
        for direction, weight in ((lower, 1 - share), (lower + 1, share)):
            angle = self.angle + step * (direction % DIRECTIONS)
            cos, sin = angle.cos(), angle.sin()
            turned = torch.stack([x * cos + y[:, None] * sin, y[:, None] * cos - x * sin], -1)
            grid = turned.remainder_(CLOTH).add_(RIM).mul_(2 / (CLOTH + 2 * RIM)).sub_(1)
            marks += weight.sqrt() * F.grid_sample(cloth, grid[None], align_corners=False)[0, 0]
        return marks.clamp_(0, 1) * ramp(tone, 0, 0.02)


def _contrast(tone: Tensor, spread: Tensor, shaded: Tensor) -> float:
    """The shading's spread, as a share of what pure black and white would have at its tone."""
    most = blurred(tone * (1 - tone), 4).clamp(min=0.02).sqrt()
    typical = shaded * (tone < 0.8) >= shaded.max() / 2
    return float((spread / most)[typical].median()) if typical.any() else 0.0


def _best_places(merit: Tensor) -> tuple[Tensor, ...]:
    """Rows and columns, clear of the frame. Of close neighbours, only some are taken."""
    rim = PATCH // 2
    inside = F.pad(merit[rim:-rim, rim:-rim], (rim,) * 4).flatten()
    best = inside.topk(min(4 * KEYS, len(inside) // 8)).indices[::4]
    return torch.unravel_index(best, merit.shape)


def _turned(marks: Tensor, places: Tensor, angles: Tensor) -> Tensor:
    """The patches at `places` (x, y), each turned so that its strokes are level."""
    offsets = torch.arange(PATCH) - (PATCH - 1) / 2
    down, along = torch.cartesian_prod(offsets, offsets).T
    cos, sin = angles.cos()[:, None], angles.sin()[:, None]
    grid = places[:, None] + torch.stack([along * cos - down * sin, along * sin + down * cos], -1)
    grid = (2 * grid + 1) / torch.tensor(marks.shape[::-1]) - 1
    patches = F.grid_sample(marks[None, None], grid[None], "bicubic", "reflection", False)[0, 0]
    patches = torch.cat([patches, patches.flip(1)])
    return F.normalize(patches - patches.mean(1, keepdim=True), dim=1)


def _weave(keys: Tensor) -> Tensor:
    """From patches strewn at random, rounds of attention make neighbours continue each other."""
    half, window = PATCH // 2, hann(PATCH).sqrt().to(keys)
    seeded = torch.Generator().manual_seed(0)

    def laid(chosen: Tensor) -> Tensor:
        cloth = F.fold((keys[chosen] * window).T, (CLOTH + half,) * 2, PATCH, stride=half)[0]
        cloth[:half] += cloth[CLOTH:]
        cloth[:, :half] += cloth[:, CLOTH:]
        # Shifted, so that the next round's patches straddle this one's seams.
        return cloth[:CLOTH, :CLOTH].roll((7, 11), (0, 1))

    cloth = laid(
        torch.randint(len(keys), ((CLOTH // half) ** 2,), generator=seeded).to(keys.device)
    )
    for _ in range(ROUNDS):
        wrapped = F.pad(cloth[None], (0, half, 0, half), mode="circular")
        scores = F.unfold(wrapped, PATCH, stride=half).T @ keys.T
        # A key that suits every query would be the only one used, so each competes on its merits.
        cloth = laid((scores - 0.7 * scores.amax(0)).argmax(1))
    return cloth


def _combed(cloth: Tensor, reach: int, pressure: float) -> Tensor:
    """Lengthens the strokes and evens them out, so that in light tones they thin and not break.

    A soft medium also shows the hand's `pressure`, which comes and goes in broad streaks.
    """

    def standard(values: Tensor) -> Tensor:
        return (values - values.mean()) / (values.std() + 1e-6)

    def drawn_out(values: Tensor, reach: int) -> Tensor:
        shifts = range(-reach, reach + 1)
        return standard(sum((values.roll(s, 1) * (reach + 1 - abs(s)) for s in shifts), 0 * values))

    def spread(values: Tensor, sigma: float) -> Tensor:
        return blurred(F.pad(values[None], (12,) * 4, mode="circular")[0], sigma)[12:-12, 12:-12]

    cloth = drawn_out(cloth, reach)
    cloth = standard(cloth / (spread(cloth**2, 2).sqrt() + 0.3))
    return standard(cloth + pressure * drawn_out(spread(cloth.roll(CLOTH // 2, 0), 2.5), 24))
