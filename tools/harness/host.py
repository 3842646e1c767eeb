"""Makes a real ComfyUI importable in this process."""

from __future__ import annotations

import functools
import sys

import torch

from .environment import host_path, model_folders


def device_flags() -> list[str]:
    """ComfyUI's launch flags for this machine: it assumes a GPU unless told otherwise."""
    return [] if torch.accelerator.is_available() else ["--cpu"]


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
