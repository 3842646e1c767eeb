"""What a MODEL must be, and how to recognise it again."""

from __future__ import annotations

import comfy.supported_models
import torch
from comfy.model_patcher import ModelPatcher

from ...mixsa_core.diffusion.sd1 import LATENT_CHANNELS, TRAINING_STEPS
from ...mixsa_core.errors import MixSAError
from ...mixsa_core.pictures.tensors import digest


def require_sd1(model: ModelPatcher) -> None:
    config = model.model.model_config
    if not isinstance(config, comfy.supported_models.SD15):
        raise MixSAError(
            f"MixSA works on Stable Diffusion 1.x, and this model is {type(config).__name__}. "
            "Load an SD1.4 or SD1.5 checkpoint, or a fine-tune of one."
        )
    if config.unet_config["in_channels"] != LATENT_CHANNELS:
        raise MixSAError(
            "This is an inpainting or image-editing model, which expects a second picture. "
            "Load an ordinary SD1.x checkpoint."
        )
    if len(model.get_model_object("model_sampling").sigmas) != TRAINING_STEPS:
        raise MixSAError(
            "This model has a distilled noise schedule, as LCM does, which cannot be inverted. "
            "Remove the node that sets it, or load an ordinary SD1.x checkpoint."
        )


def fingerprint(model: ModelPatcher) -> str:
    """Equal for every load of one checkpoint, with any LoRA, and different between checkpoints."""
    prefix = "diffusion_model.output_blocks.11.1.transformer_blocks.0.attn1.to_k."
    return _digest_of(model, prefix, slice(None))


def weights_digest(model: ModelPatcher) -> str:
    """The same from the start of every weight, since two merges can share a whole block."""
    return _digest_of(model, "diffusion_model.", slice(64))


def _digest_of(model: ModelPatcher, prefix: str, part: slice) -> str:
    # The first entry of each list is the weight as it was before any patch.
    weights = [patches[0][0] for _, patches in sorted(model.get_key_patches(prefix).items())]
    return digest(torch.cat([each.flatten()[part].to("cpu", torch.float16) for each in weights]))


def require_same_model(model: ModelPatcher, fingerprints: dict[str, str]) -> None:
    ours = fingerprint(model)
    for what, theirs in fingerprints.items():
        if theirs != ours:
            raise MixSAError(
                f"The {what} was inverted with another checkpoint than this node's model. "
                "Feed every MixSA node from the same loader."
            )
