"""The edge and subject networks, under ComfyUI's memory manager."""

from __future__ import annotations

import functools
from pathlib import Path

import comfy.model_management
import folder_paths
import torch
from comfy.model_patcher import ModelPatcher
from torch import Tensor

from ...mixsa_core.lines.detectors import Network
from ...mixsa_core.lines.networks.weights import NETWORKS

MODEL_FOLDER = "mixsa"
# The widest activations: two 64-channel maps and their skips, in single precision.
BYTES_PER_PIXEL = 1536


def register_model_folder() -> None:
    folder_paths.add_model_folder_path(
        MODEL_FOLDER, str(Path(folder_paths.models_dir, MODEL_FOLDER))
    )


def network(name: str) -> Network:
    """It is found, or downloaded, when it is first run."""
    return functools.partial(_run, name)


def _run(name: str, rgb: Tensor, *hints: Tensor) -> Tensor:
    patcher = _load(name, _weights_file(name))
    needed = BYTES_PER_PIXEL * rgb[:, 0].numel()
    comfy.model_management.load_models_gpu([patcher], needed, force_full_load=True)
    device = patcher.load_device
    # Under --novram the host leaves the weights of plain layers behind, even when told not to.
    weights = {key: weight.to(device) for key, weight in patcher.model.state_dict().items()}
    given = (rgb.to(device, memory_format=torch.channels_last), *(h.to(device) for h in hints))
    return torch.func.functional_call(patcher.model, weights, given).cpu()


def _weights_file(name: str) -> Path:
    ours = [Path(folder) for folder in folder_paths.get_folder_paths(MODEL_FOLDER)]
    packs = folder_paths.get_folder_paths("custom_nodes")
    borrowed = [Path(folder, "comfyui_controlnet_aux", "ckpts") for folder in packs]
    return NETWORKS[name].weights.find(ours + borrowed) or NETWORKS[name].download(ours[0])


@functools.cache
def _load(name: str, file: Path) -> ModelPatcher:
    device = comfy.model_management.get_torch_device()
    # Torch has no public name for this in the versions that the host supports.
    has_bf16 = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return ModelPatcher(
        NETWORKS[name].load(file, bf16=device.type == "cpu" and has_bf16()),
        load_device=device,
        offload_device=comfy.model_management.unet_offload_device(),
    )
