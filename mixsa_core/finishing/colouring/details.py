"""Choosing the strokes that make a page recognisable: features and folds, and no texture."""

from __future__ import annotations

import numpy as np
from torch import Tensor

from ...pictures.filters import blurred, depth, peak_within, ramp, thinned
from ..vector.centerline import trace_centerlines
from ..vector.paths import Path, joined, means_under, parted, runs_of, stamp, values_at
from .calming import wobble_of
from .evidence import Evidence

# The share of the pixels that lines take, within this many, in an eye and in fur or grass.
CROWD_SIGMA, SPARSE, CROWDED = 22, 0.045, 0.095
# A stroke that is this many pixels long gains no more by its length.
LONG = 80
FAINTEST = 0.15
# The worth that will do for a subject's first stroke.
ON_BARE_PAPER = 0.6
# From a loose end: the pixels that give its heading, that clear its own ink, and the ways to look.
HEADING, CLEAR, TURNS = 8, 4, (0, -0.3, 0.3, -0.6, 0.6)


def candidates(
    strokes: list[Path], middle: Tensor, seen: Evidence, wanted: Tensor, inside: Tensor
) -> tuple[list[Path], np.ndarray]:
    """The sketch's strokes and the parts' open contours, and the worth of each, about 0 to 1."""
    contours = seen.contours
    crest = (contours > FAINTEST) & (blurred(contours, 1.5) > blurred(contours, 5) + 0.025)
    crests = trace_centerlines(thinned(crest), depth(crest))
    # A faint contour where the photo shows nothing is the seam of two of the network's windows.
    backed = contours * (wanted & inside) * (0.6 + 0.9 * seen.clear)
    worths = (_worth_of(strokes, middle, seen, wanted), means_under(backed, *joined(crests)))
    lengths = np.array([min(len(each) / LONG, 1) for each in strokes + crests])
    return strokes + crests, np.concatenate(worths) * lengths


def _worth_of(strokes: list[Path], middle: Tensor, seen: Evidence, wanted: Tensor) -> np.ndarray:
    """For strokes with a point in each pixel. Clear, calm ones round a part are the best."""
    points, ends = joined(strokes)
    # Lines may crowd where one thing gives way to another, as on a radiator.
    solitude = ramp(blurred(middle.float(), CROWD_SIGMA), CROWDED, SPARSE)
    floors = (
        (seen.clear, 0.2),
        (solitude.maximum(0.7 * seen.parting), 0.35),
        (wanted, 0.12),
        (seen.parting, 0.45),
        (2 * peak_within(seen.contours, 2), 0.3),
    )
    merits = [floor + (1 - floor) * means_under(each, points, ends) for each, floor in floors]
    calm = 1 - 0.85 * np.array([each.mean() for each in parted(wobble_of(strokes), ends)])
    return np.asarray(np.prod([calm, *merits], 0))


def chosen(strokes: list[Path], worth: np.ndarray, drawn: float, allowance: float) -> list[Path]:
    """The best first. The more length is drawn already, the more the next must be worth."""
    order = np.argsort(-worth)
    spent = (drawn + np.cumsum([len(strokes[i]) for i in order])) / allowance
    return [strokes[i] for i in order[worth[order] > ON_BARE_PAPER + spent]]


def spaced(strokes: list[Path], barred: Tensor, spacing: float, shortest: float) -> list[Path]:
    """In their order, the stretches of each that are not barred, nor beside an earlier one."""
    taken, kept, overlap = barred.byte().numpy(), [], round(spacing)
    for stroke in strokes:
        for start, stop in runs_of(values_at(taken, stroke) == 0).tolist():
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
