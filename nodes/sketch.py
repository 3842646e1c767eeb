"""The whole method in one node, for a batch of images or for a folder of files."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import comfy.model_management
import folder_paths
import torch
from comfy_api.latest import io, ui
from torch import Tensor

from ..mixsa_core.brush.transfer import LOOK
from ..mixsa_core.diffusion.presets import INSTANT, PRESET_NAMES
from ..mixsa_core.errors import MixSAError
from ..mixsa_core.jobs.folder import FolderJob
from ..mixsa_core.jobs.manifest import WEIGHTS
from ..mixsa_core.jobs.settings import Settings
from ..mixsa_core.jobs.sketcher import Sketcher
from ..mixsa_core.lines.foreground import SEGMENTERS
from ..mixsa_core.pictures.files import inside, to_pillow
from ..mixsa_core.pictures.reading import from_pillow
from ..mixsa_core.pictures.tensors import digest, opaque_rgb
from . import sockets
from .host.detectors import network
from .host.diffuser import Checkpoint, Diffuser
from .host.graph import describe_input
from .host.models import fingerprint, weights_digest
from .host.progress import Progress, notify

# One size for every worker, since collectors join the workers' images into a batch.
PREVIEW_SIZE = (256, 256)
CHECKPOINT_INPUTS = ("model", "clip", "vae")
UNUSED = "The instant preset does not load it."


def _inputs(*photos: io.Input) -> list[io.Input]:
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
            "Stable Diffusion: paper in the published steps, balanced and fast in about a quarter "
            "and a tenth of them.",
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


def _sketcher(reference: Tensor, values: dict[str, Any]) -> Sketcher:
    parts = {name: values.get(name) for name in CHECKPOINT_INPUTS}
    settings = Settings(**{name: value for name, value in values.items() if name not in parts})
    if len(reference) != 1:
        raise MixSAError(
            f"This node takes one reference, not {len(reference)}. "
            "To blend several, chain Capture Ref Attention nodes."
        )
    reference, device = opaque_rgb(reference), comfy.model_management.get_torch_device()
    if settings.preset == INSTANT:
        return Sketcher(reference, settings, network, device, Progress().over)
    if missing := [name for name, part in parts.items() if part is None]:
        raise MixSAError(
            f"The preset '{settings.preset}' runs Stable Diffusion. Connect {', '.join(missing)} "
            f"from Load Checkpoint, or choose the preset '{INSTANT}', which needs none."
        )
    progress = Progress(parts["model"])
    diffuser = Diffuser(Checkpoint(**parts), reference, settings, progress)
    return Sketcher(reference, settings, network, device, progress.over, diffuser)


class _LazyCheckpoint:
    @classmethod
    def check_lazy_status(cls, preset: str, **inputs: Any) -> list[str]:
        # An input that waits to be computed is None; one that is not connected is absent.
        waiting = [name for name in CHECKPOINT_INPUTS if inputs.get(name, ...) is None]
        return [] if preset == INSTANT else waiting


class Sketch(_LazyCheckpoint, io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSASketch",
            display_name="MixSA Sketch",
            category=sockets.CATEGORY,
            description="Draws a photo in the strokes of a reference drawing.",
            inputs=[
                *_inputs(io.Image.Input("image", tooltip="A photo, or a batch of frames.")),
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
        sketches, note = _sketcher(reference, values).sketch_batch(image, outline)
        notify(note)
        return io.NodeOutput(sketches)


class SketchFolder(_LazyCheckpoint, io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSASketchFolder",
            display_name="MixSA Sketch Folder",
            category=sockets.CATEGORY,
            description="Sketches every picture in a folder. Queue it again to resume.",
            is_output_node=True,
            inputs=_inputs(
                io.String.Input(
                    "input_folder", default="photos", tooltip="A folder in ComfyUI's input folder."
                ),
                io.String.Input(
                    "output_folder",
                    default="MixSA/sketches",
                    tooltip="A folder in ComfyUI's output folder. It gets the same names "
                    "and subfolders.",
                ),
                io.Int.Input(
                    "shard_index",
                    default=0,
                    min=0,
                    max=4095,
                    tooltip="This worker's number, from 0.",
                ),
                io.Int.Input(
                    "shard_count",
                    default=1,
                    min=1,
                    max=4096,
                    tooltip="How many workers share the job.",
                ),
            ),
            outputs=[
                io.String.Output(display_name="report"),
                io.Image.Output(display_name="preview", tooltip="The last sketch made, small."),
            ],
            hidden=[io.Hidden.dynprompt, io.Hidden.unique_id],
        )

    @classmethod
    def fingerprint_inputs(cls, **_: Any) -> float:
        # Equal to nothing, so that it always runs: the folders may have changed.
        return float("nan")

    @classmethod
    def execute(
        cls,
        input_folder: str,
        output_folder: str,
        shard_index: int,
        shard_count: int,
        reference: Tensor,
        **values: Any,
    ) -> io.NodeOutput:
        sketcher = _sketcher(reference, values)
        record = dataclasses.asdict(sketcher.settings, dict_factory=_with_digests)
        record["reference"] = digest(reference)
        if sketcher.settings.uses_brush:
            record["brush_version"] = LOOK
        if sketcher.diffusion:
            record["checkpoint"] = fingerprint(values["model"])
            record[WEIGHTS] = weights_digest(values["model"])
            for name in CHECKPOINT_INPUTS:
                record[name] = describe_input(cls.hidden.dynprompt, cls.hidden.unique_id, name)
        inputs = Path(folder_paths.get_input_directory())
        photos = inside(inputs, input_folder)
        if not photos.exists():  # People write the folder as they see it from ComfyUI's own.
            photos = inside(inputs, input_folder.replace("\\", "/").removeprefix("input/"))
        sketches = inside(Path(folder_paths.get_output_directory()), output_folder)
        job = FolderJob(photos, sketches, record, photos.relative_to(inputs.resolve()).as_posix())
        entries = sketcher.over(job.shard(shard_index, shard_count))
        last = torch.ones(1, 1)

        def draw(photo: Tensor) -> Tensor:
            nonlocal last
            last = sketcher.sketch(photo)
            return last

        report = str(job.run(entries, draw, f"{shard_index}-of-{shard_count}"))
        preview = from_pillow(to_pillow(last).resize(PREVIEW_SIZE))
        return io.NodeOutput(report, preview, ui=ui.PreviewText(report))


def _with_digests(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: digest(value) if isinstance(value, Tensor) else value for name, value in fields}
