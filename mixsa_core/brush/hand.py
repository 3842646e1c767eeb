"""What a drawing tells of the hand that made it."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import MixSAError
from ..pictures.filters import blurred, depth, dilated, opened, pieces, ramp, thinned

QUANTILES = 33
SAMPLES = 100_000
PAPER_GRAIN = 0.04
SHORTEST_STROKE = 8
WIDEST_STROKE = 14.0


@dataclass(frozen=True)
class Hand:
    """The tensors are quantiles, to be read with `at_rank`."""

    widths: Tensor
    darkness: Tensor
    """Along the middle of the strokes."""
    tones: Tensor
    """The mean ink of the shaded parts."""
    black: float
    """The darkest that the medium gets."""
    shading: float
    """0 for pure line, 1 for a drawing that is shaded throughout."""
    solids: float
    """0 for a drawing with no solid blacks, 1 for one made of them."""
    broadest: float
    """The width of its largest solid."""
    cover: float
    """The share of the page that is worked on."""

    @property
    def width(self) -> float:
        return float(self.widths.median())

    @property
    def fill(self) -> float:
        """How dark a filled shape is, as a share of black. In pure line, no darker than a line."""
        return min(
            1, max(self.solids, self.shading, float(self.darkness.quantile(0.75)) / self.black)
        )


def ink_of(grey: Tensor) -> Tensor:
    """A levelled drawing's ink, without what is left of the paper's grain."""
    ink = ramp(1 - grey, PAPER_GRAIN, 1)
    if not (ink > 0.1).any():
        raise _no_strokes()
    black = _black(ink)
    return ink * ramp(dilated(blurred(ink, 1), 5), 0.06 * black, 0.16 * black)


def measure_hand(ink: Tensor) -> Hand:
    black, total = _black(ink), float(ink.sum())
    # Shading is the ink that outlasts the removal of lines: wide masses, or small even greys.
    masses = ramp(float(opened(blurred(ink, 2.5), 35).sum()) / total, 0.19, 0.5)
    widths, darkness = _strokes(ink, black, masses)
    solid = opened((ink > 0.72 * black).float(), max(5, int(2.5 * widths.median()) | 1))
    rest = ink * (dilated(solid, 3) == 0)
    greys = float(opened(blurred(rest, 1), 15).sum() / (rest.sum() + 1))
    tone = blurred(ink, 3)
    shaded = opened(tone, 13) > 0.06 * black
    return Hand(
        widths=widths.clamp(max=WIDEST_STROKE),
        darkness=darkness,
        tones=quantiles(tone[shaded] if shaded.any() else tone),
        black=black,
        # Wide masses with no greys beside them are solid blacks.
        shading=max(masses * ramp(greys, 0.06, 0.12), ramp(greys, 0.13, 0.3)),
        solids=ramp(float((solid * ink).sum()) / total, 0.05, 0.3),
        broadest=2 * float(depth(solid).max()),
        cover=float(worked_part(ink, black).mean()),
    )


def worked_part(ink: Tensor, black: float) -> Tensor:
    return dilated((ink > 0.2 * black).float(), 5)


def quantiles(values: Tensor, count: int = QUANTILES) -> Tensor:
    return values.flatten()[:: values.numel() // SAMPLES | 1].quantile(torch.linspace(0, 1, count))


def at_rank(table: Tensor, ranks: Tensor) -> Tensor:
    """Reads a table whose entries are evenly spaced from 0 to 1."""
    table, place = table.to(ranks), ranks.clamp(0, 1) * (len(table) - 1)
    below = place.long().clamp_(max=len(table) - 2)
    return table[below].lerp(table[below + 1], place - below)


def _black(ink: Tensor) -> float:
    return float(quantiles(ink[ink > 0.1], 101)[-2])


def _strokes(ink: Tensor, black: float, shading: float) -> tuple[Tensor, Tensor]:
    """Widths at half darkness, and darkness. Doubling resolves lines a pixel or two wide."""
    doubled = F.interpolate(ink[None, None], scale_factor=2, mode="bicubic")[0, 0].clamp(0, 1)
    smooth = blurred(doubled, 0.8)
    lifted = smooth - shading * opened(smooth, 15)
    peaks = dilated(lifted, 7)
    stroked = (lifted > peaks / 2) & (peaks > 0.2 * black)
    piece = pieces(thinned(stroked))
    middle = (piece > 0) & (torch.bincount(piece.flatten())[piece] > 2 * SHORTEST_STROKE)
    if not middle.any():
        raise _no_strokes()
    length = blurred(middle.float(), 2)[middle]
    widths, darkness = (
        quantiles(blurred(each * middle, 2)[middle] / length)
        for each in (depth(stroked) - 0.3, dilated(doubled, 3))
    )
    return widths, darkness


def _no_strokes() -> MixSAError:
    return MixSAError("The reference has no strokes to learn from. Use one with visible lines.")
