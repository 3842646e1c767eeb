"""Each picture node through the server, on small, large and many pictures, beside its peer."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from controlnet_aux.hed import ControlNetHED_Apache2, HEDdetector
from controlnet_aux.teed import TEEDdetector
from controlnet_aux.teed.ted import TED
from PIL import Image
from torch import Tensor

from comfyui_mixsa.cli.client import Graph
from comfyui_mixsa.mixsa_core.lines.networks.weights import NETWORKS
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.reading import from_pillow
from comfyui_mixsa.mixsa_core.pictures.tensors import resize
from comfyui_mixsa.nodes.detection import EdgeInit

from .. import samples
from ..harness.environment import model_folders
from ..harness.server import Server, add_node
from .timing import measure, measure_graph, print_header, print_row

Peer = Callable[[Image.Image], Image.Image]

TURNS = 9
INPUTS = {"512²": ((512, 512), 1), "4000×3000": ((3000, 4000), 1), "32 of 512²": ((512, 512), 32)}
COLOURING = {"paper": "A4", "dpi": 150, "line_mm": 0.8, "speck_mm": 3, "gap_mm": 3}
# Node, its values, and whether it takes a sketch, a photo or both.
CASES: dict[str, tuple[str, dict[str, Any], str]] = {
    "teed": ("MixSAEdgeInit", {"detector": "teed", "threshold": 0.55}, "photo"),
    "hed": ("MixSAEdgeInit", {"detector": "hed", "threshold": 0.55}, "photo"),
    "canny": ("MixSAEdgeInit", {"detector": "canny", "threshold": 0.55}, "photo"),
    "flow": ("MixSAEdgeInit", {"detector": "flow", "threshold": 0.55}, "photo"),
    "u2netp": ("MixSAU2NetMask", {"network": "u2netp"}, "photo"),
    "Prepare Photo": ("MixSAPreparePhoto", {"size": 512}, "photo"),
    "Prepare Drawing": (
        "MixSAPrepareDrawing",
        {"size": 512, "fit": "scale", "level": True},
        "sketch",
    ),
    "Sketch Binarize": ("MixSASketchBinarize", {"mode": "paper", "threshold": 230}, "sketch"),
    "Colouring Page": ("MixSAColouringPage", COLOURING, "sketch"),
    "Colouring Page, with photo": ("MixSAColouringPage", COLOURING, "both"),
    "SVG centerline": ("MixSASaveSVG", {"mode": "centerline", "filename_prefix": "a"}, "sketch"),
    "SVG outline": ("MixSASaveSVG", {"mode": "outline", "filename_prefix": "a"}, "sketch"),
}


def peers() -> dict[str, Peer]:
    found: dict[str, Peer] = {}
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    for name, network, detector in (
        ("teed", TED(), TEEDdetector),
        ("hed", ControlNetHED_Apache2(), HEDdetector),
    ):
        if file := NETWORKS[name].weights.find(model_folders()):
            network.load_state_dict(NETWORKS[name].load(file).state_dict())
            found[name] = detector(network.eval()).to(device)
    exports = (folder / "u2netp.onnx" for folder in model_folders())
    if export := next(filter(Path.is_file, exports), None):
        found["u2netp"] = _onnx_u2netp(export)
    return found


def _onnx_u2netp(file: Path) -> Peer:
    """rembg's steps on its own export. Installing rembg would change numpy and Pillow."""
    session = onnxruntime.InferenceSession(file)

    def cut_out(photo: Image.Image) -> Image.Image:
        small = np.asarray(photo.resize((320, 320), Image.Resampling.LANCZOS), np.float32)
        scaled = ((small / small.max() - 0.45) / 0.225).transpose(2, 0, 1)[None]
        saliency = session.run(None, {session.get_inputs()[0].name: scaled})[0][0, 0]
        mask = Image.fromarray((255 * saliency).astype(np.uint8)).resize(
            photo.size, Image.Resampling.LANCZOS
        )
        return Image.composite(photo, Image.new("RGB", photo.size, "white"), mask)

    return cut_out


def _time_peer(peer: Peer, photo: Tensor, count: int) -> float:
    """From an IMAGE to an IMAGE, as a node around it would, but with no server in between."""

    def work() -> None:
        torch.cat([from_pillow(peer(to_pillow(photo[0]))) for _ in range(count)])

    return measure(work).seconds


def run(server: Server, names: list[str]) -> None:
    print_header("Node", *(f"{name}: seconds (peer's)" for name in INPUTS))
    photo = samples.photo("chelsea")
    kinds = {
        "photo": photo,
        "sketch": EdgeInit.execute(resize(photo, (512, 512)), "teed", 0.55)[0],
    }
    for (kind, picture), (size, _) in itertools.product(kinds.items(), INPUTS.values()):
        to_pillow(resize(picture, size)[0].squeeze(-1)).save(server.input / f"{kind}{size[0]}.bmp")
    rivals, turns = peers(), itertools.count()

    def time_node(name: str, side: int, count: int) -> float:
        node, values, kind = CASES[name]
        graph: Graph = {}
        wires = {"image": "sketch", "photo": "photo"} if kind == "both" else {"image": kind}
        given = {}
        for wire, picture in wires.items():
            image = add_node(graph, wire, "MixSALoadPicture", image=f"{picture}{side}.bmp")
            given[wire] = add_node(graph, f"{wire}s", "RepeatImageBatch", image=image, amount=count)
            add_node(graph, f"Loaded {wire}", "Discard", value=given[wire])
        server.run(graph)  # Caches the input, and drops the last result.
        result = add_node(graph, f"Timed {next(turns)}", node, **given, **values)
        if node != "MixSASaveSVG":
            add_node(graph, "Done", "Discard", value=result)
        return measure_graph(server, graph).seconds

    for name in names or CASES:
        cells = []
        for size, count in INPUTS.values():
            sides = [partial(time_node, name, size[0], count)]
            if name in rivals:
                sides.append(partial(_time_peer, rivals[name], resize(photo, size), count))
            timed = [[side() for side in sides] for _ in range(TURNS if count == 1 else 3)]
            ours, *theirs = np.median(timed, axis=0)
            cells.append(f"{ours:.2f}" + "".join(f" ({seconds:.2f})" for seconds in theirs))
        print_row([name, *cells])
