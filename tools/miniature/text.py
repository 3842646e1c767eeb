"""The miniature with text: a tiny CLIP, a sketch adapter, and cross-attention that reads them."""

from __future__ import annotations

from pathlib import Path

import comfy.sd
import comfy.sd1_clip
import comfy.supported_models_base
import safetensors.torch
import torch
from comfy.controlnet import T2IAdapter
from comfy.model_patcher import ModelPatcher
from comfy.t2i_adapter.adapter import Adapter
from torch import Tensor

from . import model as miniature

WEIGHTS = Path(__file__).with_name("miniature-text.safetensors")
EMBEDDINGS = "embeddings.token_embedding.weight"
VOCABULARY = 49408
TEXT_SIZES = {
    "hidden_size": miniature.CONTEXT_DIM,
    "intermediate_size": 2 * miniature.CONTEXT_DIM,
    "num_attention_heads": miniature.HEADS,
    "num_hidden_layers": 2,
}


def build_clip(precision: torch.dtype = torch.float32) -> comfy.sd.CLIP:
    """The host's own CLIP class and tokenizer, with its weights uninitialised."""
    target = comfy.supported_models_base.ClipTarget(
        comfy.sd1_clip.SD1Tokenizer, comfy.sd1_clip.SD1ClipModel
    )
    options = {"clip_l_model_config": TEXT_SIZES, "dtype": precision}
    clip = comfy.sd.CLIP(target, model_options=options)
    clip.cond_stage_model.clip_l.transformer.text_projection.weight.data.zero_()
    return clip


def build_adapter() -> Adapter:
    return Adapter([64] * 4, nums_rb=2, cin=64, ksize=1, sk=True, use_conv=False, xl=False)


def load(
    text_precision: torch.dtype = torch.float32, precision: torch.dtype | None = None
) -> tuple[ModelPatcher, comfy.sd.CLIP, miniature.GreyVAE, T2IAdapter]:
    stored = safetensors.torch.load_file(WEIGHTS)

    def part(name: str) -> dict[str, Tensor]:
        return {k.partition(".")[2]: v for k, v in stored.items() if k.startswith(f"{name}.")}

    model = miniature.load(precision=precision)
    clip, adapter = build_clip(text_precision), build_adapter()
    model.model.diffusion_model.load_state_dict(part("unet"), strict=False)
    adapter.load_state_dict(part("adapter"))
    # Only the words that it was trained on are stored. All others are zero.
    text = part("text")
    table = text[EMBEDDINGS].new_zeros(VOCABULARY, miniature.CONTEXT_DIM)
    text[EMBEDDINGS] = table.index_copy(0, stored["words"], text[EMBEDDINGS])
    clip.cond_stage_model.clip_l.transformer.text_model.load_state_dict(text)
    return model, clip, miniature.GreyVAE(), T2IAdapter(adapter, 1, 8, "nearest-exact")
