"""Times the nodes. Other flags, such as --lowvram, go to ComfyUI on both sides."""

from __future__ import annotations

import argparse
import platform
import shutil
import sys
import tempfile
from pathlib import Path

import torch

from comfyui_mixsa.cli.client import WorkflowError
from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.jobs.settings import WORKING_SIDE

from ..harness import random_weights
from ..harness.host import device_flags, fastest_precision, import_host, precision_flags
from ..harness.server import serve


def main() -> None:
    parser = argparse.ArgumentParser("run.py benchmark", description=__doc__)
    parser.add_argument(
        "part",
        nargs="?",
        choices=("presets", "instant", "folder", "nodes", "concepts"),
        default="presets",
    )
    parser.add_argument("--size", type=int, default=WORKING_SIDE, help="for presets and concepts")
    parser.add_argument(
        "--checkpoint", type=Path, help="default: SD1.5's sizes with random weights"
    )
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="ROW", help="for presets and nodes"
    )
    parser.add_argument("--turns", type=int, choices=(1, 2, 3), default=3, help="for presets")
    parser.add_argument(
        "--precision",
        choices=("fp32", "bf16", "fp16"),
        default=fastest_precision(),
        help="for presets; default: the fastest here, %(default)s",
    )
    arguments, flags = parser.parse_known_args()
    if arguments.checkpoint and not arguments.checkpoint.is_file():
        parser.error(f"there is no file {arguments.checkpoint}")
    if arguments.part == "presets":
        flags += precision_flags(arguments.precision)
    import_host(*device_flags(), *flags)
    import comfy.model_management as host

    from . import concepts, folder, instant, presets, single_nodes

    device = host.get_torch_device_name(host.get_torch_device())
    print(
        f"{platform.machine()}, {device}, {torch.get_num_threads()} threads, torch "
        f"{torch.__version__}"
    )
    checkpoint = arguments.checkpoint
    if arguments.part in ("presets", "concepts") and not checkpoint:
        checkpoint = random_weights.full_size_folder() / random_weights.CHECKPOINT
    if arguments.part == "concepts":
        concepts.run(
            checkpoint, random_weights.full_size_folder() / random_weights.ADAPTER, arguments.size
        )
        return
    with tempfile.TemporaryDirectory() as base:
        Path(base, "custom_nodes").mkdir()
        shutil.copy(Path(__file__).with_name("probes.py"), Path(base, "custom_nodes"))
        with serve(Path(base), *flags, models=checkpoint and checkpoint.parent) as server:
            if arguments.part == "nodes":
                single_nodes.run(server, arguments.only)
            elif arguments.part == "folder":
                folder.run(server)
            elif arguments.part == "instant":
                instant.run(server)
            else:
                rows = (arguments.only, arguments.turns)
                presets.run(server, checkpoint, arguments.size, arguments.precision, *rows)


if __name__ == "__main__":
    try:
        with torch.inference_mode():
            main()
    except (MixSAError, WorkflowError) as error:
        sys.exit(str(error))
