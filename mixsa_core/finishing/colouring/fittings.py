"""Finding a thing's wheels, windows, lamps and keys. Traced as regions, they would melt."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ...pictures.filters import blurred, lab_of, opencv, outlines_of, peak_within
from ..vector.paths import Path, stamp, values_at
from .ovals import Fitting

# The step between two levels of a colour that are traced, and the longest outline, in pixels.
LEVEL, LONGEST = 0.05, 1400
# A fitting's least contrast, and a clear one's.
FAINT, CLEAR = 0.008, 0.022
# The roughness of a shape that is no accident, if it is small and if it is large.
TRUE, FAIR = 0.37, 0.75
# Against the narrowest: the least width of one that stands alone, and of a large one.
SMALL, LARGE = 1.55, 2.6
# Correlations: a lookalike's least, and the most of a fitting with itself when half moved off.
LOOKALIKE, SLIDING = 0.7, 0.55
# By how much a row's correlations exceed the least, in sum. Letters are a little alike too.
UNIFORM = 0.8
# In half lengths of a fitting: the widest step in its row, and how far that is looked for.
STEP, REACH = 5, 16
# In pixels: the largest half length in a row, and the farthest look.
LARGEST_IN_A_ROW, FARTHEST = 50, 250
# More fittings than the most are a cloth's pattern.
FEWEST_IN_ROWS, MOST = 4, 80
# A tyre's most lightness and colour, and a hub's share of its wheel.
TYRE, GREY, HUB = 0.3, 0.12, 0.5


def fittings_in(
    photo: Tensor, parts: list[Path], thing: Tensor, narrowest: float, has_wheels: bool
) -> list[Fitting]:
    """From the outlines of parts and of colours. No two cross, but one may lie in another."""
    channels = [blurred(channel, 1.3) for channel in lab_of(photo[0])]
    colours, on_it = torch.stack(channels, -1).numpy(), thing.numpy()

    def along(outlines: Iterable[Path], is_part: bool) -> list[Fitting]:
        fitted = (
            Fitting.along(outline, narrowest)
            for outline in outlines
            if 3 * narrowest < len(outline) < LONGEST and values_at(on_it, outline).mean() > 0.7
        )
        seen = (replace(f, is_part=is_part, contrast=f.contrast_in(colours)) for f in fitted if f)
        return [each for each in seen if each.contrast > FAINT]

    kinds = (along(parts, True), along(_level_lines(channels, thing), False))
    models = [model for kind in kinds for model in _apart(kind, on_it)[:MOST]]
    rows = _apart([each for model in models for each in _row_of(model, colours, on_it)], on_it)
    alone = [each for kind in kinds for each in kind if _stands_alone(each, narrowest)]
    found = _apart(rows + alone, on_it)
    if len(found) > MOST or any(each.row > MOST for each in found):
        found = [each for each in found if each.is_part and each.row == 1]
    if not has_wheels:
        return found
    wheels = [f for f in found if f.width > LARGE * narrowest and _is_wheel(f, colours, on_it)]
    # Shade hides most hubs, and without one a wheel is a ball.
    bare = [
        w for w in wheels if sum(math.dist(f.middle, w.middle) < w.width / 2 for f in found) < 2
    ]
    return found + [replace(w, rim=HUB * w.rim, width=HUB * w.width) for w in bare]


def _level_lines(channels: list[Tensor], thing: Tensor) -> Iterator[Path]:
    for channel in channels:
        low, high = np.quantile(channel[thing], (0.01, 0.99)).tolist()
        for level in np.arange(low + LEVEL / 2, high, LEVEL):
            yield from outlines_of(channel > level)


def _apart(found: list[Fitting], page: np.ndarray) -> list[Fitting]:
    """Of those whose rims cross or crowd, the best."""
    taken, kept = np.zeros(page.shape, np.uint8), []

    def merit(each: Fitting) -> float:
        clarity = math.sqrt(min(each.contrast / CLEAR, 2)) * (1 + 0.5 * each.is_part)
        return float(clarity * (1.3 - each.roughness) * each.width**0.3 * each.row)

    for each in sorted(found, key=merit, reverse=True):
        rims = [each.outline(), each.outline(-min(4, each.width / 4))]
        if values_at(taken, np.concatenate(rims)).mean() < 0.04:
            stamp(taken, rims, 2 * round(min(3 + each.width / 10, 8)) + 1)
            kept.append(each)
    return kept


def _stands_alone(each: Fitting, narrowest: float) -> bool:
    is_clear = each.contrast > CLEAR
    if each.is_part or (is_clear and each.roughness < TRUE):
        return each.width > SMALL * narrowest
    return is_clear and each.roughness < FAIR and each.width > LARGE * narrowest


def _row_of(model: Fitting, colours: np.ndarray, thing: np.ndarray) -> list[Fitting]:
    """It and its lookalikes, all in its shape, if they are several and near each other."""
    from scipy.cluster.hierarchy import fclusterdata

    half_length = np.abs(model.rim).max()
    if model.contrast < CLEAR / 2 or half_length > LARGEST_IN_A_ROW:
        return []
    places, likeness = _lookalikes(model, colours[..., 0])
    contrasts = np.array([replace(model, middle=place).contrast_in(colours) for place in places])
    is_one = values_at(thing, places) & (contrasts > 0.4 * model.contrast)
    places, likeness = places[is_one], likeness[is_one]
    if len(places) < FEWEST_IN_ROWS:
        return []
    chain = fclusterdata(places, STEP * half_length, "distance")
    own = chain == chain[np.hypot(*(places - model.middle).T).argmin()]
    if own.sum() < FEWEST_IN_ROWS or (likeness[own] - LOOKALIKE).sum() < UNIFORM:
        return []
    return [replace(model, middle=place, row=int(own.sum())) for place in places[own]]


def _lookalikes(model: Fitting, light: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each of the nearest, and its correlation with the model."""
    cv2, extent = opencv(), np.abs(model.rim).max(0)
    half, reach = (1.2 * extent + 3).astype(int), min(round(REACH * extent.max()), FARTHEST)
    around, own = (
        cv2.getRectSubPix(light, (2 * (half + more) + 1).tolist(), (model.middle - 0.5).tolist())
        for more in (reach, 0)
    )
    likeness = torch.from_numpy(cv2.matchTemplate(around, own, cv2.TM_CCOEFF_NORMED))
    peaks = (likeness == peak_within(likeness, round(0.6 * model.width))) & (likeness > LOOKALIKE)
    # A piece of a stripe is like itself wherever it slides along that.
    peaks &= bool(values_at(likeness.numpy(), reach + 0.5 + model.rim).max() < SLIDING)
    shifts = peaks.nonzero().flip(1).numpy() - reach
    nearest = np.hypot(*shifts.T).argsort()[: MOST + 1]
    return model.middle + shifts[nearest], likeness[peaks].numpy()[nearest]


def _is_wheel(each: Fitting, colours: np.ndarray, thing: np.ndarray) -> bool:
    """An upright oval with a tyre, inside its rim or round it, and the ground just below."""
    width, height = np.ptp(each.rim, axis=0)
    rings = (np.median(values_at(colours, each.outline(wider)), 0) for wider in (-3, 3))
    has_tyre = any(light < TYRE and math.hypot(a, b) < GREY for light, a, b in rings)
    below = values_at(thing, each.middle + np.outer([0.6, 0.7, 0.8], (0, height)))
    return bool(each.is_oval and height > 0.9 * width and has_tyre and not below.all())
