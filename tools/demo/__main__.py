"""Sketches a photo through a real ComfyUI server: at once, and then with Stable Diffusion."""

from __future__ import annotations

import argparse
import io
import shutil
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageOps

from comfyui_mixsa.cli.client import Graph, WorkflowError, set_inputs
from comfyui_mixsa.mixsa_core.diffusion.presets import INSTANT, PRESET_NAMES
from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.lines.networks.weights import NETWORKS, HubFile
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.reading import read_picture
from comfyui_mixsa.mixsa_core.pictures.sheet import labelled_grid

from ..harness.checkpoints import SD15, find_sd1
from ..harness.environment import HOME, host_path, model_folders
from ..harness.host import device_flags, fastest_precision, precision_flags
from ..harness.server import in_precision, serve, use_miniature
from ..samples import STARTERS

MINIATURE_SIDE = 256
CELL = (512, 512)
DOWNLOADS = HOME / "models" / "checkpoints"


def obtain(weights: HubFile, folder: Path, otherwise: str) -> Path | None:
    print(f"Downloading {weights.name}", flush=True)
    try:
        return weights.download(folder)
    except MixSAError as error:
        print(f"{error}\n{otherwise}", flush=True)
        return None


def save(sketch: bytes, pictures: list[Image.Image], by: str, folder: Path) -> None:
    result = Image.open(io.BytesIO(sketch))
    cells = [ImageOps.pad(cell, CELL, color="white") for cell in (*pictures, result)]
    strip = labelled_grid([cells], ["photo", "reference", "result"], caption=f"Drawn by: {by}")
    folder.mkdir(parents=True, exist_ok=True)
    for kind, picture in (("sketch", result), ("strip", strip)):
        picture.save(file := folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{by}-{kind}.png")
        print(f"Wrote {file}", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("run.py demo", description=__doc__)
    parser.add_argument("pictures", nargs="*", type=Path, metavar="PHOTO REFERENCE")
    parser.add_argument("--checkpoint", type=Path, help="an SD1.x checkpoint file")
    parser.add_argument("--miniature", action="store_true", help="use the test model in its place")
    parser.add_argument("--preset", choices=PRESET_NAMES, help="instant stops after the first")
    parser.add_argument("--match-strokes", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--output", type=Path, default=Path("output"), help="a folder")
    arguments = parser.parse_args()
    if len(arguments.pictures) not in (0, 2):
        parser.error("give a photo and a reference drawing, or neither")
    if arguments.checkpoint and not arguments.checkpoint.is_file():
        parser.error(f"there is no file {arguments.checkpoint}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    files = arguments.pictures or [STARTERS / "photo.jpg", STARTERS / "pencil.png"]
    pictures = [to_pillow(read_picture(file)[0]) for file in files]
    teed, folders = NETWORKS["teed"].weights, model_folders()
    has_teed = teed.find(folders) or obtain(teed, folders[0], "Using the detector flow instead.")
    detector = "teed" if has_teed else "flow"
    checkpoint = arguments.checkpoint or find_sd1(host_path() / "models" / "checkpoints", DOWNLOADS)
    models = checkpoint.parent if checkpoint else DOWNLOADS

    if "--cpu" in device_flags() and shutil.which("nvidia-smi"):
        print("This torch cannot use your NVIDIA card, so the CPU draws. See pytorch.org.")

    # Left to itself, the host picks well for a GPU, and fp32 for any CPU.
    bf16 = fastest_precision() == "bf16" and not arguments.miniature
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base,
        serve(Path(base), *precision_flags("bf16") * bf16, models=models) as server,
    ):

        def graph_for(preset: str, **settings: object) -> Graph:
            return server.sketch_graph(
                files[0], files[1], preset=preset, detector=detector, **settings
            )

        def draw(graph: Graph, by: str) -> None:
            print(f"Drawing with {by} and {detector}.", flush=True)
            save(
                server.run(graph)["Save sketch"][0], pictures, f"{by}-{detector}", arguments.output
            )

        draw(graph_for(INSTANT), INSTANT)
        if arguments.preset == INSTANT:
            return
        preset = arguments.preset or ("fast" if "--cpu" in device_flags() else "paper")
        graph = graph_for(preset, match_strokes=arguments.match_strokes)
        if arguments.miniature:
            set_inputs(graph, "MixSA Sketch", size=MINIATURE_SIDE)
            draw(use_miniature(graph), f"miniature-{preset}")
        elif checkpoint := checkpoint or obtain(SD15, DOWNLOADS, "The sketch above needs none."):
            set_inputs(graph, "Checkpoint", ckpt_name=checkpoint.name)
            draw(in_precision(graph, "bf16") if bf16 else graph, f"{checkpoint.stem}-{preset}")


if __name__ == "__main__":
    try:
        main()
    except (MixSAError, WorkflowError) as error:
        sys.exit(str(error))
