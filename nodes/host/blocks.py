"""Reading what ComfyUI tells an attention patch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch import Tensor

from ...mixsa_core.diffusion.blocks import BlockCall

BlockOptions = dict[str, Any]

# The step's sigma as a number. Reading the host's own tensor waits for the device.
SIGMA = "mixsa_sigma"


def noting_sigma(unet: Callable[..., Tensor], *inputs: Any, **more: Any) -> Tensor:
    """Wraps the UNet, so that under another's sampler that wait comes once, not in each block."""
    *tensors, options = inputs
    if SIGMA not in options:
        options = {**options, SIGMA: float(options["sigmas"][0])}
    return unet(*tensors, options, **more)


def call_of(options: BlockOptions, layers: tuple[int, ...]) -> BlockCall | None:
    """None outside those decoder blocks."""
    stage, layer = options["block"]
    if stage != "output" or layer not in layers:
        return None
    batch, _, rows, columns = options["activations_shape"]
    prompts = len(options["cond_or_uncond"])
    return BlockCall(layer, options[SIGMA], (rows, columns), batch // prompts, prompts)
