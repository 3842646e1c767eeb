"""Private copies of the host's networks.

ComfyUI loads weights under inference mode, and autograd cannot save such tensors. Call these with
that mode off. Copying also leaves the user's models untouched, whatever happens in training.
"""

from __future__ import annotations

import comfy.lora
import torch
from comfy.model_patcher import ModelPatcher
from comfy.sd import CLIP
from comfy.t2i_adapter.adapter import Adapter
from torch import nn

from ....mixsa_core.concepts.concept import Weights
from ....mixsa_core.concepts.guidance import SKETCH_CELL
from ....mixsa_core.concepts.text import TextEncoder
from ....mixsa_core.errors import MixSAError

TEXT_MODEL = "clip_l.transformer.text_model"


def patched_weights(
    patcher: ModelPatcher, module: str, device: torch.device, precision: torch.dtype
) -> Weights:
    """A module's weights with every LoRA baked in once, applied by the host or not."""
    weights = {}
    for key, ((base, convert), *patches) in patcher.get_key_patches(f"{module}.").items():
        weight = convert(base.detach().to(device, torch.float32, copy=True), inplace=True)
        weight = comfy.lora.calculate_weight(patches, weight, key)
        weights[key.removeprefix(f"{module}.")] = weight.to(precision)
    return weights


def text_encoder(clip: CLIP, device: torch.device) -> TextEncoder:
    layers = clip.cond_stage_model.get_submodule(TEXT_MODEL).encoder.layers
    last = -1 if clip.layer_idx is None or abs(clip.layer_idx) > len(layers) else clip.layer_idx
    weights = patched_weights(clip.patcher, TEXT_MODEL, device, torch.float32)
    return TextEncoder(weights, layers[0].self_attn.heads, last % len(layers) + 1)


def sketch_encoder(weights: Weights, device: torch.device) -> nn.Module:
    """In single precision, where a step of 2e-6 is not lost."""
    try:
        channels = [len(weights[f"body.{2 * level}.block1.weight"]) for level in range(4)]
        with torch.device("meta"):
            encoder = Adapter(
                channels, 2, SKETCH_CELL**2, ksize=1, sk=True, use_conv=False, xl=False
            )
        copies = {k: v.detach().to(device, torch.float32, copy=True) for k, v in weights.items()}
        encoder.load_state_dict(copies, assign=True)
    except (KeyError, RuntimeError) as error:
        raise MixSAError(
            "These are not the weights of SD1.5's one-channel sketch adapter. "
            "Train from t2iadapter_sketch_sd15v2."
        ) from error
    return encoder
