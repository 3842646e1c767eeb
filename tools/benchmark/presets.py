"""Whole pictures: MixSA Sketch's presets against the paper's procedure on diffusers."""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import comfy.sd
import torch
from torch import Tensor

from comfyui_mixsa.cli.client import Graph, node_id, set_inputs
from comfyui_mixsa.mixsa_core.diffusion.mixing import PAPER_BETA, PAPER_ZETA
from comfyui_mixsa.mixsa_core.diffusion.presets import PRESETS
from comfyui_mixsa.mixsa_core.finishing.finish import PAPER_THRESHOLD, finish
from comfyui_mixsa.mixsa_core.lines.detectors import DEFAULT_THRESHOLD
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.tensors import to_grey
from comfyui_mixsa.nodes.detection import EdgeInit

from .. import samples
from ..harness.server import Server, add_node, in_precision
from .literal import LiteralMixSA, diffusers_unet
from .timing import Cost, measure, measure_graph, print_header, print_row

JOBS = {"first": ("astronaut", 0.4), "next photo": ("camera", 0.4), "new zeta": ("camera", 0.6)}

# The paper's procedure starts from a plain outline, and so do the rows that are compared with it.
SETTINGS = {name: {"preset": name, "match_strokes": False} for name in PRESETS}
SETTINGS["fast, match_strokes"] = {"preset": "fast", "match_strokes": True}


@dataclass(frozen=True)
class Run:
    computed_in: str
    evaluations: int
    calls: int
    cost: Cost


def _named(types: Iterable[str]) -> str:
    return ", ".join(sorted({name.removeprefix("torch.") for name in types}))


def time_the_paper(checkpoint: Path, side: int, between: Callable[[], None]) -> list[Run]:
    """One picture with two guidance branches, and with one. It pauses three times for `between`."""
    model, clip, vae = comfy.sd.load_checkpoint_guess_config(str(checkpoint))[:3]
    literal = LiteralMixSA(diffusers_unet(model.model).to(model.load_device))
    photo, reference = samples.photo("astronaut", (side, side)), samples.drawing("charcoal", side)
    prompt = clip.encode("").to(model.load_device, literal.unet.dtype)
    inverted, computed_in = [], set()
    literal.unet.conv_in.register_forward_hook(lambda _, __, out: computed_in.add(str(out.dtype)))

    def outline() -> Tensor:
        return EdgeInit.execute(photo, "teed", DEFAULT_THRESHOLD, resolution=side)[0]

    def invert(literal: LiteralMixSA, picture: Callable[[], Tensor]) -> None:
        latent = model.model.process_latent_in(vae.encode(picture())).to(prompt.device)
        inverted.append(literal.invert(latent, prompt, record=picture is not outline))

    def draw(branches: int) -> None:
        (start, _), (_, strokes), (_, texture) = inverted
        prompts = torch.cat([prompt] * branches)
        latent = literal.sample(start, prompts, strokes, texture, PAPER_ZETA, PAPER_BETA)
        decoded = vae.decode(model.model.process_latent_out(latent))
        finish(to_grey(decoded)[0], "paper", PAPER_THRESHOLD)

    invert(LiteralMixSA(literal.unet, steps=1), outline)  # Warms it up, as the server is.
    inverted.clear()
    inversions = []
    for picture in (outline, lambda: reference, lambda: photo):
        inversions.append(measure(partial(invert, literal, picture)))
        between()
    inverting, runs = literal.evaluations, []
    for branches in (2, 1):
        literal.evaluations = inverting
        parts = [*inversions, measure(partial(draw, branches))]
        cost = Cost(sum(part.seconds for part in parts), max(part.gigabytes for part in parts))
        runs.append(Run(_named(computed_in), literal.evaluations, 4 * literal.steps, cost))
    return runs


def _counted_graph(server: Server, checkpoint: Path, precision: str) -> Graph:
    """Run once already, which loads the networks: neither side is charged for that."""
    files = (server.input / "photo.png", server.input / "reference.png")
    to_pillow(samples.photo("chelsea")[0]).save(files[0])
    to_pillow(samples.drawing("marker", 512)[0]).save(files[1])
    graph = server.sketch_graph(*files, preset="fast", size=64, match_strokes=False)
    set_inputs(graph, "Checkpoint", ckpt_name=checkpoint.name)
    counted = add_node(graph, "Count", "CountEvaluations", model=[node_id(graph, "Checkpoint"), 0])
    set_inputs(graph, "MixSA Sketch", model=counted)
    server.run(in_precision(graph, precision))
    return graph


def _time_graph(server: Server, graph: Graph) -> Run:
    before = server.log.stat().st_size
    cost = measure_graph(server, graph)
    said = server.log.read_bytes()[before:].decode(errors="replace")
    batches, types = zip(*re.findall(r"UNet call: (\d+) in ([\w.]+)", said), strict=True)
    return Run(_named(types), sum(map(int, batches)), len(batches), cost)


def run(
    server: Server, checkpoint: Path, side: int, precision: str, only: list[str], turns: int
) -> None:
    if unknown := set(only) - set(SETTINGS):
        sys.exit(f"There is no row {unknown.pop()!r}. The rows are {list(SETTINGS)}.")
    graph, chosen = _counted_graph(server, checkpoint, precision), only or list(SETTINGS)
    ours: dict[tuple[str, str], list[Run]] = {(p, job): [] for p in chosen for job in JOBS}

    def take_turn(*presets: str) -> None:
        for preset, (job, (photo, zeta)) in itertools.product(presets, JOBS.items()):
            if len(ours[preset, job]) == turns:
                continue
            turn = len(SETTINGS) * len(ours[preset, job]) + list(SETTINGS).index(preset)
            pictures = {
                "Photo": (photo, samples.photo(photo, (side, side))),
                "Reference": ("charcoal", samples.drawing("charcoal", side)),
            }
            for title, (name, picture) in pictures.items():
                # Shifted, so that no turn finds the last one's inversions in the cache.
                to_pillow(picture[0].roll(turn, 1)).save(server.input / f"{name}{turn}.png")
                set_inputs(graph, title, image=f"{name}{turn}.png")
            set_inputs(graph, "MixSA Sketch", **SETTINGS[preset], zeta=zeta, size=side)
            ours[preset, job].append(_time_graph(server, graph))
            print(preset, job, f"{ours[preset, job][-1].cost.seconds:.2f} s", file=sys.stderr)

    # A machine's speed drifts, so the short presets take their turns amid the long baseline.
    short = (name for name in chosen if name != "paper")
    guided, unguided = time_the_paper(checkpoint, side, partial(take_turn, *short))
    if "paper" in chosen:
        take_turn("paper")
    rows = {("the paper on diffusers", "any"): [guided], ("one branch", "any"): [unguided], **ours}
    work = ("Computed in", "UNet evaluations", "Calls")
    print_header("Procedure", "Picture", *work, "Seconds", "Speed", "Against one branch", "Peak GB")
    for names, runs in rows.items():
        seconds, last = median(each.cost.seconds for each in runs), runs[-1]
        speeds = (guided.cost.seconds / seconds, unguided.cost.seconds / seconds)
        peak = max(each.cost.gigabytes for each in runs)
        print_row([*names, last.computed_in, last.evaluations, last.calls, seconds, *speeds, peak])
