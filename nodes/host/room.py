"""What fits in the memory that the host says is free."""

from __future__ import annotations

import comfy.model_management
import torch
from comfy.model_patcher import ModelPatcher

from ...mixsa_core.diffusion import sd1
from ...mixsa_core.diffusion.features import STORED_AS
from ...mixsa_core.errors import MixSAError
from ...mixsa_core.memory import free_memory
from ...mixsa_core.pictures.tensors import Size

CPU = torch.device("cpu")
USABLE = 0.8
# The host's own margin on its estimate of a pass.
MARGIN = 1.5
# Features leave at least as much again for the VAE, which needs more than the UNet does.
FOR_FEATURES = 0.4


def feature_bytes(model: ModelPatcher, latent: Size, steps: int, layers: tuple[int, ...]) -> int:
    """For one picture."""
    config = model.model.model_config.unet_config
    widths = (config["model_channels"] * config["channel_mult"][sd1.LEVELS[n]] for n in layers)
    values = sum(sd1.token_count(n, latent) * w for n, w in zip(layers, widths, strict=True))
    return int(steps * values * STORED_AS.itemsize)


def pictures_at_once(model: ModelPatcher, latent: Size, features: int) -> int:
    """In one pass of the UNet. Their `features` bytes each may have to go to main memory."""
    in_a_pass = USABLE * _free_beside(model) // (_pass_bytes(model, latent) + features)
    return max(1, int(min(in_a_pass, USABLE * free_memory() // max(1, 2 * features))))


def home_of(features: int, model: ModelPatcher, latent: Size, pictures: int) -> torch.device:
    """The model's device, if that many bytes fit there beside a pass of that many pictures."""
    spare = _free_beside(model) - pictures * _pass_bytes(model, latent)
    return model.load_device if features < FOR_FEATURES * spare else CPU


def require_memory(features: int, batch: int) -> None:
    needed, free = batch * features, free_memory()
    if needed > USABLE * free:
        fewer = "MixSA Sketch, which draws a batch a few pictures at a time, or " * (batch > 1)
        raise MixSAError(
            f"Recording this inversion takes {needed / 1e9:.1f} GB of main memory, and "
            f"{free / 1e9:.1f} GB are free. Use {fewer}a smaller size, fewer steps or fewer layers."
        )


def _pass_bytes(model: ModelPatcher, latent: Size) -> float:
    return float(MARGIN * model.memory_required([1, sd1.LATENT_CHANNELS, *latent]))


def _free_beside(model: ModelPatcher) -> int:
    if model.load_device == CPU:
        return free_memory()
    still_to_load = model.model_size() - model.loaded_size()
    return int(comfy.model_management.get_free_memory(model.load_device) - still_to_load)
