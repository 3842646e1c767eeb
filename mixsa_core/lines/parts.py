"""The outlines of a photo's subject and of its parts, by SAM: an ear has one, and fur has none."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..pictures.filters import blurred, depth, outlines_of, peak_within, ramp, rescaled
from ..pictures.tensors import Size, Window, resize, size_of
from .detectors import Network

OUTLINER = "sam2"
# Under the 1024 that it was trained at, it takes half the time and finds more parts.
INPUT_SIZE = (768, 768)
# The room that it sees round the subject, as a share of the subject's longer side.
ROOM = 0.08
POINTS = 56
# The same for the setting, of which only the large shapes are wanted.
SETTING_SIZE, SETTING_POINTS = (512, 512), 24
# A patch of the background's claim to a point, against one of the subject's.
BACKGROUND = 0.1
# An outline counts as far as this many masks have it.
WITNESSES = 3
# The least steadiness of a mask whose outline is worth fitting a shape to.
STEADY = 0.7
# A thing of its own has this many masks, each with this overlap, as intersection over union.
AGREEING, SAME_MASK = 6, 0.8
# Its least share of the subject, and the most of it that may lie outside that, or on another thing.
SMALLEST_THING, OUTSIDE, SHARED = 0.06, 0.2, 0.1


@dataclass(frozen=True)
class Parts:
    logits: Tensor
    """Of several masks for each point, small and square."""
    window: Window
    """What they cover of the photo."""
    size: Size

    @classmethod
    def of(cls, photo: Tensor, meanings: Tensor, subject: Tensor, outliner: Network) -> Parts:
        window = _window_round(subject > 0.5)
        points = _one_point_a_part(meanings, subject.clamp(min=BACKGROUND), window, POINTS)
        return cls._at(points, photo, window, INPUT_SIZE, outliner)

    @classmethod
    def behind(cls, photo: Tensor, meanings: Tensor, subject: Tensor, outliner: Network) -> Parts:
        """Of the subject's setting: the sky, a field, the log that it lies on."""
        window = (slice(0, subject.shape[0]), slice(0, subject.shape[1]))
        clear = depth(subject <= 0.5) > subject.shape[0] / meanings.shape[0]
        points = _one_point_a_part(meanings, clear.float(), window, SETTING_POINTS)
        return cls._at(points, photo, window, SETTING_SIZE, outliner)

    @classmethod
    def _at(
        cls, points: Tensor, photo: Tensor, window: Window, seen_at: Size, outliner: Network
    ) -> Parts:
        image = resize(photo[:, window[0], window[1]], seen_at).movedim(-1, 1)
        masks = outliner(image, points).flatten(0, 1)
        # The blur takes out the decoder's chequers.
        return cls(torch.stack([blurred(mask, 0.8) for mask in masks]), window, size_of(photo))

    def contours(self) -> Tensor:
        """From 0 to 1. A mask that is unsure of its border still steepens there."""
        slopes = torch.hypot(*torch.gradient((self.logits / 2).sigmoid(), dim=(1, 2)))
        steepest = slopes.topk(WITNESSES, 0).values.mean(0)
        return self._placed(((steepest - 0.02).clamp(min=0) / 0.18).tanh())

    def completed(self, subject: Tensor, kin: Tensor) -> Tensor:
        """A rough mask as the whole things that are of its kind: a cap gets its stem."""
        logits, grid = self.logits.flatten(1), (self.logits.shape[1], self.logits.shape[2])
        maps = (ramp(subject, 0.3, 0.6), ramp(kin, 0.2, 0.75), peak_within(subject, 12))
        priors = torch.stack([self._seen(each) for each in maps])
        inside = (logits > 0).float()
        on_subject, akin, beside = priors @ inside.T / inside.sum(1).clamp(min=1)
        say = ramp(self._steadiness(), 0.6, 0.95) ** 2
        belonging = (akin + 0.15 * ramp(on_subject, 0.02, 0.12)) * ramp(beside, 0, 0.03)
        # What the mask has all of stays, though it is of another kind, as a held camera is.
        belonging = belonging.maximum(ramp(on_subject, 0.55, 0.85))
        is_ours, is_other = ramp(belonging, 0.55, 0.75), ramp(belonging, 0.55, 0.35)
        # Shrunk a little, since the widest of many masks is too wide.
        masks = (logits - 1.5).sigmoid()
        ours, others = (((say * each)[:, None] * masks).amax(0) for each in (is_ours, is_other))
        votes = 0.15 + 0.7 * (ours - others) + 0.25 * (priors[0] + priors[:2].amax(0))
        whole = self._placed(votes.clamp(0, 1).view(grid))
        return whole if (whole > 0.5).any() else subject

    def whole_of(self, part: Tensor) -> Tensor:
        """With the steadiest mask that holds it and more, as a woman's does her face."""
        masks, seen = (self.logits > 0).flatten(1).float(), self._seen(part)
        holds = (masks @ seen > SAME_MASK * seen.sum()) & (masks.sum(1) > 1.3 * seen.sum())
        whole = self._placed(self.logits[(self._steadiness() * holds).argmax()]).sigmoid()
        return part.maximum(whole) if holds.any() else part

    def things(self, subject: Tensor, heads: list[Tensor]) -> Tensor:
        """Numbers from 1 what the subject is made of, as a man and his dog. None has two heads."""
        masks = (self.logits > 0).flatten(1).float()
        areas, common = masks.sum(1), masks @ masks.T
        overlaps = common / (areas[:, None] + areas - common).clamp(min=1)
        on_subject, *on_heads = (
            masks @ F.normalize(self._seen(each.float()), p=1, dim=0) for each in (subject, *heads)
        )
        own = on_subject * self._seen(subject).sum() / areas
        is_single = sum((each > 0.5 for each in on_heads), torch.zeros(len(masks))) < 2
        alike = (overlaps > SAME_MASK) & is_single
        sure = (alike.sum(1) >= AGREEING) & (on_subject > SMALLEST_THING) & (own > 1 - OUTSIDE)
        numbers = torch.zeros(self.logits.shape[1:], dtype=torch.long)
        order = (alike.sum(1) + overlaps.mean(1)).argsort(descending=True)
        for index in order[sure[order]]:
            thing = self.logits[alike[index]].mean(0) > 0
            if (numbers[thing] > 0).float().mean() < SHARED:
                numbers[thing & (numbers == 0)] = numbers.max() + 1
        layers = [
            self._placed((numbers == number).float()) for number in numbers.unique() if number
        ]
        return torch.stack([torch.full(self.size, 0.5), *layers]).argmax(0)

    def outlines(self) -> list[np.ndarray]:
        """Of the masks that it is sure of, with a point in each pixel."""
        sure = self.logits[self._steadiness() > STEADY].sigmoid()
        return [max(rings, key=len) for m in sure if (rings := outlines_of(self._placed(m) > 0.5))]

    def _steadiness(self) -> Tensor:
        """A mask that a small shift of its threshold would change is a guess."""
        return (self.logits > 1).sum((1, 2)) / (self.logits > -1).sum((1, 2)).clamp(min=1)

    def _seen(self, values: Tensor) -> Tensor:
        """A map of the photo as a flat one of the masks' pixels."""
        return rescaled(values[self.window], (self.logits.shape[1], self.logits.shape[2])).flatten()

    def _placed(self, values: Tensor) -> Tensor:
        part = (whole := torch.zeros(self.size))[self.window]
        part += rescaled(values, (part.shape[0], part.shape[1]))
        return whole


def _window_round(marked: Tensor) -> Window:
    first, last = marked.nonzero().aminmax(dim=0)
    room = round(ROOM * max(int((last - first).max()), max(marked.shape) / 2))
    rows, columns = (
        slice(max(0, start - room), min(length, stop + 1 + room))
        for start, stop, length in zip(first.tolist(), last.tolist(), marked.shape, strict=True)
    )
    return rows, columns


def _one_point_a_part(meanings: Tensor, wanted: Tensor, window: Window, most: int) -> Tensor:
    """As x and y from 0 to 1. Each is the patch that best stands for those that none did yet."""
    grid = (meanings.shape[0], meanings.shape[1])
    middles = (
        ((torch.arange(count) + 0.5) * length / count - span.start) / (span.stop - span.start)
        for count, length, span in zip(grid, wanted.shape, window, strict=True)
    )
    places = torch.cartesian_prod(*middles).flip(1)
    seen = ((places >= 0) & (places <= 1)).all(1)
    places, patches = places[seen], meanings.flatten(0, 1)[seen]
    claims = rescaled(wanted, grid).flatten()[seen]
    gains = claims * (patches @ patches.T - torch.cdist(places, places)).clamp_(min=0)
    chosen = []
    for _ in range(min(most, len(places))):
        chosen.append(int((gains.sum(1) * claims.sqrt()).argmax()))
        gains = (gains - gains[chosen[-1]]).clamp_(min=0)
    return places[chosen]
