"""Drawing with the reference's own marks, and no checkpoint."""

from __future__ import annotations

from collections.abc import Callable

import comfy.model_management
import torch
from comfy_api.latest import io
from torch import Tensor

from ..mixsa_core.diffusion.mixing import PAPER_BETA, PAPER_ZETA
from ..mixsa_core.errors import require_within_limits
from ..mixsa_core.jobs.batches import fill_singly
from ..mixsa_core.jobs.instant import Instant
from ..mixsa_core.jobs.page import Page, ink_of_outline
from ..mixsa_core.jobs.reference import brush_for
from ..mixsa_core.jobs.settings import WORKING_SIDE
from ..mixsa_core.lines.detectors import Detector
from ..mixsa_core.pictures.tensors import (
    Size,
    opaque_rgb,
    paired,
    require_pairing,
    size_of,
    working_size,
)
from . import sockets
from .host.progress import Progress, notify


class BrushTransfer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSABrushTransfer",
            display_name="Brush Transfer",
            category=sockets.CATEGORY,
            description="Redraws an outline with a drawing's own marks. It needs no checkpoint.",
            search=["line art style", "restyle lines", "inking"],
            inputs=[
                io.Image.Input(
                    "outline", tooltip="Lines from any pack, dark on light or light on dark."
                ),
                io.Image.Input("reference", tooltip="The drawing whose marks to use."),
                io.Image.Input(
                    "photo", optional=True, tooltip="The outline's photo, for shading and eyes."
                ),
                sockets.zeta(),
                sockets.beta(),
                sockets.working_side("size", optional=True),
            ],
            outputs=[io.Image.Output(display_name="sketch")],
        )

    @classmethod
    def execute(
        cls,
        outline: Tensor,
        reference: Tensor,
        zeta: float,
        beta: float,
        photo: Tensor | None = None,
        size: int = WORKING_SIDE,
    ) -> io.NodeOutput:
        outlines, photos = opaque_rgb(outline), None if photo is None else opaque_rgb(photo)
        if photos is not None:
            require_pairing(len(photos), len(outlines), "photos")

        def page(index: int) -> Page:
            ink = ink_of_outline(outlines[index, None], paired(photos, index))
            return Page(working_size(size_of(outlines), size), paired(photos, index), ink)

        return io.NodeOutput(
            brush_batch(page, len(outlines), size_of(outlines), reference, size, None, zeta, beta)
        )


def brush_batch(
    page: Callable[[int], Page],
    count: int,
    size: Size,
    references: Tensor,
    side: int,
    detector: Detector | None,
    zeta: float = PAPER_ZETA,
    beta: float = PAPER_BETA,
) -> Tensor:
    """`count` pages as images of `size`, with one reference for all or one for each."""
    require_within_limits(count, *size)
    require_pairing(len(references), count, "references")
    references, device = opaque_rgb(references), comfy.model_management.get_torch_device()
    sketches, progress = torch.empty(count, *size, 3), Progress()

    def draw(index: int) -> Tensor:
        brush = brush_for(references[index % len(references), None], side, "scale", device)
        instant = Instant(brush, detector, zeta, beta, over=progress.over)
        return instant.draw(page(index), size)[..., None]

    notify(fill_singly(sketches, progress.over, draw, blank=1))
    return sketches
