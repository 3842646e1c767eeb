"""Choosing the references and mixing them into the model's self-attention."""

from __future__ import annotations

from typing import Any

from comfy.model_patcher import ModelPatcher
from comfy_api.latest import io
from torch import Tensor

from ..mixsa_core.diffusion.features import parse_layers
from ..mixsa_core.diffusion.mixing import (
    PAPER_BETA,
    PAPER_OPTIONS,
    PAPER_ZETA,
    QUERY_SOURCES,
    MixOptions,
)
from ..mixsa_core.pictures.tensors import as_masks, as_region
from . import sockets
from .host.inversion import Inversion
from .host.patching import Reference, capture, mix_queries
from .host.wiring import require_own_photo


class CaptureRefAttention(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSACaptureRefAttention",
            display_name="Capture Ref Attention",
            category=sockets.STAGES,
            description="Takes a drawing's strokes from its inversion. Chain several to "
            "blend them.",
            inputs=[
                sockets.InversionType.Input("inversion", tooltip="The reference's inversion."),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="The part of the reference to learn from, by way of Prepare Drawing.",
                ),
                io.Float.Input(
                    "weight",
                    default=1.0,
                    min=0.0,
                    max=10.0,
                    step=0.05,
                    optional=True,
                    tooltip="This drawing's share beside the other references.",
                ),
                sockets.ReferenceType.Input(
                    "references", optional=True, tooltip="Earlier references to blend with."
                ),
                io.Mask.Input(
                    "region",
                    optional=True,
                    tooltip="The part of the photo to draw in this style. "
                    "References with no region share the rest.",
                ),
            ],
            outputs=[sockets.ReferenceType.Output(display_name="reference")],
        )

    @classmethod
    def execute(
        cls,
        inversion: Inversion,
        mask: Tensor | None = None,
        weight: float = 1.0,
        references: tuple[Reference, ...] = (),
        region: Tensor | None = None,
    ) -> io.NodeOutput:
        reference = capture(inversion, weight, as_masks(mask), as_region(region))
        return io.NodeOutput((*references, reference))


class MixQueries(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAMixQueries",
            display_name="Mix Queries (ζ, β)",
            category=sockets.STAGES,
            description="Makes a model draw with the reference's strokes, in any sampler.",
            inputs=[
                io.Model.Input("model", tooltip="The model that made the inversions."),
                sockets.ReferenceType.Input("reference", tooltip="From Capture Ref Attention."),
                sockets.InversionType.Input(
                    "photo",
                    optional=True,
                    lazy=True,
                    tooltip="The photo's inversion. It is not computed while β is 0.",
                ),
                sockets.zeta(),
                sockets.beta(),
                sockets.options(),
            ],
            outputs=[io.Model.Output()],
        )

    @classmethod
    def check_lazy_status(
        cls, beta: float, options: MixOptions = PAPER_OPTIONS, **inputs: Any
    ) -> list[str]:
        # An input that waits to be computed is None; one that is not connected is absent.
        waiting = inputs.get("photo", ...) is None
        return ["photo"] if waiting and options.needs_photo(beta) else []

    @classmethod
    def execute(
        cls,
        model: ModelPatcher,
        reference: tuple[Reference, ...],
        zeta: float,
        beta: float,
        photo: Inversion | None = None,
        options: MixOptions = PAPER_OPTIONS,
    ) -> io.NodeOutput:
        require_own_photo(reference, photo)
        return io.NodeOutput(mix_queries(model, reference, photo, zeta, beta, options))


class Options(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSAMixOptions",
            display_name="Mix Options",
            category=sockets.CATEGORY,
            description="Controls that go beyond the paper. The defaults change nothing.",
            rare=["contrast", "guidance", "start", "end", "layers", "adain"],
            inputs=[
                io.Combo.Input(
                    "reference_queries",
                    options=list(QUERY_SOURCES),
                    tooltip="best_match takes the reference's queries from its most alike strokes, "
                    "not from the same place, which keeps its content out at a high ζ.",
                ),
                io.Float.Input(
                    "contrast",
                    default=1.0,
                    min=0.25,
                    max=4.0,
                    step=0.05,
                    tooltip="Above 1 sharpens the attention to the reference. StyleID uses 1.5.",
                ),
                io.Float.Input(
                    "guidance",
                    default=1.0,
                    min=0.0,
                    max=10.0,
                    step=0.1,
                    tooltip="Above 1 exaggerates the style, and doubles the sampling time.",
                ),
                sockets.fraction("start", 0.0, "When the effect starts: 0 is pure noise."),
                sockets.fraction("end", 1.0, "When the effect ends: 1 is the finished picture."),
                io.Mask.Input(
                    "region", optional=True, tooltip="A part of the photo with its own ζ and β."
                ),
                sockets.fraction("region_zeta", PAPER_ZETA, "ζ inside the region."),
                sockets.fraction("region_beta", PAPER_BETA, "β inside the region."),
                io.String.Input(
                    "layers",
                    default="",
                    optional=True,
                    tooltip="The decoder blocks that mix, from 3 to 11. Empty is the paper's 10 "
                    "and 11, or in Mix Queries those that were recorded. StyleID mixes 6 to 11.",
                ),
                io.Boolean.Input(
                    "adain",
                    default=False,
                    optional=True,
                    tooltip="Gives the starting noise the reference's mean and spread, as StyleID "
                    "does, to bring over its overall tone. Stock samplers ignore it.",
                ),
            ],
            outputs=[sockets.OptionsType.Output(display_name="options")],
        )

    @classmethod
    def execute(
        cls, region: Tensor | None = None, layers: str = "", **values: Any
    ) -> io.NodeOutput:
        return io.NodeOutput(
            MixOptions(region=as_region(region), layers=parse_layers(layers), **values)
        )
