"""Editing a dual sketch in ComfyUI's mask editor."""

from __future__ import annotations

from functools import partial

from comfy_api.latest import io, ui
from torch import Tensor

from ...mixsa_core.concepts.redrawing import canvas_of, redrawn, to_repaint
from ...mixsa_core.concepts.sketch import DualSketch
from ...mixsa_core.errors import MixSAError
from ...mixsa_core.pictures.tensors import opaque_rgb, resize
from .. import sockets
from ..host import mask_editor
from ..host.folders import input_file_of
from ..host.progress import cancellable
from . import CATEGORY, SketchType


class RedrawSketch(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSAConceptRedraw",
            display_name="Redraw Sketch",
            category=CATEGORY,
            description="Shows a dual sketch, for you to add and erase lines in the mask editor.",
            search=["edit sketch", "draw", "erase"],
            is_output_node=True,
            inputs=[
                SketchType.Input("sketch", tooltip="From Trace Dual Sketch or Dual Sketch."),
                # The editor writes into the widget of this name. Frontend 1.32's cannot read a
                # one-line one, and does not open.
                io.String.Input(
                    "image",
                    default="",
                    multiline=True,
                    tooltip="The editor fills this in. Clear it to start again.",
                ),
                io.Image.Input("photo", optional=True, tooltip="Shown faintly under the lines."),
            ],
            outputs=[
                SketchType.Output(display_name="sketch"),
                io.Mask.Output(
                    display_name="repaint", tooltip="The old shape and the new, with a margin."
                ),
            ],
            hidden=[io.Hidden.prompt, io.Hidden.extra_pnginfo],
        )

    @classmethod
    def execute(cls, sketch: DualSketch, image: str, photo: Tensor | None = None) -> io.NodeOutput:
        canvas = canvas_of(
            sketch, None if photo is None else resize(opaque_rgb(photo[:1]), sketch.size)
        )
        if not image.strip():
            shown = ui.PreviewImage(canvas, cls=cls)
            return io.NodeOutput(sketch, to_repaint(sketch, sketch)[None], ui=shown)
        edit = mask_editor.read_edit(file := input_file_of(image))
        if not edit.is_on(canvas[0]):
            raise MixSAError(
                "This edit was drawn on another sketch. Clear this node's `image`, run it, and "
                "draw again."
            )
        edited = cancellable(partial(redrawn, sketch, edit.mask > 0.25, edit.paint))
        return io.NodeOutput(edited, to_repaint(sketch, edited)[None], ui=mask_editor.shown(file))
