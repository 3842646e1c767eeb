"""MixSA Sketch for a folder of files."""

from __future__ import annotations

import functools
from typing import Any

import torch
from comfy_api.latest import io, ui
from torch import Tensor

from ..mixsa_core.jobs.batches import Promise
from ..mixsa_core.jobs.folder import FolderJob
from ..mixsa_core.jobs.manifest import WEIGHTS
from ..mixsa_core.jobs.sketcher import Sketcher
from ..mixsa_core.jobs.training_set import FRAMINGS, TrainingSet
from ..mixsa_core.pictures.files import to_pillow
from ..mixsa_core.pictures.reading import from_pillow
from ..mixsa_core.pictures.tensors import digest
from . import sockets
from .host.folders import input_folder_of, output_folder_of
from .host.graph import describe_input
from .host.models import fingerprint, weights_digest
from .sketch import (
    CHECKPOINT_INPUTS,
    RARE_INPUTS,
    LazyCheckpoint,
    progress_for,
    sketch_inputs,
    sketcher_for,
)

# One size for every worker, since collectors join the workers' images into a batch.
PREVIEW_SIZE = (256, 256)
EVERY = "every one for each photo"


class SketchFolder(LazyCheckpoint, io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSASketchFolder",
            display_name="MixSA Sketch Folder",
            category=sockets.CATEGORY,
            description="Sketches every picture in a folder. Queue it again to resume.",
            search=["dataset", "training set", "controlnet pairs", "batch", "line art folder"],
            rare=[*RARE_INPUTS, "shard_index", "shard_count", "references"],
            is_output_node=True,
            inputs=[
                *sketch_inputs(
                    sockets.input_folder(),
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
                io.Combo.Input(
                    "pairs",
                    options=["off", *FRAMINGS],
                    default="off",
                    optional=True,
                    tooltip="Writes a training set: each photo beside its sketch at the working "
                    "size, cropped to a square or whole, with its caption and a metadata.jsonl.",
                ),
                io.Boolean.Input(
                    "white_on_black",
                    default=False,
                    optional=True,
                    tooltip="White lines on black, as ControlNet training wants.",
                ),
                io.Combo.Input(
                    "references",
                    options=[EVERY, "one for each photo"],
                    default=EVERY,
                    optional=True,
                    tooltip="How a batch of references is used. A photo's name picks its one.",
                ),
            ],
            outputs=[
                io.String.Output(display_name="report"),
                io.Image.Output(display_name="preview", tooltip="The last sketch made, small."),
            ],
            hidden=[io.Hidden.dynprompt, io.Hidden.unique_id],
        )

    @classmethod
    def fingerprint_inputs(cls, **_: Any) -> float:
        return sockets.always_changed()

    @classmethod
    def execute(
        cls,
        input_folder: str,
        output_folder: str,
        shard_index: int,
        shard_count: int,
        reference: Tensor,
        pairs: str = "off",
        white_on_black: bool = False,
        references: str = EVERY,
        **values: Any,
    ) -> io.NodeOutput:
        progress, last = progress_for(values), torch.ones(1, 1)

        # The job goes through one reference at a time.
        @functools.lru_cache(maxsize=1)
        def sketcher(index: int) -> Sketcher:
            return sketcher_for(reference[index, None], values, progress)

        def begin(photo: Tensor, index: int) -> Promise:
            return functools.partial(finished, sketcher(index).begin(photo))

        def finished(promise: Promise) -> Tensor:
            nonlocal last
            last = 1 - promise() if white_on_black else promise()
            return last

        for index in reversed(range(len(reference))):  # A faulty one is refused before any work.
            first = sketcher(index)
        chosen = {
            "pairs": pairs != "off" and pairs,
            "white_on_black": white_on_black,
            "references": len(reference) > 1 and references,
        }
        record = first.settings.record() | {name: value for name, value in chosen.items() if value}
        record["reference"] = digest(reference)
        if first.diffusion:
            record["checkpoint"] = fingerprint(values["model"])
            record[WEIGHTS] = weights_digest(values["model"])
            for name in CHECKPOINT_INPUTS:
                record[name] = describe_input(cls.hidden.dynprompt, cls.hidden.unique_id, name)
        (photos, origin), sketches = input_folder_of(input_folder), output_folder_of(output_folder)
        training = None if pairs == "off" else TrainingSet(sketches, pairs, first.settings)
        job = FolderJob(photos, sketches, record, origin, training)
        entries = job.shard(shard_index, shard_count, len(reference), references == EVERY)
        name = f"{shard_index}-of-{shard_count}"
        report = str(job.run(entries, begin, name, first.at_once, progress.over))
        preview = from_pillow(to_pillow(last).resize(PREVIEW_SIZE))
        return io.NodeOutput(report, preview, ui=ui.PreviewText(report))
