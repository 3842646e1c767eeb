"""Polylines as SVG path data, in smooth curves through their points."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .paths import Path, joined

# A path that turns by more than this at a point keeps its corner there. The cosine of 60°.
CORNER = 0.5


def path_data(paths: Sequence[Path]) -> list[str]:
    if not paths:
        return []
    points, ends = joined(paths)
    steps = np.diff(points, axis=0)
    lengths = np.maximum(np.hypot(*steps.T), 1e-9)[:, None]
    before, after = steps[:-1], steps[1:]
    smooth = (before * after).sum(1) > CORNER * (lengths[:-1] * lengths[1:])[:, 0]
    inner = np.ones(len(points), bool)
    inner[ends - 1] = inner[ends[:-1]] = False
    # The longer step has the more say, so that a straight stretch does not bow.
    heading = before * lengths[:-1] + after * lengths[1:]
    heading /= np.maximum(np.hypot(*heading.T), 1e-18)[:, None]
    leaving, arriving, through = steps.copy(), steps.copy(), smooth & inner[1:-1]
    leaving[1:][through] = (heading * lengths[1:])[through]
    arriving[:-1][through] = (heading * lengths[:-1])[through]
    handles = np.stack([points[:-1] + leaving / 3, points[1:] - arriving / 3], 1)
    # No curve bulges past the drawing, and off its sheet.
    curves = np.hstack([handles.clip(points.min(0), points.max(0)).reshape(-1, 4), points[1:]])
    numbers, starts = curves.ravel().tolist(), [0, *ends.tolist()]

    def text(path: Path, start: int) -> str:
        if len(path) == 2:
            return "M{:.2f} {:.2f}L{:.2f} {:.2f}".format(*path.ravel().tolist())
        count = 6 * (len(path) - 1)
        form = "M%.2f %.2fC" + " ".join(["%.2f"] * count)
        return form % (*path[0].tolist(), *numbers[6 * start : 6 * start + count])

    return [text(path, start) for path, start in zip(paths, starts, strict=False)]
