"""Whole pictures: MixSA Sketch's presets against the paper's procedure on diffusers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import comfy.model_management
import comfy.sd
import torch

from comfyui_mixsa.cli.client import node_id, set_inputs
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
from .timing import measure, measure_graph, print_header, print_row


def _named(types: Iterable[str]) -> str:
    return ", ".join(sorted({name.removeprefix("torch.") for name in types}))


def time_the_paper(checkpoint: Path, side: int) -> tuple[float, float]:
    """Seconds for one picture with two guidance branches, and with one."""
    model, clip, vae = comfy.sd.load_checkpoint_guess_config(str(checkpoint))[:3]
    literal = LiteralMixSA(diffusers_unet(model.model).to(model.load_device))
    photo, reference = samples.photo("astronaut", (side, side)), samples.drawing("charcoal", side)
    prompt = clip.encode("").to(model.load_device, literal.unet.dtype)
    inverted, computed_in = [], set()
    literal.unet.conv_in.register_forward_hook(lambda _, __, out: computed_in.add(str(out.dtype)))

    def invert(literal: LiteralMixSA) -> None:
        outline = EdgeInit.execute(photo, "teed", DEFAULT_THRESHOLD, resolution=side)[0]
        for picture in (outline, reference, photo):
            latent = model.model.process_latent_in(vae.encode(picture)).to(prompt.device)
            inverted.append(literal.invert(latent, prompt, record=picture is not outline))

    def draw(branches: int) -> None:
        (start, _), (_, strokes), (_, texture) = inverted
        prompts = torch.cat([prompt] * branches)
        latent = literal.sample(start, prompts, strokes, texture, PAPER_ZETA, PAPER_BETA)
        decoded = vae.decode(model.model.process_latent_out(latent))
        finish(to_grey(decoded)[0], "paper", PAPER_THRESHOLD)

    invert(LiteralMixSA(literal.unet, steps=1))  # Warms it up, as the server is.
    inverted.clear()
    inversions = measure(lambda: invert(literal))
    inverting, seconds = literal.evaluations, []
    for branches, name in ((2, "the paper on diffusers"), (1, "the same with one branch")):
        literal.evaluations = inverting
        sampling = measure(partial(draw, branches))
        seconds.append(inversions.seconds + sampling.seconds)
        peak = max(inversions.gigabytes, sampling.gigabytes)
        work = [name, "any", _named(computed_in), literal.evaluations, 4 * literal.steps]
        print_row([*work, seconds[-1], seconds[0] / seconds[-1], "", peak])
    comfy.model_management.unload_all_models()
    return seconds[0], seconds[1]


def run(server: Server, checkpoint: Path, side: int, precision: str) -> None:
    print_header(
        "Procedure",
        "Picture",
        "Computed in",
        "UNet evaluations",
        "Calls",
        "Seconds",
        "Speed",
        "Against one branch",
        "Peak GB",
    )
    guided, unguided = time_the_paper(checkpoint, side)

    for name in ("chelsea", "astronaut", "camera"):
        to_pillow(samples.photo(name, (side, side))[0]).save(server.input / f"{name}.png")
    for name in ("marker", "charcoal"):
        to_pillow(samples.drawing(name, side)[0]).save(server.input / f"{name}.png")
    graph = server.sketch_graph(
        server.input / "chelsea.png",
        server.input / "marker.png",
        preset="fast",
        size=64,
        match_strokes=False,
    )
    set_inputs(graph, "Checkpoint", ckpt_name=checkpoint.name)
    counted = add_node(graph, "Count", "CountEvaluations", model=[node_id(graph, "Checkpoint"), 0])
    set_inputs(graph, "MixSA Sketch", model=counted)
    server.run(
        in_precision(graph, precision)
    )  # Loads the networks, which neither side is charged for.

    set_inputs(graph, "Reference", image="charcoal.png")
    for preset in reversed(PRESETS):
        jobs = {
            "first": ("astronaut", 0.4),
            "next photo": ("camera", 0.4),
            "new zeta": ("camera", 0.6),
        }
        for job, (photo, zeta) in jobs.items():
            set_inputs(graph, "Photo", image=f"{photo}.png")
            set_inputs(graph, "MixSA Sketch", preset=preset, zeta=zeta, size=side)
            before = server.log.stat().st_size
            cost = measure_graph(server, graph)
            said = server.log.read_bytes()[before:].decode(errors="replace")
            batches, types = zip(*re.findall(r"UNet call: (\d+) in ([\w.]+)", said), strict=True)
            work = [preset, job, _named(types), sum(map(int, batches)), len(batches)]
            speeds = (guided / cost.seconds, unguided / cost.seconds)
            print_row([*work, cost.seconds, *speeds, cost.gigabytes])
