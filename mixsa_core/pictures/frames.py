"""Finding the picture inside a letterbox, a mount or a scanner's border."""

from __future__ import annotations

from torch import Tensor

WIDEST = 0.22
FLAT = 0.03
STEP = 0.06


def inside_frame(grey: Tensor) -> tuple[slice, slice]:
    return _between_bars(grey), _between_bars(grey.T)


def _between_bars(grey: Tensor) -> slice:
    """One bar alone is more likely a clear sky or a table's edge."""
    top, bottom = _bar(grey), _bar(grey.flip(0))
    alike = top and bottom and (grey[0].mean() - grey[-1].mean()).abs() < FLAT
    return slice(top, len(grey) - bottom) if alike else slice(0, len(grey))


def _bar(grey: Tensor) -> int:
    """The number of flat rows at the top, if they end all at once, and two for their blur."""
    differs = (grey[: int(WIDEST * len(grey))] - grey[0].median()).abs()
    flat = int((differs.amax(1) < FLAT).cumprod(0).sum())
    ends = 0 < flat < len(differs) - 2 and (differs[flat + 2] > STEP).float().mean() > 0.6
    return flat + 2 if ends else 0
