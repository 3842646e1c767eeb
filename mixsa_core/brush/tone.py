"""Where an artist would shade a photo: its form and its shadows, and not its background."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..pictures.filters import blurred, closed, guided, opened, ramp, rescaled
from ..pictures.tensors import Size, scaled, size_of
from .hand import quantiles
from .pupils import find_pupils
from .scene import FLARE, Scene, value_of

WIDEST_DARK = 21
# The shade that a fifth of a subject should reach, and the least that is raised all the way to it.
DEEP, PALEST = 0.6, 0.33


@dataclass(frozen=True)
class Tone:
    """Maps from 0 to 1."""

    subject: Tensor
    shade: Tensor
    darks: Tensor
    """Narrow shapes that are much darker than what is around them."""
    pupils: Tensor
    """The round darks that even a drawing in pure line fills in: eyes, and some nostrils."""
    pallor: float = 1.0
    """How much to deepen the shade of a pale subject, which an artist would model all the same."""

    @classmethod
    def none(cls, size: Size) -> Tone:
        return cls(torch.ones(size), *torch.zeros(3, *size))


def tone_of(photo: Tensor, scene: Scene) -> Tone:
    size, value = size_of(photo), value_of(photo)
    subject = ramp(guided(rescaled(scene.subject, size), value, 3, 0.002), 0.15, 0.75)
    light = (value + FLARE).log()
    even, fine = guided(light, light, 2, 0.02), blurred(light, 0.7)

    red, _, blue = (blurred(channel, 2) for channel in photo[0].unbind(-1))
    # Skin of every tone is warm. Its own darkness counts for little, and its shadows in full.
    warmth = ramp((red - blue) / (red + 0.05), 0.1, 0.35) * ramp(red, 0.12, 0.3)
    darkness = ramp(even.exp() - FLARE, 0.9, 0.03) ** 1.7 * (1 - 0.7 * warmth)
    shadow = (rescaled(scene.light, size) - even).clamp(min=0)
    relief = (blurred(light, 3) - fine).clamp(-0.15, 0.4)
    paper = (1 - 0.85 * darkness) * torch.exp(-1.2 * shadow - 0.6 * relief)
    shade = (1 - paper).clamp(min=0) * subject

    darks = ramp(closed(fine, WIDEST_DARK) - fine, 0.25, 0.85) * ramp(value, 0.6, 0.3)
    darks *= ramp(blurred(light, 4.5) - fine, -0.02, 0.25)
    # On a dark ground, such as hair, either would be a blotch.
    ground = rescaled(blurred(opened(rescaled(shade, scaled(size, 1 / 4)), 9), 1.5), size)
    darks *= ramp(ground, 0.8, 0.5)
    pupils = find_pupils(fine) * ramp(value, 0.55, 0.35) * ramp(ground, 0.65, 0.45)
    deep = float(quantiles(shade[subject > 0.5], 6)[-2]) if (subject > 0.5).any() else DEEP
    pallor = math.log(1 - DEEP) / math.log(1 - min(max(deep, PALEST), DEEP))
    return Tone(subject, shade, darks * subject, pupils, pallor)
