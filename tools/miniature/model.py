"""A small UNet with SD1.x's block layout, and what stands in for its VAE and text encoder."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import comfy.latent_formats
import comfy.model_base
import comfy.model_management
import comfy.model_patcher
import comfy.supported_models
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor

WEIGHTS = Path(__file__).with_name("miniature.safetensors")
CONTEXT_DIM = 64
HEADS = 2

SD1_LAYOUT = {
    "image_size": 32,
    "in_channels": 4,
    "out_channels": 4,
    "num_res_blocks": [2, 2, 2, 2],
    "transformer_depth": [1, 1, 1, 1, 1, 1, 0, 0],
    "transformer_depth_middle": 1,
    "transformer_depth_output": [1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0],
    "use_spatial_transformer": True,
    "use_linear_in_transformer": False,
    "use_temporal_attention": False,
    "adm_in_channels": None,
    "legacy": False,
}


def build(
    prediction: comfy.model_base.ModelType = comfy.model_base.ModelType.V_PREDICTION,
    precision: torch.dtype = torch.float32,
) -> comfy.model_base.BaseModel:
    """The network, with its weights uninitialised."""
    sizes = {"model_channels": 64, "channel_mult": [1, 1, 1, 1], "context_dim": CONTEXT_DIM}
    config = comfy.supported_models.SD15({**SD1_LAYOUT, **sizes})
    config.unet_config["num_heads"] = HEADS
    config.set_inference_dtype(precision, None)
    return comfy.model_base.BaseModel(config, prediction)


def load(
    prediction: comfy.model_base.ModelType = comfy.model_base.ModelType.V_PREDICTION,
    precision: torch.dtype | None = None,
) -> comfy.model_patcher.ModelPatcher:
    """The trained miniature as a MODEL, by default in the host's precision. It predicts v."""
    model = build(prediction, precision or comfy.model_management.unet_dtype())
    model.diffusion_model.load_state_dict(safetensors.torch.load_file(WEIGHTS))
    return comfy.model_patcher.ModelPatcher(
        model,
        load_device=comfy.model_management.get_torch_device(),
        offload_device=comfy.model_management.unet_offload_device(),
    )


class GreyVAE:
    """Halves a grey picture and packs each 2×2 block into four channels. It has no weights."""

    _MEAN = 0.75
    _GAIN = 4 / comfy.latent_formats.SD15().scale_factor

    def encode(self, images: Tensor) -> Tensor:
        height, width = (side - side % 4 for side in images.shape[1:3])
        grey = images[:, None, :height, :width, :3].float().mean(-1)
        return F.pixel_unshuffle(F.avg_pool2d(grey, 2) - self._MEAN, 2) * self._GAIN

    def decode(self, latents: Tensor) -> Tensor:
        half = F.pixel_shuffle(latents.float().cpu() / self._GAIN, 2) + self._MEAN
        grey = F.interpolate(half, scale_factor=2, mode="bicubic").clamp(0, 1)
        return grey.movedim(1, -1).repeat(1, 1, 1, 3)

    def spacial_compression_encode(self) -> int:
        return 4


class EmptyPromptEncoder:
    """The miniature was trained without text, so every prompt is the empty one."""

    def tokenize(self, text: str) -> str:
        return text

    def encode_from_tokens_scheduled(self, tokens: str) -> list[list[Any]]:
        return [[torch.zeros(1, 1, CONTEXT_DIM), {"pooled_output": None}]]
