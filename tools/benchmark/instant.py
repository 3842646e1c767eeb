"""The preset `instant` through the server, in turns with a plain line-art network."""

from __future__ import annotations

from statistics import median

import torch
from controlnet_aux.lineart import Generator, LineartDetector

from comfyui_mixsa.cli.client import Graph
from comfyui_mixsa.mixsa_core.jobs.settings import WORKING_SIDE
from comfyui_mixsa.mixsa_core.lines.detectors import DEFAULT_THRESHOLD, Detector
from comfyui_mixsa.mixsa_core.lines.weighted import photo_lines
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.reading import from_pillow
from comfyui_mixsa.mixsa_core.pictures.tensors import Size, resize
from comfyui_mixsa.nodes.host.detectors import network

from .. import samples
from ..harness.server import Server, add_node
from .timing import Cost, measure, measure_graph, print_header, print_row

SMALL = (WORKING_SIDE, WORKING_SIDE)
PAGES = {
    "4000×3000 in one piece": ((3000, 4000), 0),
    "1000×750 in tiles": ((750, 1000), 10_000),
    "2000×1500 in tiles": ((1500, 2000), 10_000),
    "4000×3000 in tiles": ((3000, 4000), 10_000),
}


def time_sketch(server: Server, name: str, size: Size, seed: int, **settings: object) -> Cost:
    """`seed` picks the reference: a new one for each number."""
    reference = resize(samples.starter("hatching"), (600 + seed,) * 2)
    graph: Graph = {}
    loaded = {}
    for title, picture in (("image", samples.photo(name, size)), ("reference", reference)):
        to_pillow(picture[0]).save(server.input / f"{title}.bmp")
        loaded[title] = add_node(graph, title, "MixSALoadPicture", image=f"{title}.bmp")
        add_node(graph, f"Loaded {title}", "Discard", value=loaded[title])
    server.run(graph)  # Reading the files is charged to neither side.
    values = {"preset": "instant", "zeta": 0.4, "beta": 0.5, **loaded, **settings}
    add_node(graph, "Done", "Discard", value=add_node(graph, "Sketch", "MixSASketch", **values))
    return measure_graph(server, graph)


def run(server: Server) -> None:
    # Its time does not depend on its weights.
    peer = LineartDetector(Generator(3, 1, 3).eval(), Generator(3, 1, 3).eval())
    peer.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    detector = Detector("teed", DEFAULT_THRESHOLD, network)

    def turn(seed: int, name: str, other: str) -> dict[str, float]:
        photo = samples.photo(name, SMALL)
        return {
            "controlnet-aux lineart": measure(
                lambda: from_pillow(peer(to_pillow(photo[0])))
            ).seconds,
            "a new reference": time_sketch(server, other, SMALL, seed).seconds,
            "the next photo": time_sketch(server, name, SMALL, seed).seconds,
            "the next photo, flow": time_sketch(server, name, SMALL, seed, detector="flow").seconds,
            "the lines alone": measure(lambda: photo_lines(photo, SMALL, detector)).seconds,
        }

    names = samples.PHOTOS
    # The first turn loads the networks and the libraries.
    _, *turns = (
        turn(seed, name, names[seed % len(names) - 1]) for seed, name in enumerate(names * 2)
    )
    print_header("At 512²", "Seconds", "Against lineart")
    for job in turns[0]:
        ratios = (each[job] / each["controlnet-aux lineart"] for each in turns)
        print_row([job, median(each[job] for each in turns), median(ratios)])

    print_header("Page", "Seconds", "Seconds a megapixel", "Peak GB")
    for label, (size, page_size) in PAGES.items():
        cost = time_sketch(server, "coffee", size, 0, page_size=page_size)
        print_row([label, cost.seconds, 1e6 * cost.seconds / size[0] / size[1], cost.gigabytes])
