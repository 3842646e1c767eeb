"""Errors for people to read, and the limits past which input is refused."""

from __future__ import annotations

import torch
from torch import Tensor

MAX_PIXELS = 120_000_000
MAX_BATCH = 10_000
MAX_STEPS = 500


class MixSAError(ValueError):
    """Bad input. The message names the cause and the cure."""


def require_finite(values: Tensor, stage: str) -> None:
    # The extremes carry any NaN, and need no second tensor as large as a page.
    if not torch.stack(values.aminmax()).isfinite().all():
        raise MixSAError(
            f"{stage} holds NaN or infinite values. Half precision overflowing is the usual cause: "
            "start ComfyUI with --fp32-vae or --force-fp32, or try another checkpoint."
        )


def require_pixels(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise MixSAError(
            f"A {width}×{height} picture is past the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Scale it down first."
        )
