"""Reading what ComfyUI tells an attention patch."""

from __future__ import annotations

from typing import Any

from ...mixsa_core.diffusion.blocks import BlockCall

BlockOptions = dict[str, Any]


def call_of(options: BlockOptions, layers: tuple[int, ...]) -> BlockCall | None:
    """None outside those decoder blocks."""
    stage, layer = options["block"]
    if stage != "output" or layer not in layers:
        return None
    batch, _, rows, columns = options["activations_shape"]
    prompts = len(options["cond_or_uncond"])
    return BlockCall(layer, float(options["sigmas"][0]), (rows, columns), batch // prompts, prompts)
