"""The whole method in one node, for a batch of images or for a folder of files."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import folder_paths
import torch
from comfy.model_patcher import ModelPatcher
from comfy.sd import CLIP, VAE
from comfy_api.latest import io, ui
from torch import Tensor

from ..mixsa_core.diffusion.presets import PRESETS
from ..mixsa_core.jobs.folder import FolderJob
from ..mixsa_core.jobs.settings import Settings
from ..mixsa_core.lines.foreground import SEGMENTERS
from ..mixsa_core.pictures.files import from_pillow, inside, to_pillow
from ..mixsa_core.pictures.tensors import digest
from . import sockets
from .host.graph import describe_input
from .host.models import fingerprint
from .host.pipeline import Sketcher
from .host.progress import Progress

# One size for every worker, since collectors join the workers' images into a batch.
PREVIEW_SIZE = (256, 256)


def _inputs(*photos: io.Input) -> list[io.Input]:
    return [
        io.Model.Input("model", tooltip="An SD1.x model, with any LoRA."),
        io.Clip.Input("clip", tooltip="The checkpoint's text encoder."),
        io.Vae.Input("vae", tooltip="The checkpoint's VAE."),
        *photos,
        io.Image.Input("reference", tooltip="The drawing whose strokes to use."),
        io.Combo.Input(
            "preset",
            options=list(PRESETS),
            tooltip="paper is the published procedure. balanced and fast come close to it with "
            "about a quarter and a tenth of the work.",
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
            tooltip="Starts from an outline that has the reference's line width and tone.",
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


class Sketch(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSASketch",
            display_name="MixSA Sketch",
            category=sockets.CATEGORY,
            description="Draws a photo in the strokes of a reference drawing.",
            inputs=_inputs(io.Image.Input("image", tooltip="A photo, or a batch of frames.")),
            outputs=[io.Image.Output(display_name="sketch")],
        )

    @classmethod
    def execute(
        cls,
        model: ModelPatcher,
        clip: CLIP,
        vae: VAE,
        image: Tensor,
        reference: Tensor,
        **values: Any,
    ) -> io.NodeOutput:
        sketcher = Sketcher(model, clip, vae, reference, Settings(**values), Progress(model))
        return io.NodeOutput(sketcher.sketch_batch(image))


class SketchFolder(io.ComfyNode):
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
        model: ModelPatcher,
        clip: CLIP,
        vae: VAE,
        input_folder: str,
        output_folder: str,
        shard_index: int,
        shard_count: int,
        reference: Tensor,
        **values: Any,
    ) -> io.NodeOutput:
        settings, progress = Settings(**values), Progress(model)
        sketcher = Sketcher(model, clip, vae, reference, settings, progress)
        record = dataclasses.asdict(settings, dict_factory=_with_digests)
        record |= {"reference": digest(reference), "checkpoint": fingerprint(model)}
        for name in ("model", "clip", "vae"):
            record[name] = describe_input(cls.hidden.dynprompt, cls.hidden.unique_id, name)
        job = FolderJob(
            inside(Path(folder_paths.get_input_directory()), input_folder),
            inside(Path(folder_paths.get_output_directory()), output_folder),
            record,
        )
        entries = progress.over(job.shard(shard_index, shard_count))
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
