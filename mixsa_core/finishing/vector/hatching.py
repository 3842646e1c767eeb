"""Tone as straight strokes of one pen."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from .paths import Path, runs_of

# Neighbouring strokes lie this many pens apart, so that together they make black.
PITCH = 0.9
# Strokes shorter than this many pens are left out, and gaps as short are drawn through.
SHORTEST = 3
PALEST = 0.05
GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Pass:
    """Some of every twelve neighbouring strokes, and how dark the paper is once they are drawn."""

    crossing: bool
    strokes: tuple[int, ...]
    tone: float


PASSES = (
    Pass(False, (0,), 0.09),
    Pass(False, (6,), 0.19),
    Pass(False, (3, 9), 0.37),
    Pass(True, (0, 6), 0.49),
    Pass(True, (3, 9), 0.60),
    Pass(False, (1, 4, 7, 10), 0.81),
    Pass(False, (2, 5, 8, 11), 1.0),
)
# Where the last pass has made black, crossing strokes would only wet the paper.
BLACKEST_CROSSING = 0.96


def hatch(tone: Tensor, pen: float) -> list[Path]:
    """Strokes at 45° that darken paper to `tone`. The pen and the paths are in its pixels."""
    return [
        stroke
        for crossing in (False, True)
        for stroke in _hatch_one_way(tone.numpy(), pen, crossing)
    ]


def _hatch_one_way(tone: np.ndarray, pen: float, crossing: bool) -> list[Path]:
    height, width = tone.shape
    tone = tone[:, ::-1] if crossing else tone
    # A stroke runs where x + y is its own sum, and is sampled once in each row.
    sums = np.arange(0, height + width, math.sqrt(2) * PITCH * pen)
    numbers, needs = np.arange(len(sums)), np.full(len(sums), np.inf)
    for before, each in zip((PALEST, *(p.tone for p in PASSES)), PASSES, strict=False):
        if each.crossing == crossing:
            # Each stroke of a pass sets in at a tone of its own, so that no band shows.
            ours = np.isin(numbers % 12, each.strokes)
            needs[ours] = before + (each.tone - before) * (
                0.15 + 0.7 * (np.arange(ours.sum()) * GOLDEN % 1)
            )
    strokes: list[Path] = []
    rows, least = np.arange(height), SHORTEST * pen / math.sqrt(2)
    for total, need in zip(sums.tolist(), needs.tolist(), strict=True):
        if need > 1:
            continue
        columns = math.floor(total - 0.5) - rows
        on_page = (columns >= 0) & (columns < width)
        along = tone[rows[on_page], columns[on_page]]
        drawn = (along > need) & (along < (BLACKEST_CROSSING if crossing else np.inf))
        runs = runs_of(drawn)
        if not len(runs):
            continue
        apart = runs[1:, 0] - runs[:-1, 1] > least / 2
        runs = np.stack([runs[np.r_[True, apart], 0], runs[np.r_[apart, True], 1]], 1)
        # The pen's round tip reaches past each end.
        y = runs[runs[:, 1] - runs[:, 0] > least] + on_page.argmax() + np.array([1, -1]) * pen / 3
        x = (total - y).clip(0, width)
        strokes.extend(np.stack([width - x if crossing else x, y], 2))
    return strokes
