"""The paper's procedure, step by step on diffusers, to test and time our nodes against.

It shares no code with the pack: Q, K and V are explicit, and guidance runs as two branches.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from diffusers import DDIMInverseScheduler, DDIMScheduler, UNet2DConditionModel
from torch import Tensor

SCHEDULE = {
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "beta_schedule": "scaled_linear",
    "timestep_spacing": "leading",
    "steps_offset": 1,
    "clip_sample": False,
    "set_alpha_to_one": True,
}

QKV = tuple[Tensor, Tensor, Tensor]
Recorded = dict[tuple[int, int], QKV]
"""By decoder block and timestep."""


def diffusers_unet(model: Any) -> UNet2DConditionModel:
    """A ComfyUI model's UNet as diffusers' class, on the same weight tensors."""
    import comfy.utils

    config, state = model.model_config.unet_config, model.diffusion_model.state_dict()
    with torch.device("meta"):
        unet = UNet2DConditionModel(
            block_out_channels=[config["model_channels"] * m for m in config["channel_mult"]],
            cross_attention_dim=config["context_dim"],
            attention_head_dim=config["num_heads"],
        )
    names = comfy.utils.unet_to_diffusers(dict(config))
    unet.load_state_dict({name: state[names[name]] for name in unet.state_dict()}, assign=True)
    return unet.eval()


@dataclass
class LiteralMixSA:
    unet: UNet2DConditionModel
    steps: int = 50
    layers: tuple[int, ...] = (10, 11)
    v_prediction: bool = False
    evaluations: int = 0

    def invert(self, latent: Tensor, prompt: Tensor, record: bool) -> tuple[Tensor, Recorded]:
        recorded: Recorded = {}

        def keep(key: tuple[int, int], qkv: QKV) -> QKV:
            if record:
                recorded[key] = qkv
            return qkv

        scheduler = DDIMInverseScheduler(**SCHEDULE)
        scheduler.set_timesteps(self.steps)
        for t in scheduler.timesteps:
            noise = self._epsilon(scheduler, latent, t, prompt, keep)
            latent = scheduler.step(noise, t, latent).prev_sample
        return latent, recorded

    def sample(
        self,
        latent: Tensor,
        prompts: Tensor,
        reference: Recorded,
        photo: Recorded,
        zeta: float,
        beta: float,
        guidance: float = 7.5,
    ) -> Tensor:
        """`prompts` is the negative and the positive one, or a single one for no guidance."""

        def mix(key: tuple[int, int], live: QKV) -> QKV:
            q_reference, k, v = (each.expand(len(prompts), -1, -1) for each in reference[key])
            q_content = beta * photo[key][0] + (1 - beta) * live[0]
            return zeta * q_reference + (1 - zeta) * q_content, k, v

        scheduler = DDIMScheduler(**SCHEDULE)
        scheduler.set_timesteps(self.steps)
        for t in scheduler.timesteps:
            noise = self._epsilon(scheduler, torch.cat([latent] * len(prompts)), t, prompts, mix)
            guided = noise[:1] + guidance * (noise[-1:] - noise[:1])
            latent = scheduler.step(guided, t, latent).prev_sample
        return latent

    def _epsilon(
        self,
        scheduler: Any,
        latent: Tensor,
        t: Tensor,
        prompt: Tensor,
        edit: Callable[[tuple[int, int], QKV], QKV],
    ) -> Tensor:
        def processor(layer: int) -> Callable[..., Tensor]:
            def attend(attn: Any, tokens: Tensor, **_: Any) -> Tensor:
                qkv = edit(
                    (layer, int(t)), (attn.to_q(tokens), attn.to_k(tokens), attn.to_v(tokens))
                )
                q, k, v = (each.unflatten(2, (attn.heads, -1)).transpose(1, 2) for each in qkv)
                return attn.to_out[0](
                    F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
                )

            return attend

        for layer in self.layers:
            block = self.unet.up_blocks[layer // 3].attentions[layer % 3].transformer_blocks[0]
            block.attn1.set_processor(processor(layer))
        self.evaluations += len(latent)
        output = self.unet(latent.to(prompt), t, prompt).sample.float()
        if not self.v_prediction:
            return output
        # The inverse scheduler would convert with the alpha of the step before.
        alpha = scheduler.alphas_cumprod[t]
        return alpha.sqrt() * output + (1 - alpha).sqrt() * latent
