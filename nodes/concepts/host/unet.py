"""A frozen copy of the UNet that gradients pass through, and that shows where a token attends."""

from __future__ import annotations

from typing import Any

import comfy.model_sampling
import comfy.ops
import torch
import torch.nn.functional as F
from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel, forward_timestep_embed
from comfy.ldm.modules.diffusionmodules.util import timestep_embedding
from comfy.model_patcher import ModelPatcher
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from .copies import patched_weights

GUIDED_BLOCKS = (2, 5, 8, 11)


class TrainingUNet:
    """Walks the blocks itself. The host's own walk uses up its control list and shares one options
    dict between blocks, either of which makes a checkpointed gradient silently wrong."""

    def __init__(self, model: ModelPatcher, precision: torch.dtype, checkpointing: bool) -> None:
        config = {**model.model.model_config.unet_config, "dtype": precision}
        self._unet = UNetModel(**config, device="meta", operations=comfy.ops.disable_weight_init)
        weights = patched_weights(model, "diffusion_model", model.load_device, precision)
        self._unet.load_state_dict(weights, assign=True)
        self._unet.eval().requires_grad_(False)
        self._sampling = model.get_model_object("model_sampling")
        self._precision, self._checkpointing = precision, checkpointing
        self.v_prediction = isinstance(self._sampling, comfy.model_sampling.V_PREDICTION)
        self.sigmas = self._sampling.sigmas.to(model.load_device, copy=True)

    def __call__(
        self, x: Tensor, timesteps: Tensor, context: Tensor, guidance: list[Tensor], places: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        unet, sigma = self._unet, self.sigmas[timesteps]
        context = context.to(self._precision)
        time = unet.time_embed(timestep_embedding(timesteps, unet.model_channels).to(context))
        maps: list[Tensor] = []

        def run(block: nn.Module, h: Tensor, shape: torch.Size | None = None) -> Tensor:
            inputs = (block, h, time, context, places, shape)
            if self._checkpointing:
                h, seen = checkpoint(_run_block, *inputs, use_reentrant=False)
            else:
                h, seen = _run_block(*inputs)
            maps.extend(seen)
            return h

        h, skips = self._sampling.calculate_input(sigma, x).to(context), []
        for index, block in enumerate(unet.input_blocks):
            h = run(block, h)
            if index in GUIDED_BLOCKS:
                h = h + guidance[GUIDED_BLOCKS.index(index)].to(h)
            skips.append(h)
        h = run(unet.middle_block, h)
        for block in unet.output_blocks:
            h = run(block, torch.cat([h, skips.pop()], 1), skips[-1].shape if skips else None)
        return unet.out(h).float(), maps


def _run_block(
    block: nn.Module,
    h: Tensor,
    time: Tensor,
    context: Tensor,
    places: Tensor,
    shape: torch.Size | None,
) -> tuple[Tensor, list[Tensor]]:
    maps = []

    def self_attention(q: Tensor, k: Tensor, v: Tensor, options: dict[str, Any]) -> Tensor:
        # Some of the host's attention kernels have no backward pass.
        q, k, v = _by_head(options, q, k, v)
        return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)

    def cross_attention(q: Tensor, k: Tensor, v: Tensor, options: dict[str, Any]) -> Tensor:
        q, k, v = _by_head(options, q, k, v)
        weights = (q @ (k.mT * q.shape[-1] ** -0.5)).softmax(-1)
        on_token = weights.take_along_dim(places.view(-1, 1, 1, 1), -1).mean(1)
        maps.append(on_token.view(len(q), 1, *options["activations_shape"][2:]))
        return (weights @ v).transpose(1, 2).flatten(2)

    here = ("training", 0)
    replaced = {"attn1": {here: self_attention}, "attn2": {here: cross_attention}}
    options = {"block": here, "patches_replace": replaced}
    return forward_timestep_embed(block, h, time, context, options, shape), maps


def _by_head(options: dict[str, Any], *tokens: Tensor) -> list[Tensor]:
    return [each.unflatten(2, (options["n_heads"], -1)).transpose(1, 2) for each in tokens]
