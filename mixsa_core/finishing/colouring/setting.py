"""The few lines that say where a subject is: a skyline, a shore, the trunk that it climbs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...lines.parts import Parts
from ...pictures.filters import blurred, depth, lab_of, opencv, peak_within, ramp, spread, steepness
from ...pictures.tensors import resize, resize_masks, scaled, size_of
from ..vector.paths import Path, length_of, runs_of, smoothed, values_at

# Pixels in a cell of the grid that the masks are read on. The other lengths are in cells.
CELL = 4
# A mask shrinks from the subject and the frame by this much, where its border would have gone on.
SHY = 3.5
SHORTEST = 7
# How far to each side of a line its two meanings are read.
ASIDE = 7
# A line that keeps as near to the subject as the first is its halo or its shadow.
HUGGING = (5, 11)
# One that does not meet the subject must cross this share of the page.
SPANNING = 0.7
WORTHLESS = 0.35


@dataclass(frozen=True)
class Divide:
    """Each end is on the subject or the frame. It has a point in each pixel."""

    path: Path
    worth: float
    """From 0 to about 1."""


def divides_in(behind: Parts, photo: Tensor, meanings: Tensor, subject: Tensor) -> list[Divide]:
    """The borders of the setting's masks, the best first. Many run together."""
    grid = scaled(size_of(photo), 1 / CELL)
    away = depth(resize_masks(subject[None], grid)[0] <= 0.5)
    known = (away > SHY) & (depth(F.pad(torch.ones(grid), (1,) * 4))[1:-1, 1:-1] > SHY + 1)
    if not known.any():
        return []
    nearest = spread(torch.arange(known.numel()).view(grid), known)
    lightness, *tints = (blurred(each, 1) for each in lab_of(resize(photo, grid)[0]))
    contrast = peak_within(steepness(torch.stack([lightness, *(2 * each for each in tints)])), 1)
    judge, found = _Judge(meanings, contrast.numpy(), away.numpy()), []
    for logits in resize_masks(behind.logits, grid).flatten(1)[:, nearest]:
        slope = steepness(logits[None]).numpy()
        for run in _runs_round(logits, away):
            if (worth := judge.worth_of(run, slope)) > WORTHLESS:
                found.append(Divide(_in_pixels(run), worth))
    return sorted(found, key=lambda divide: -divide.worth)


@dataclass(frozen=True)
class _Judge:
    meanings: Tensor
    contrast: np.ndarray
    away: np.ndarray

    def worth_of(self, run: Path, slope: np.ndarray) -> float:
        """It is best if SAM is sure of it, the photo shows it, and it parts two kinds of thing."""
        away = values_at(self.away, run)
        ends_on_subject = (away[[0, -1]] < 1).sum()
        if not ends_on_subject and (np.ptp(run, axis=0) / self.away.shape[::-1]).max() < SPANNING:
            return 0
        seen = away > SHY
        sure = values_at(slope, run[seen]).clip(max=3).mean()
        shown = values_at(self.contrast, run[seen]).clip(max=0.08).mean()
        sweep, width = math.dist(run[0], run[-1]) / length_of(run), abs(run[-1, 0] - run[0, 0])
        merits = (
            ramp(sure, 0.2, 1.3),
            0.3 + 0.7 * ramp(shown, 0.01, 0.045),
            ramp(away.mean(), *HUGGING) if ends_on_subject == 2 else 1,
            # Without their insides, only a sweeping line and a pole or a ski can be made out.
            max(ramp(sweep, 0.5, 0.85), _slenderness(run) * (ends_on_subject == 2)),
            # What rises behind a head would grow out of it.
            1 - 0.48 * ramp(run[:, 1].min() / len(self.away), 0.25, 0.1),
            # A level line is read as the ground, whatever it is.
            1 + 0.5 * ramp(width / length_of(run), 0.85, 0.97) * ramp(width, 20, 50),
        )
        if (worth := math.prod(merits)) <= WORTHLESS:
            return 0
        return float(worth * (0.25 + 0.75 * ramp(self._unlikeness(run), 0.05, 0.3)))

    def _unlikeness(self, run: Path) -> float:
        run = smoothed([run[::3]], 7)[0]
        ahead = np.gradient(run, axis=0)
        aside = ASIDE * ahead[:, ::-1] * (1, -1) / np.hypot(*ahead.T).clip(1e-6)[:, None]
        sides, zoom = [], self.meanings.shape[0] / self.away.shape[0]
        for beside in (run + aside, run - aside):
            clear = beside[values_at(self.away, beside) > SHY]
            sides.append(torch.from_numpy(values_at(self.meanings.numpy(), zoom * clear).sum(0)))
        return 1 - float(F.cosine_similarity(sides[0], sides[1], dim=0))


def _slenderness(loop: Path) -> float:
    """From 0 to 1, by its length against its mean width."""
    area, length = opencv().contourArea(loop.astype(np.float32)), np.hypot(*np.ptp(loop, axis=0))
    return ramp(float(length**2 / (area + 1)), 4, 6.5)


def _runs_round(logits: Tensor, away: Tensor) -> Iterator[Path]:
    """A mask's border, cut where it goes behind the subject."""
    from skimage.measure import find_contours

    for rows_first in find_contours(blurred(logits.clamp(-4, 4), 1).numpy(), 0):
        border = rows_first[:, ::-1] + 0.5
        distances = values_at(away.numpy(), border)
        if (border[0] == border[-1]).all():
            if distances.min() > 0:
                continue  # A ring of its own is a riddle.
            order = np.roll(np.arange(len(border)), -distances.argmin())[[*range(len(border)), 0]]
            border, distances = border[order], distances[order]
        for start, stop in runs_of(distances > 0).tolist():
            if (distances[start:stop] > SHY).sum() >= SHORTEST:
                yield border[max(0, start - 1) : stop + 1]


def _in_pixels(run: Path) -> Path:
    """It goes on a little at both ends, to meet a line that is not quite where the mask ends."""
    run = smoothed([run], 6)[0]
    onward = [run[end] + (run[end] - run[inner]) * 0.6 for end, inner in ((0, 5), (-1, -6))]
    points = CELL * np.concatenate([onward[:1], run, onward[1:]])
    along = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    return np.stack([np.interp(np.arange(along[-1]), along, each) for each in points.T], 1)
