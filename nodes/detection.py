"""The photo's outline and its subject."""

from __future__ import annotations

import torch
from comfy_api.latest import io
from torch import Tensor

from ..mixsa_core.jobs.batches import fill_singly
from ..mixsa_core.jobs.page import Page
from ..mixsa_core.jobs.settings import WORKING_SIDE
from ..mixsa_core.lines.detectors import Detector
from ..mixsa_core.lines.foreground import SEGMENTERS, subject_masks
from ..mixsa_core.lines.outline import draw_outline
from ..mixsa_core.pictures.tensors import (
    masks_for,
    on_white,
    opaque_rgb,
    paired,
    size_of,
    working_size,
)
from . import sockets
from .brush import brush_batch
from .host import detectors
from .host.progress import notify, tracked


class EdgeInit(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSAEdgeInit",
            display_name="Edge Init",
            category=sockets.STAGES,
            description="Draws the outline that the sketch starts from.",
            search=["outline", "edges", "teed", "hed", "canny"],
            rare=["resolution"],
            inputs=[
                io.Image.Input("image", tooltip="The photo."),
                sockets.detector(),
                sockets.edge_threshold("threshold"),
                io.Mask.Input("mask", optional=True, tooltip="Only lines inside it are kept."),
                io.Image.Input(
                    "reference",
                    optional=True,
                    tooltip="Draws the photo with this drawing's marks and shading, as "
                    "Brush Transfer does, in place of the paper's plain outline.",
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
        find, size = Detector(detector, threshold, detectors.network), size_of(photos)
        if reference is not None:

            def page(index: int) -> Page:
                subject = paired(masks, index)
                return Page(working_size(size, resolution), paired(photos, index), subject=subject)

            return io.NodeOutput(brush_batch(page, len(photos), size, reference, resolution, find))
        outlines = torch.empty(photos.shape)
        for index in tracked(range(len(photos))):
            outline = draw_outline(photos[index, None], find, resolution, paired(masks, index))
            outlines[index] = outline[..., None]
        return io.NodeOutput(outlines)


class U2NetMask(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSAU2NetMask",
            display_name="U2-Net Mask",
            category=sockets.STAGES,
            description="Finds the photo's main subject, to sketch it without its background.",
            search=["remove background", "subject", "foreground"],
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
        segmenter = detectors.network(network)
        masks = torch.empty(photos.shape[:3])

        def find(index: int) -> Tensor:
            return subject_masks(photos[index, None], segmenter)[0]

        notify(fill_singly(masks, tracked, find, blank=0))
        return io.NodeOutput(masks, on_white(photos, masks))
