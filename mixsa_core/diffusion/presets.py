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
    version: int = 1
    """Raised when its pictures change, so that a folder does not get two looks."""


PRESETS = {
    "paper": Preset("ddim", 50, 50, 50),
    "balanced": Preset("stride", 13, 7, 7, version=3),
    "fast": Preset("retrace", 4, 3, 3, version=2),
}

# The brush alone, with no UNet evaluation at all.
INSTANT = "instant"
PRESET_NAMES = (*PRESETS, INSTANT)
