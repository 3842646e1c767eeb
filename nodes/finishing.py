"""From a decoded picture to ink on paper or on transparency."""

from __future__ import annotations

import torch
from comfy_api.latest import io
from torch import Tensor

from ..mixsa_core.errors import require_within_limits
from ..mixsa_core.finishing.finish import MODES, PAPER_THRESHOLD, finish
from ..mixsa_core.finishing.ink import ink_layer
from ..mixsa_core.pictures.tensors import opaque_rgb, size_of, to_grey, to_rgb
from . import sockets
from .host.progress import tracked


class SketchBinarize(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSASketchBinarize",
            display_name="Sketch Binarize",
            category=sockets.FINISHING,
            description="Turns the decoded picture into clean ink on white paper.",
            inputs=[
                io.Image.Input("image", tooltip="From VAE Decode."),
                io.Combo.Input(
                    "mode",
                    options=list(MODES),
                    tooltip="paper keeps the greys of the strokes. two_level is black and "
                    "white only.",
                ),
                io.Int.Input(
                    "threshold",
                    default=PAPER_THRESHOLD,
                    min=0,
                    max=255,
                    tooltip="Anything brighter becomes white. Lower gives thinner lines.",
                ),
                io.Image.Input(
                    "original", optional=True, tooltip="The sketch takes this picture's size."
                ),
            ],
            outputs=[io.Image.Output(display_name="sketch"), io.Mask.Output(display_name="ink")],
        )

    @classmethod
    def execute(
        cls, image: Tensor, mode: str, threshold: int, original: Tensor | None = None
    ) -> io.NodeOutput:
        size = size_of(image if original is None else original)
        require_within_limits(len(image), *size)
        greys = torch.empty(len(image), *size)
        for grey, picture in zip(greys, tracked(opaque_rgb(image).unbind()), strict=True):
            grey.copy_(finish(to_grey(picture), mode, threshold, size))
        return io.NodeOutput(to_rgb(greys), 1 - greys)


class InkLayer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSAInkLayer",
            display_name="Ink Layer",
            category=sockets.FINISHING,
            description="Lifts a sketch off its paper, as ink of one colour on transparency.",
            search=["transparent", "alpha", "ink color"],
            inputs=[
                io.Image.Input("image", tooltip="A sketch on white."),
                io.String.Input(
                    "colour",
                    default="black",
                    tooltip="A hex code such as #5b3a29, or a CSS name such as navy.",
                ),
            ],
            outputs=[io.Image.Output(display_name="layer", tooltip="For Save Image.")],
        )

    @classmethod
    def execute(cls, image: Tensor, colour: str) -> io.NodeOutput:
        return io.NodeOutput(ink_layer(to_grey(opaque_rgb(image)), colour))
