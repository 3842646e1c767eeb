"""Full-size SD1.5 files with random weights. They load and time like the real ones."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from .environment import HOME

FOLDER = HOME / "random-weights"
CHECKPOINT = "random-sd15.safetensors"
ADAPTER = "random-sketch-adapter.safetensors"
# One draw serves every tensor, each from a place of its own: a billion normals take a minute.
POOL = 40_000_000
VAE_CONFIG = {
    "double_z": True,
    "z_channels": 4,
    "resolution": 256,
    "in_channels": 3,
    "out_ch": 3,
    "ch": 128,
    "ch_mult": [1, 2, 4, 4],
    "num_res_blocks": 2,
    "attn_resolutions": [],
    "dropout": 0.0,
}


def full_size_folder() -> Path:
    """The folder with CHECKPOINT (2.1 GB) and ADAPTER, made once. Import the host first."""
    from comfyui_mixsa.mixsa_core.pictures.files import written_whole

    builders: dict[str, Callable[[], dict[str, nn.Module]]] = {
        CHECKPOINT: _checkpoint,
        ADAPTER: _adapter,
    }
    for name, build in builders.items():
        if not (FOLDER / name).exists():
            with written_whole(FOLDER / name) as partial:
                safetensors.torch.save_file(_randomised(build()), partial)
    return FOLDER


def _checkpoint() -> dict[str, nn.Module]:
    import comfy.ldm.models.autoencoder
    import comfy.sd1_clip
    import comfy.supported_models

    from ..miniature.model import SD1_LAYOUT

    sizes = {"model_channels": 320, "channel_mult": [1, 2, 4, 4], "context_dim": 768}
    config = comfy.supported_models.SD15({**SD1_LAYOUT, **sizes})
    config.set_inference_dtype(torch.float16, None)
    return {
        "model.diffusion_model.": config.get_model({}).diffusion_model,
        "first_stage_model.": comfy.ldm.models.autoencoder.AutoencoderKL(
            ddconfig=VAE_CONFIG, embed_dim=4
        ),
        "cond_stage_model.transformer.": comfy.sd1_clip.SDClipModel().transformer,
    }


def _adapter() -> dict[str, nn.Module]:
    from comfy.t2i_adapter.adapter import Adapter

    return {"": Adapter(nums_rb=2, cin=64, ksize=1, sk=True, use_conv=False, xl=False)}


def _randomised(parts: dict[str, nn.Module]) -> dict[str, Tensor]:
    pool = torch.randn(POOL, generator=torch.Generator().manual_seed(0))

    def fill(name: str, like: Tensor) -> Tensor:
        if like.ndim < 2:
            return torch.full(like.shape, float(name.endswith("weight")), dtype=torch.float16)
        start = zlib.crc32(name.encode()) % (POOL - like.numel())
        return (
            pool[start : start + like.numel()].view(like.shape) / like[0].numel() ** 0.5 / 2
        ).half()

    named = {prefix + k: v for prefix, part in parts.items() for k, v in part.state_dict().items()}
    return {name: fill(name, like) for name, like in named.items()}
