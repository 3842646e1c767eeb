"""What reading and writing add to a training set, and what `mixsa` adds to one sketch."""

from __future__ import annotations

import subprocess
import sys
from functools import partial
from statistics import median

from comfyui_mixsa.cli.client import Graph
from comfyui_mixsa.mixsa_core.jobs.settings import WORKING_SIDE
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.tensors import Size

from .. import samples
from ..harness.server import Server, add_node
from .timing import measure, measure_graph, print_header, print_row

COUNT, TURNS = 8, 3
SIZES = {"512²": (WORKING_SIDE, WORKING_SIDE), "4000×3000": (3000, 4000)}
COMMAND = "import tools; from comfyui_mixsa.cli.command import main; main()"


def run(server: Server) -> None:
    print_header("JPEGs of", "Folder job: seconds a pair", "Against MixSA Sketch", "mixsa sketch")
    for label, size in SIZES.items():
        turns = [_turn(server, size, f"{size[0]}-{turn}") for turn in range(TURNS)]
        ours, ratio, command = map(median, zip(*turns, strict=True))
        print_row([label, ours, ratio, command])


def _turn(server: Server, size: Size, name: str) -> tuple[float, float, float]:
    """The node is given the same square that the job draws, loaded already."""
    (folder := server.input / name).mkdir()
    photo = to_pillow(samples.photo("coffee", size)[0])
    for number in range(COUNT):
        photo.save(folder / f"{number}.jpg", quality=90)
    graph: Graph = {}
    reference = add_node(graph, "Reference", "MixSALoadPicture", image="mixsa/pencil.png")
    values = {"reference": reference, "preset": "instant", "zeta": 0.4, "beta": 0.5}
    folders = {"input_folder": name, "output_folder": name, "shard_index": 0, "shard_count": 1}
    job = dict(graph)
    add_node(job, "Job", "MixSASketchFolder", **values, **folders, pairs="square")
    ours = measure_graph(server, job).seconds

    square = next(server.output.glob(f"{name}/photos/*.png")).relative_to(server.output)
    image = add_node(graph, "Photo", "MixSALoadPicture", image=f"{square.as_posix()} [output]")
    batch = add_node(graph, "Batch", "RepeatImageBatch", image=image, amount=COUNT)
    add_node(graph, "Loaded", "Discard", value=batch)
    server.run(graph)
    add_node(
        graph,
        "Done",
        "Discard",
        value=add_node(graph, "Sketch", "MixSASketch", image=batch, **values),
    )
    node = measure_graph(server, graph).seconds

    files = (folder / "0.jpg", samples.STARTERS / "pencil.png", server.output / f"{name}.png")
    command = [sys.executable, "-c", COMMAND, "sketch", *map(str, files), "--server", server.url]
    seconds = measure(
        partial(subprocess.run, [*command, "--preset", "instant"], check=True)
    ).seconds
    return ours / COUNT, ours / node, seconds
