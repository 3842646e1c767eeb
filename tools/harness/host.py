"""Makes a real ComfyUI importable in this process."""

from __future__ import annotations

import functools
import os
import sys

import torch

from .environment import host_path, model_folders


def fastest_precision() -> str:
    """By the name that the host's flags use."""
    if torch.accelerator.is_available():
        return "fp16"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"


def precision_flags(precision: str) -> list[str]:
    """These set the weights' type. A CPU computes in it only after `in_precision` too."""
    # Stable Diffusion's VAE overflows in fp16, so there the host chooses.
    return [f"--{precision}-unet"] + [f"--{precision}-vae"] * (precision != "fp16")


def device_flags() -> list[str]:
    """ComfyUI's launch flags for this machine: it assumes a GPU unless told otherwise."""
    given = os.environ.get("COMFYUI_FLAGS", "").split()
    return given if torch.accelerator.is_available() else ["--cpu", *given]


@functools.cache
def import_host(*flags: str) -> None:
    """Call before importing anything of ComfyUI's, which reads its flags on import."""
    # Ahead of the checkout, whose nodes/ has the name of the host's nodes.py.
    sys.path.insert(0, str(host_path()))
    from comfy.cli_args import args, parser

    parser.parse_args(["--use-pytorch-cross-attention", *flags], namespace=args)
    import folder_paths

    for folder in model_folders():
        folder_paths.add_model_folder_path("mixsa", str(folder))
