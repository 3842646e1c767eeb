"""The photo's outline and its subject."""

from __future__ import annotations

import torch
from comfy_api.latest import io
from torch import Tensor

from ..mixsa_core.jobs.settings import WORKING_SIDE
from ..mixsa_core.lines.foreground import SEGMENTERS
from ..mixsa_core.pictures.levelling import strokes_of
from ..mixsa_core.pictures.tensors import masks_for, on_white, opaque_rgb, require_pairing, to_grey
from . import sockets
from .host.detectors import find_outline, find_subject
from .host.progress import tracked


class EdgeInit(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAEdgeInit",
            display_name="Edge Init",
            category=sockets.STAGES,
            description="Draws the outline that the sketch starts from.",
            inputs=[
                io.Image.Input("image", tooltip="The photo."),
                sockets.detector(),
                sockets.edge_threshold("threshold"),
                io.Mask.Input("mask", optional=True, tooltip="Only lines inside it are kept."),
                io.Image.Input(
                    "reference",
                    optional=True,
                    tooltip="Gives the outline this drawing's line width, in pixels, and its tone.",
                ),
                sockets.working_side("resolution", optional=True),
            ],
            outputs=[io.Image.Output(display_name="outline")],
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        detector: str,
        threshold: float,
        mask: Tensor | None = None,
        reference: Tensor | None = None,
        resolution: int = WORKING_SIDE,
    ) -> io.NodeOutput:
        photos = opaque_rgb(image)
        masks = masks_for(photos, mask)
        strokes = []
        if reference is not None:
            require_pairing(len(reference), len(photos), "references")
            strokes = [strokes_of(grey) for grey in to_grey(opaque_rgb(reference))]
        outlines = torch.empty(photos.shape)
        for index in tracked(range(len(photos))):
            outlines[index] = find_outline(
                photos[index, None],
                detector,
                threshold,
                resolution,
                None if masks is None else masks[index, None],
                strokes[index % len(strokes)] if strokes else None,
            )[..., None]
        return io.NodeOutput(outlines)


class U2NetMask(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAU2NetMask",
            display_name="U2-Net Mask",
            category=sockets.STAGES,
            description="Finds the photo's main subject, to sketch it without its background.",
            inputs=[
                io.Image.Input("image", tooltip="The photo."),
                io.Combo.Input(
                    "network",
                    options=list(SEGMENTERS),
                    tooltip="u2net is the paper's (176 MB). u2netp is faster and rougher (5 MB).",
                ),
            ],
            outputs=[
                io.Mask.Output(display_name="mask"),
                io.Image.Output(display_name="subject_on_white"),
            ],
        )

    @classmethod
    def execute(cls, image: Tensor, network: str) -> io.NodeOutput:
        photos = opaque_rgb(image)
        masks = torch.cat([find_subject(photo, network) for photo in tracked(photos.split(1))])
        return io.NodeOutput(masks, on_white(photos, masks))
