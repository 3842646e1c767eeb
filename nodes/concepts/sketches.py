"""Making dual sketches, and pairing them with photos."""

from __future__ import annotations

from functools import partial

from comfy_api.latest import io
from torch import Tensor

from ...mixsa_core.concepts.examples import MAX_PAIRS, Pair
from ...mixsa_core.concepts.sketch import DETAIL_COLOURS, DualSketch, from_drawings, from_lines
from ...mixsa_core.errors import MixSAError
from ...mixsa_core.pictures.tensors import masks_for, opaque_rgb, size_of
from ..host.progress import cancellable
from . import CATEGORY, PairsType, SketchType


def _single(images: Tensor) -> Tensor:
    if len(images) != 1:
        raise MixSAError(
            f"This node takes one picture, not {len(images)}. Pick one with Image From Batch."
        )
    return opaque_rgb(images)[0]


def _outputs() -> list[io.Output]:
    return [
        SketchType.Output(display_name="sketch"),
        io.Mask.Output(display_name="mask"),
        io.Image.Output(display_name="drawing", tooltip="Contour in black and detail in red."),
    ]


def _results(sketch: DualSketch) -> io.NodeOutput:
    return io.NodeOutput(sketch, sketch.mask[None], sketch.picture())


class DrawnSketch(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAConceptSketch",
            display_name="Dual Sketch",
            category=CATEGORY,
            description="Reads contour and detail strokes, and fills the contour to get the mask.",
            inputs=[
                io.Image.Input("contour", tooltip="The contour layer, or one two-colour drawing."),
                io.Combo.Input(
                    "detail_colour",
                    options=list(DETAIL_COLOURS),
                    tooltip="With no detail layer, strokes of this colour are the detail.",
                ),
                io.Image.Input("detail", optional=True, tooltip="The detail strokes, as a layer."),
                io.Mask.Input("mask", optional=True, tooltip="The subject, instead of the fill."),
                io.Image.Input(
                    "photo",
                    optional=True,
                    tooltip="The photo that it is drawn over. The sketch takes its size.",
                ),
            ],
            outputs=_outputs(),
        )

    @classmethod
    def execute(
        cls,
        contour: Tensor,
        detail_colour: str,
        detail: Tensor | None = None,
        mask: Tensor | None = None,
        photo: Tensor | None = None,
    ) -> io.NodeOutput:
        drawing, masks = _single(contour), masks_for(contour, mask)
        details = None if detail is None else _single(detail)
        inside = None if masks is None else masks[0]
        sketch = cancellable(partial(from_drawings, drawing, details, detail_colour, inside))
        return _results(sketch if photo is None else sketch.on(size_of(photo)))


class TracedSketch(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAConceptTrace",
            display_name="Trace Dual Sketch",
            category=CATEGORY,
            description="Makes both layers with no tracing: the mask's border and the lines "
            "inside it.",
            inputs=[
                io.Image.Input("lines", tooltip="From Edge Init or MixSA Sketch."),
                io.Mask.Input("mask", tooltip="The subject, from U2-Net Mask."),
            ],
            outputs=_outputs(),
        )

    @classmethod
    def execute(cls, lines: Tensor, mask: Tensor) -> io.NodeOutput:
        drawing, masks = _single(lines), masks_for(lines, mask)
        if masks is None:
            raise MixSAError("The subject's mask is empty. Connect U2-Net Mask, or paint one.")
        return _results(cancellable(partial(from_lines, drawing, masks[0])))


class TrainingPair(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAConceptPair",
            display_name="Training Pair",
            category=CATEGORY,
            description=f"A photo of the subject with its sketch. Chain up to {MAX_PAIRS}.",
            inputs=[
                io.Image.Input("photo", tooltip="A photo of the subject."),
                SketchType.Input("sketch", tooltip="The sketch traced over that photo."),
                PairsType.Input(
                    "pairs", optional=True, tooltip="Earlier pairs of the same subject."
                ),
            ],
            outputs=[PairsType.Output(display_name="pairs")],
        )

    @classmethod
    def execute(
        cls, photo: Tensor, sketch: DualSketch, pairs: tuple[Pair, ...] = ()
    ) -> io.NodeOutput:
        if len(pairs) >= MAX_PAIRS:
            raise MixSAError(f"A concept is learnt from at most {MAX_PAIRS} pairs. Keep the best.")
        return io.NodeOutput((*pairs, Pair(_single(photo), sketch)))
