"""How many UNet evaluations each part of the method gets."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    """DDIM Invert's settings for the three pictures. Sampling takes the outline's steps."""

    solver: str
    outline_steps: int
    reference_steps: int
    photo_steps: int


PRESETS = {
    "paper": Preset("ddim", 50, 50, 50),
    "balanced": Preset("retrace", 13, 8, 8),
    "fast": Preset("retrace", 4, 3, 3),
}

# The brush alone, with no UNet evaluation at all.
INSTANT = "instant"
PRESET_NAMES = (*PRESETS, INSTANT)
