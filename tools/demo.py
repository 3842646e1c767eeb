"""Sketches a photo with the shipped workflow, through a real ComfyUI server on loopback."""

from __future__ import annotations

import argparse
import io
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from comfyui_mixsa.cli.client import Graph, WorkflowError, node_id, set_inputs
from comfyui_mixsa.mixsa_core.diffusion.presets import PRESETS
from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.jobs.settings import WORKING_SIDE
from comfyui_mixsa.mixsa_core.lines.networks.weights import NETWORKS, HubFile
from comfyui_mixsa.mixsa_core.pictures.files import read_picture, to_pillow
from comfyui_mixsa.mixsa_core.pictures.sheet import labelled_grid

from . import samples
from .checkpoints import SD15, find_sd1
from .environment import HOME, host_path, model_folders
from .host import device_flags
from .server import add_node, serve, use_miniature

MINIATURE_SIDE = 256


def obtain(weights: HubFile, folder: Path, instead: str) -> Path | None:
    print(f"Downloading {weights.name}", flush=True)
    try:
        return weights.download(folder)
    except MixSAError as error:
        print(f"{error}\nUsing {instead} instead.", flush=True)
        return None


def show_outline(graph: Graph) -> None:
    """Adds the separate nodes that draw the outline which MixSA Sketch starts from."""
    sketch = graph[node_id(graph, "MixSA Sketch")]["inputs"]
    size = sketch["size"]
    edges = {
        "detector": sketch["detector"],
        "threshold": sketch["edge_threshold"],
        "resolution": size,
    }
    photo = add_node(graph, "Working photo", "MixSAPreparePhoto", image=sketch["image"], size=size)
    if sketch["match_strokes"]:
        drawing = {"image": sketch["reference"], "size": size, "fit": "scale", "level": True}
        edges["reference"] = add_node(graph, "Working reference", "MixSAPrepareDrawing", **drawing)
    outline = add_node(graph, "Edges", "MixSAEdgeInit", image=photo, **edges)
    add_node(graph, "Outline", "PreviewImage", images=outline)


def main() -> None:
    parser = argparse.ArgumentParser("run.py demo", description=__doc__)
    parser.add_argument("pictures", nargs="*", type=Path, metavar="PHOTO REFERENCE")
    parser.add_argument("--checkpoint", type=Path, help="an SD1.x checkpoint file")
    parser.add_argument("--miniature", action="store_true", help="use the bundled test model")
    parser.add_argument("--preset", choices=PRESETS)
    parser.add_argument("--match-strokes", action="store_true")
    parser.add_argument("--output", type=Path, default=Path("output"), help="a folder")
    arguments = parser.parse_args()
    if len(arguments.pictures) not in (0, 2):
        parser.error("give a photo and a reference drawing, or neither")
    if arguments.checkpoint and not arguments.checkpoint.is_file():
        parser.error(f"there is no file {arguments.checkpoint}")
    pictures = [read_picture(file) for file in arguments.pictures]

    checkpoint, downloads = arguments.checkpoint, HOME / "models" / "checkpoints"
    if not checkpoint and not arguments.miniature:
        checkpoint = find_sd1(host_path() / "models" / "checkpoints", downloads) or obtain(
            SD15, downloads, "the bundled miniature, a test model that draws far worse than SD,"
        )
    teed = NETWORKS["teed"].weights
    has_teed = teed.find(model_folders()) or obtain(teed, model_folders()[0], "Canny")
    slow = checkpoint and "--cpu" in device_flags()
    side = WORKING_SIDE if checkpoint else MINIATURE_SIDE
    settings: dict[str, Any] = {
        "preset": arguments.preset or ("fast" if slow else "paper"),
        "detector": "teed" if has_teed else "canny",
        "match_strokes": arguments.match_strokes,
        "size": side,
    }
    model = checkpoint.stem if checkpoint else "miniature"
    print(f"Drawing with {model}, {settings['detector']} and the {settings['preset']} preset.")

    pictures = pictures or [samples.photo("camera"), samples.drawing("pencil", side)]
    photo, reference = (to_pillow(picture[0]) for picture in pictures)
    folder = checkpoint.parent if checkpoint else None
    with tempfile.TemporaryDirectory() as base, serve(Path(base), models=folder) as server:
        files = arguments.pictures or [Path(base, "photo.png"), Path(base, "reference.png")]
        if not arguments.pictures:
            photo.save(files[0])
            reference.save(files[1])
        graph = server.sketch_graph(*files, **settings)
        show_outline(graph)
        if checkpoint:
            set_inputs(graph, "Checkpoint", ckpt_name=checkpoint.name)
        else:
            use_miniature(graph)
        made = server.run(graph)

    sketch, outline = (
        Image.open(io.BytesIO(made[title][0])) for title in ("Save sketch", "Outline")
    )
    cells = [
        ImageOps.pad(cell, outline.size, color="white")
        for cell in (photo, outline, reference, sketch)
    ]
    labels = ["photo", "outline", "reference", "result"]
    strip = labelled_grid([cells], labels, caption=f"Drawn by: {model}")
    arguments.output.mkdir(parents=True, exist_ok=True)
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{model}-{settings['detector']}"
    for kind, picture in (("sketch", sketch), ("strip", strip)):
        picture.save(file := arguments.output / f"{stem}-{kind}.png")
        print(f"Wrote {file}")


if __name__ == "__main__":
    try:
        main()
    except (MixSAError, WorkflowError) as error:
        sys.exit(str(error))
