"""From a decoded picture to ink on paper, a colouring page or a plotter's file."""

from __future__ import annotations

from functools import partial

import torch
from comfy_api.latest import io, ui
from torch import Tensor

from ..mixsa_core.errors import require_within_limits
from ..mixsa_core.finishing.colouring import PAPERS_MM, colouring_page, sheet_size
from ..mixsa_core.finishing.finish import MODES, PAPER_THRESHOLD, finish
from ..mixsa_core.finishing.vector.svg import SVG_MODES, sketch_svg
from ..mixsa_core.pictures.tensors import opaque_rgb, size_of, to_grey, to_rgb
from . import sockets
from .host.outputs import require_prefix, save_numbered
from .host.progress import cancellable, tracked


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


def _millimetres(name: str, default: float, least: float, most: float, tooltip: str) -> io.Input:
    return io.Float.Input(name, default=default, min=least, max=most, step=0.1, tooltip=tooltip)


class ColouringPage(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAColouringPage",
            display_name="Colouring Page",
            category=sockets.FINISHING,
            description="Redraws a sketch in closed black lines of one weight, at print size.",
            inputs=[
                io.Image.Input("image", tooltip="A sketch or a scan, on any paper."),
                io.Combo.Input("paper", options=list(PAPERS_MM), tooltip="The sheet to fill."),
                io.Int.Input("dpi", default=300, min=72, max=600, tooltip="Pixels to the inch."),
                _millimetres("line_mm", 0.8, 0.1, 5, "The weight of every line."),
                _millimetres("speck_mm", 3, 0, 30, "Lone marks smaller than this are removed."),
                _millimetres("gap_mm", 3, 0, 20, "Gaps up to this wide are closed."),
            ],
            outputs=[io.Image.Output(display_name="page")],
        )

    @classmethod
    def execute(
        cls, image: Tensor, paper: str, dpi: int, line_mm: float, speck_mm: float, gap_mm: float
    ) -> io.NodeOutput:
        require_within_limits(len(image), *sheet_size(size_of(image), paper, dpi))
        pages = [
            cancellable(
                partial(colouring_page, to_grey(sketch), paper, dpi, line_mm, speck_mm, gap_mm)
            )
            for sketch in tracked(opaque_rgb(image).unbind())
        ]
        return io.NodeOutput(to_rgb(torch.stack(pages)))


class SaveSVG(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSASaveSVG",
            display_name="Save Sketch SVG",
            category=sockets.FINISHING,
            description="Traces a sketch for a pen plotter, a laser or a vector program.",
            is_output_node=True,
            inputs=[
                io.Image.Input("image", tooltip="A sketch or a scan, on any paper."),
                io.Combo.Input(
                    "mode",
                    options=list(SVG_MODES),
                    tooltip="centerline is one pen path for each stroke. outline is filled shapes.",
                ),
                io.String.Input(
                    "filename_prefix",
                    default="MixSA/sketch",
                    tooltip="A name in the output folder. A number is added to it, and "
                    "%date:yyyy-MM-dd% becomes the date.",
                ),
                io.Float.Input(
                    "width_mm",
                    default=190.0,
                    min=10.0,
                    max=5000.0,
                    step=1.0,
                    optional=True,
                    tooltip="The drawing's width. The height follows from the picture.",
                ),
            ],
            outputs=[],
        )

    @classmethod
    def execute(
        cls, image: Tensor, mode: str, filename_prefix: str, width_mm: float = 190.0
    ) -> io.NodeOutput:
        prefix, saved = require_prefix(filename_prefix), []
        for sketch in tracked(opaque_rgb(image).unbind()):
            document = cancellable(partial(sketch_svg, to_grey(sketch), mode, width_mm))
            saved.append(save_numbered(document, prefix, ".svg", size_of(image)))
        return io.NodeOutput(ui=ui.SavedImages(saved))
