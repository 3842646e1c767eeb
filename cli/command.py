"""The `mixsa` command."""

from __future__ import annotations

import argparse
import shutil
import sys
from pathlib import Path

from ..mixsa_core.diffusion.presets import INSTANT, PRESET_NAMES
from .client import PACK, Client, WorkflowError, set_inputs

PACK_FILES = ("__init__.py", "cli", "nodes", "mixsa_core", "workflows", "web")


def copy_pack(destination: Path) -> None:
    destination.mkdir(parents=True)
    for name in PACK_FILES:
        copy = shutil.copytree if (PACK / name).is_dir() else shutil.copy2
        copy(PACK / name, destination / name)


def install(comfyui: Path) -> None:
    if not (comfyui / "custom_nodes").is_dir():
        sys.exit(f"{comfyui} has no custom_nodes folder. Name ComfyUI's own folder.")
    destination = comfyui / "custom_nodes" / "ComfyUI-MixSA"
    if destination.exists():
        sys.exit(f"{destination} exists. To replace it, delete it first.")
    copy_pack(destination)
    print(f"Copied the nodes to {destination}. Restart ComfyUI to load them.")


def sketch(
    photo: Path,
    reference: Path,
    output: Path,
    server: str,
    checkpoint: str | None,
    **settings: object,
) -> None:
    if output.exists() or output.suffix.lower() != ".png" or not output.parent.is_dir():
        sys.exit(f"{output} must be a new .png file, in a folder that exists.")
    client = Client(server)
    graph = client.sketch_graph(photo, reference, **settings)
    if checkpoint and settings.get("preset") != INSTANT:
        set_inputs(graph, "Checkpoint", ckpt_name=checkpoint)
    output.write_bytes(client.run(graph)["Save sketch"][0])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("mixsa", description="Draws a photo in a drawing's strokes.")
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("install", help="copy the nodes into a ComfyUI")
    command.add_argument("comfyui", type=Path, help="ComfyUI's folder")
    command.set_defaults(run=install)

    command = commands.add_parser("sketch", help="sketch a photo through a running ComfyUI")
    command.add_argument("photo", type=Path)
    command.add_argument("reference", type=Path, help="the drawing whose strokes to use")
    command.add_argument("output", type=Path, help="the PNG file to write")
    command.add_argument("--server", default="http://127.0.0.1:8188", help="default: %(default)s")
    command.add_argument("--checkpoint", help="its name in that ComfyUI; default: SD1.5")
    unset = argparse.SUPPRESS  # The workflow's own value stands.
    command.add_argument("--preset", choices=PRESET_NAMES, default=unset)
    command.add_argument("--zeta", type=float, default=unset, help="0 to 1: more of the reference")
    command.add_argument("--beta", type=float, default=unset, help="0 to 1: more of the photo")
    command.add_argument("--size", type=int, default=unset, help="the working size")
    command.add_argument("--detector", default=unset, help="teed, hed, canny or flow")
    command.add_argument("--match-strokes", action=argparse.BooleanOptionalAction, default=unset)
    command.set_defaults(run=sketch)

    values = vars(parser.parse_args(arguments))
    try:
        values.pop("run")(**values)
    except (WorkflowError, OSError) as error:
        sys.exit(f"mixsa: {error}")
