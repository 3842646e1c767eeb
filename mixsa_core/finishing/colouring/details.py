"""Choosing the strokes that make a page recognisable: features and folds, and no texture."""

from __future__ import annotations

import numpy as np
from torch import Tensor

from ...pictures.filters import blurred, ramp
from ..vector.paths import Path, joined, means_under, parted, stamp, values_at
from .calming import wobble_of

# The share of the pixels that lines take, within this many, in an eye and in fur or grass.
CROWD_SIGMA, SPARSE, CROWDED = 22, 0.045, 0.095
# A stroke that is this many pixels long gains no more by its length.
LONG = 70
# The worth that will do for a subject's first stroke.
ON_BARE_PAPER = 0.4
# From a loose end: the pixels that give its heading, that clear its own ink, and the ways to look.
HEADING, CLEAR, TURNS = 8, 4, (0, -0.3, 0.3, -0.6, 0.6)


def worth_of(
    strokes: list[Path], middle: Tensor, contrast: Tensor, wanted: Tensor, parting: Tensor
) -> np.ndarray:
    """From 0 to 1, for strokes with a point in each pixel. Long, clear, calm ones are the best."""
    points, ends = joined(strokes)
    # Lines may crowd where one thing gives way to another, as on a radiator.
    solitude = ramp(blurred(middle.float(), CROWD_SIGMA), CROWDED, SPARSE).maximum(0.7 * parting)
    floors = ((contrast, 0.2), (solitude, 0.35), (wanted, 0.12), (parting, 0.45))
    merits = [floor + (1 - floor) * means_under(each, points, ends) for each, floor in floors]
    calm = 1 - 0.6 * np.array([each.mean() for each in parted(wobble_of(strokes), ends)])
    length = np.minimum(np.diff(ends, prepend=0) / LONG, 1)
    return np.asarray(np.prod([length, calm, *merits], 0))


def chosen(strokes: list[Path], worth: np.ndarray, drawn: float, allowance: float) -> list[Path]:
    """The best first. The more length is drawn already, the more the next must be worth."""
    order = np.argsort(-worth)
    spent = (drawn + np.cumsum([len(strokes[i]) for i in order])) / allowance
    return [strokes[i] for i in order[worth[order] > ON_BARE_PAPER + spent]]


def spaced(strokes: list[Path], barred: Tensor, spacing: float, shortest: float) -> list[Path]:
    """In their order, the stretches of each that are not barred, nor beside an earlier one."""
    taken, kept, overlap = barred.byte().numpy(), [], round(spacing)
    for stroke in strokes:
        runs = np.flatnonzero(np.diff(values_at(taken, stroke) == 0, prepend=False, append=False))
        for start, stop in runs.reshape(-1, 2).tolist():
            if stop - start >= shortest:  # It may go on to meet the line that it ends at.
                kept.append(stroke[max(0, start - overlap) : stop + overlap])
                stamp(taken, kept[-1:], 2 * overlap + 1)
    return kept


def bridges(strokes: list[Path], lines: Tensor, reach: float) -> list[Path]:
    """A straight link from each loose end to the nearest of the lines that lies ahead of it."""
    ends = [
        s[[i, j]] for s in strokes if len(s) > HEADING for i, j in ((0, HEADING), (-1, -HEADING))
    ]
    steps = np.arange(CLEAR, reach + CLEAR + 1)
    if not ends or reach == 0:
        return []
    tips, behind = np.array(ends).transpose(1, 0, 2)
    angles = np.arctan2(*(tips - behind).T[::-1])[:, None, None] + np.array(TURNS)
    ways = np.stack([np.cos(angles), np.sin(angles)], -1) * steps[:, None, None]
    ahead = (tips[:, None, None] + ways).reshape(len(tips), -1, 2)
    hits = values_at(lines.numpy(), ahead)
    return list(np.stack([tips, ahead[np.arange(len(tips)), hits.argmax(1)]], 1)[hits.any(1)])
