"""Where the large models are published, and finding an SD1.x checkpoint on disk."""

from __future__ import annotations

from pathlib import Path

from safetensors import SafetensorError, safe_open

from comfyui_mixsa.mixsa_core.lines.networks.weights import HubFile

SD15 = HubFile(
    "v1-5-pruned-emaonly-fp16.safetensors",
    "Comfy-Org/stable-diffusion-v1-5-archive",
    "v1-5-pruned-emaonly-fp16.safetensors",
    "e9476a13728cd75d8279f6ec8bad753a66a1957ca375a1464dc63b37db6e3916",
)
SKETCH_ADAPTER = HubFile(
    "t2iadapter_sketch_sd15v2.pth",
    "TencentARC/T2I-Adapter",
    "models/t2iadapter_sketch_sd15v2.pth",
    "8757c9e8ea0689b97257dc530172325b8215aa4e97df7c91c1a8d4e7265b894c",
)

SD1_SHAPES = {
    "model.diffusion_model.input_blocks.0.0.weight": [320, 4, 3, 3],
    "model.diffusion_model.output_blocks.11.1.transformer_blocks.0.attn2.to_k.weight": [320, 768],
    "first_stage_model.post_quant_conv.weight": [4, 4, 1, 1],
}


def find_sd1(*folders: Path) -> Path | None:
    files = (file for folder in folders for file in sorted(folder.rglob("*.safetensors")))
    return next(filter(_is_sd1, files), None)


def _is_sd1(file: Path) -> bool:
    try:
        with safe_open(file, "pt") as stored:
            return all(stored.get_slice(k).get_shape() == shape for k, shape in SD1_SHAPES.items())
    except SafetensorError:
        return False
