"""The whole method in one node, for a photo or a batch of frames."""

from __future__ import annotations

from typing import Any

import comfy.model_management
from comfy_api.latest import io
from torch import Tensor

from ..mixsa_core.diffusion.presets import INSTANT, PRESET_NAMES
from ..mixsa_core.errors import MixSAError
from ..mixsa_core.jobs.settings import Settings
from ..mixsa_core.jobs.sketcher import Sketcher
from ..mixsa_core.lines.foreground import SEGMENTERS
from ..mixsa_core.pictures.tensors import opaque_rgb
from . import sockets
from .host.detectors import network
from .host.diffuser import Checkpoint, Diffuser
from .host.progress import Progress, notify

CHECKPOINT_INPUTS = ("model", "clip", "vae")
RARE_INPUTS = (
    "match_strokes",
    "edge_threshold",
    "size",
    "page_size",
    "reference_fit",
    "level_reference",
)
UNUSED = "The instant preset does not load it."


def sketch_inputs(*photos: io.Input) -> list[io.Input]:
    return [
        io.Model.Input(
            "model", optional=True, lazy=True, tooltip=f"An SD1.x model, with any LoRA. {UNUSED}"
        ),
        io.Clip.Input(
            "clip", optional=True, lazy=True, tooltip=f"The checkpoint's text encoder. {UNUSED}"
        ),
        io.Vae.Input("vae", optional=True, lazy=True, tooltip=f"The checkpoint's VAE. {UNUSED}"),
        *photos,
        io.Image.Input("reference", tooltip="The drawing whose strokes to use."),
        io.Combo.Input(
            "preset",
            options=list(PRESET_NAMES),
            tooltip="instant needs no checkpoint, and takes about a second. The others go on with "
            "Stable Diffusion: paper in the published steps, balanced and fast in about a fifth "
            "and a fourteenth of them.",
        ),
        sockets.zeta(),
        sockets.beta(),
        io.Combo.Input(
            "foreground",
            options=["off", *SEGMENTERS],
            default=Settings.foreground,
            optional=True,
            tooltip="Draws only the main subject, found by this network.",
        ),
        io.Boolean.Input(
            "match_strokes",
            default=Settings.match_strokes,
            optional=True,
            tooltip="Stable Diffusion starts from the instant drawing. Off, it starts from the "
            "paper's plain outline.",
        ),
        sockets.detector(optional=True),
        sockets.edge_threshold("edge_threshold", optional=True),
        sockets.working_side("size", optional=True),
        io.Int.Input(
            "page_size",
            default=Settings.page_size,
            min=0,
            max=10_000,
            step=64,
            optional=True,
            tooltip="Above the working size, draws up to this many pixels squared, in tiles, "
            "to keep a large photo's detail. 0 draws it in one piece.",
        ),
        sockets.fit("reference_fit", optional=True),
        sockets.level("level_reference", optional=True),
        sockets.options(),
    ]


def progress_for(values: dict[str, Any]) -> Progress:
    return Progress(None if values["preset"] == INSTANT else values.get("model"))


def sketcher_for(reference: Tensor, values: dict[str, Any], progress: Progress) -> Sketcher:
    parts = {name: values.get(name) for name in CHECKPOINT_INPUTS}
    settings = Settings(**{name: value for name, value in values.items() if name not in parts})
    if len(reference) != 1:
        raise MixSAError(
            f"This node takes one reference, not {len(reference)}. "
            "To blend several, chain Capture Ref Attention nodes."
        )
    reference, device = opaque_rgb(reference), comfy.model_management.get_torch_device()
    if settings.preset == INSTANT:
        return Sketcher(reference, settings, network, device, progress.over)
    if missing := [name for name, part in parts.items() if part is None]:
        raise MixSAError(
            f"The preset '{settings.preset}' runs Stable Diffusion. Connect {', '.join(missing)} "
            f"from Load Checkpoint, or choose the preset '{INSTANT}', which needs none."
        )
    diffuser = Diffuser(Checkpoint(**parts), reference, settings, progress)
    return Sketcher(reference, settings, network, device, progress.over, diffuser)


class LazyCheckpoint:
    @classmethod
    def check_lazy_status(cls, preset: str, **inputs: Any) -> list[str]:
        # An input that waits to be computed is None; one that is not connected is absent.
        waiting = [name for name in CHECKPOINT_INPUTS if inputs.get(name, ...) is None]
        return [] if preset == INSTANT else waiting


class Sketch(LazyCheckpoint, io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSASketch",
            display_name="MixSA Sketch",
            category=sockets.CATEGORY,
            description="Draws a photo in the strokes of a reference drawing.",
            search=["sketch", "line art", "lineart", "photo to drawing", "pencil", "ink", "style"],
            rare=RARE_INPUTS,
            inputs=[
                *sketch_inputs(io.Image.Input("image", tooltip="A photo, or a batch of frames.")),
                io.Image.Input(
                    "outline",
                    optional=True,
                    tooltip="The photo's lines from any pack, dark on light or light on dark. "
                    "They take the detector's place.",
                ),
            ],
            outputs=[io.Image.Output(display_name="sketch")],
        )

    @classmethod
    def execute(
        cls, image: Tensor, reference: Tensor, outline: Tensor | None = None, **values: Any
    ) -> io.NodeOutput:
        sketches, note = sketcher_for(reference, values, progress_for(values)).sketch_batch(
            image, outline
        )
        notify(note)
        return io.NodeOutput(sketches)
