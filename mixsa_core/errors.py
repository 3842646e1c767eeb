"""Errors for people to read, and the limits past which input is refused."""

from __future__ import annotations

import torch
from torch import Tensor

from .memory import free_memory

MAX_PIXELS = 120_000_000
MAX_BATCH = 10_000
MAX_STEPS = 500
# An RGB result and its mask, in single precision.
BYTES_PER_PIXEL = 16
OVERFLOW = (
    "Half precision overflowing is the usual cause: start ComfyUI with --fp32-vae or "
    "--force-fp32, or try another checkpoint."
)


class MixSAError(ValueError):
    """Bad input. The message names the cause and the cure."""


class PhotoError(MixSAError):
    """A fault of one photo, which need not stop a folder job."""


class NothingToDrawError(PhotoError):
    """It has no lines, or no subject."""


def require_not_black(picture: Tensor, what: str) -> None:
    if picture.max() == 0:
        raise NothingToDrawError(
            f"The {what} is all black. Load Image gives that for strokes on a transparent layer: "
            "open the file with MixSA's Load Picture instead."
        )


def require_finite(values: Tensor, stage: str, cure: str = OVERFLOW) -> None:
    # The extremes carry any NaN, and need no second tensor as large as a page.
    if not torch.stack(values.aminmax()).isfinite().all():
        raise MixSAError(f"{stage} holds NaN or infinite values. {cure}")


def require_within_limits(batch: int, height: int, width: int) -> None:
    if batch > MAX_BATCH:
        raise MixSAError(
            f"A batch of {batch} is past the limit of {MAX_BATCH}. Use MixSA Sketch Folder."
        )
    if height * width > MAX_PIXELS:
        raise PhotoError(
            f"A {width}×{height} picture is past the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Scale it down first."
        )
    needed, free = BYTES_PER_PIXEL * batch * height * width, free_memory()
    if needed > free:
        raise PhotoError(
            f"{batch} pictures of {width}×{height} need {needed / 1e9:.1f} GB, and "
            f"{free / 1e9:.1f} GB are free. Use fewer or smaller ones, or MixSA Sketch Folder."
        )
