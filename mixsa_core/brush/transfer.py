"""A photo's lines and tone, drawn with one reference's marks.

Lines and hatching, made to the reference's measure, form a guide. Its patches are the queries.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from ..diffusion.mixing import PAPER_BETA, PAPER_ZETA
from ..pictures.filters import blurred, dilated, guided, opened, pieces, ramp, rescaled
from ..pictures.tensors import Size, resize_grey
from .hand import Hand, at_rank, ink_of, measure_hand, worked_part
from .hatching import Hatching
from .patches import Patches
from .strokes import ink_lines
from .study import Study
from .tone import Tone

# Stored with a folder job. Raise it when the same settings come to draw another look.
LOOK = 1

FAINTEST_MARK = 0.03
SMALLEST_MASS = 900
# A little under what a line with no neighbours reads as its own crowd.
ALONE = 0.115
BAND_SIGMAS = (0.7, 1.5, 3.2, 7.0)
BAND_GAINS = (0.62, 1.3)


@dataclass(frozen=True)
class Brush:
    hand: Hand
    hatching: Hatching
    patches: Patches
    crispness: Tensor
    """The reference's contrast at each of BAND_SIGMAS."""
    device: torch.device

    @classmethod
    def of(cls, grey: Tensor, device: torch.device) -> Brush:
        """From a levelled drawing, whose pixels are as large as the page's."""
        ink = ink_of(grey)
        hand = measure_hand(ink)
        hatching = Hatching.of(ink, hand.black, device)
        return cls(hand, hatching, Patches.of(ink), _bands(ink, hand.black)[1], device)

    @property
    def nbytes(self) -> int:
        return self.hatching.nbytes + self.patches.nbytes

    def draw(self, study: Study, zeta: Tensor, beta: Tensor, size: Size) -> Tensor:
        """The ink, at any `size`. ζ and β are numbers, or maps of the study's size."""
        black = self.hand.black
        widths, darkness = (each.to(self.device) for each in self._pressure(study))
        shade, solid = self._shade(study.tone, beta)
        layers = torch.stack([shade, solid, *study.slant(self.hatching.angle)]).to(self.device)

        def guide(size: Size) -> Tensor:
            shade, solid, cos, sin = F.interpolate(layers[None], size, mode="bilinear")[0]
            marks = self.hatching.shade(shade, torch.atan2(sin, cos) / 2, study.size, study.corner)
            # A trace of the hatching in a fill keeps its patches from being all one and the same.
            marks = marks.maximum(ramp(solid, 0.4, 0.6) * (0.97 + 0.03 * marks) * self.hand.fill)
            lines = ink_lines(study.lines, widths, darkness, study.size, size)
            return torch.maximum(lines, lines + (black - lines) * marks)

        def touched(guide: Tensor, touch: Tensor) -> Tensor:
            near = F.max_pool2d(guide[None], 3, 1, 1)[0]
            return (guide + touch * ramp(near, 0, 0.15 * black)).clamp_(0, 1)

        clean = guide(study.size)
        # The reference may have no patch as solid as a pupil, and would scratch it.
        touch = self.patches.touch(clean, zeta.to(clean)) * (1 - 0.8 * ramp(layers[1], 0.4, 0.6))
        ink = touched(clean, touch).cpu()
        touch = (ink + ramp(zeta, 0, PAPER_ZETA) * self._softening(ink)).to(clean) - clean
        if size[0] * size[1] > ink.numel():
            # Enlarging the finished drawing would blur it, so the marks are made again.
            clean, touch = guide(size), rescaled(touch, size)
        ink = resize_grey(touched(clean, touch).cpu(), size)
        return ink.masked_fill_(ink < FAINTEST_MARK, 0)

    def _pressure(self, study: Study) -> tuple[Tensor, Tensor]:
        """Each point's width and darkness: the weightier, the higher among the reference's."""
        hand, lines, tone = self.hand, study.lines, study.tone
        rank, here = ramp(lines.weights, 0.1, 0.95), lines.pixels(study.size, study.size)
        # Crowded lines thin down, and keep paper between them.
        thread = torch.ones_like(rank)
        crowd = blurred(ink_lines(lines, thread, thread, study.size, study.size), 3)[here]
        room = (0.2 / (crowd - ALONE).clamp(min=0.01)).clamp(min=float(hand.widths.quantile(0.25)))
        widths = at_rank(hand.widths, 0.3 + 0.45 * rank).minimum(room)
        widths *= 0.5 + 0.5 * ramp(lines.to_end, 0, 3 + 2 * hand.width)
        widths *= 0.45 + 0.55 * ramp(rank, 0, 0.55)
        # Slight lines help a shadow. In the light, and more so in the background, they fade out.
        slight = ramp(blurred(tone.shade, 5), 0.6, 0.1) + 1 - dilated(tone.subject, 11)
        widths *= ramp(lines.weights - 0.14 * slight[here], 0, 0.2).sqrt()
        return widths, at_rank(hand.darkness, 0.15 + 0.7 * rank)

    def _shade(self, tone: Tone, beta: Tensor) -> tuple[Tensor, Tensor]:
        """The hatching's mean, as a share of black, and a map that is above ½ on solid fills."""
        hand, hard, amount = self.hand, self.hatching.hardness, beta / PAPER_BETA
        wanted = blurred(tone.shade, 0.6)
        # A pen's hatching needs room: in a sliver or a faint tone it would be specks.
        wanted = wanted.lerp(blurred(opened(blurred(wanted, 1), 5), 1), hard)
        wanted = 1 - (1 - wanted).clamp(min=1e-3) ** (amount * tone.pallor**hand.shading)
        dense = ramp(hand.cover, 0.2, 0.8)
        start = 0.16 - 0.13 * dense + hard * (0.46 - 0.4 * hand.shading)
        rank = ramp(wanted, start, 0.95) ** (1 - 0.25 * hand.shading - 0.35 * dense)
        shade = (at_rank(hand.tones, 0.96 * rank) / hand.black).clamp(0.2 * hard, 1)
        shade *= ramp(wanted, start * (0.3 + 0.6 * hard), start + 0.17 - 0.15 * hard)
        shade *= ramp(hand.shading, 0, 0.25)

        darks = tone.darks * max(hand.solids, hand.shading) * amount.clamp(max=1)
        darks = torch.maximum(tone.pupils, ramp(darks, 0.15, 0.75))
        # Only a hand that lays in broad blacks fills whole masses, such as hair or a coat.
        if hand.solids > 0.75 and hand.shading < 0.5 and hand.broadest > SMALLEST_MASS**0.5:
            masses = ramp(guided(wanted, wanted, 3, 0.02), 0.65, 0.655)
            # A small one, such as an eye's socket, would be a blotch.
            piece = pieces(masses > 0)
            return shade, darks.maximum(
                masses * (piece.flatten().bincount() > SMALLEST_MASS)[piece]
            )
        if hand.shading == 0 or hard > 0.5:
            return shade, darks
        # Pencil and wash reach their darks by degrees, and with their grain.
        return shade.maximum(0.9 * darks), torch.zeros_like(darks)

    def _softening(self, ink: Tensor) -> Tensor:
        """What to add to `ink` for its marks to be as soft or as crisp as the reference's."""
        bands, crispness = _bands(ink, self.hand.black)
        gains = (self.crispness / (crispness + 1e-6)).clamp(*BAND_GAINS)
        return torch.tensordot(gains - 1, bands, 1)


def _bands(ink: Tensor, black: float) -> tuple[Tensor, Tensor]:
    """The detail at each scale, and its spread where the page is worked on."""
    levels = [ink, *(blurred(ink, sigma) for sigma in BAND_SIGMAS)]
    bands = torch.stack([finer - coarser for finer, coarser in pairwise(levels)])
    worked = worked_part(ink, black)
    return bands, ((bands**2 * worked).sum((1, 2)) / (worked.sum() + 1)).sqrt()
