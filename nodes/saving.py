"""Files for a plotter and for a printer."""

from __future__ import annotations

from functools import partial

from comfy_api.latest import io, ui
from torch import Tensor

from ..mixsa_core.finishing.pdf import write_pdf
from ..mixsa_core.finishing.sheets import MARGIN_MM, PAPERS_MM, Sheet
from ..mixsa_core.finishing.vector.svg import PEN_MM, SVG_MODES, plot_svg, shapes_svg
from ..mixsa_core.pictures.files import to_pillow
from ..mixsa_core.pictures.tensors import opaque_rgb, size_of, to_grey
from . import sockets
from .host.outputs import name_of, numbered_file, require_prefix
from .host.progress import cancellable, notify, show, tracked

WIDTH_MM = 190.0
NO_SHEET = "none"
LOAD_PICTURE = "If it is a transparent layer, open it with Load Picture."


class SaveSVG(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSASaveSVG",
            display_name="Save Sketch SVG",
            category=sockets.FINISHING,
            description="Traces a sketch for a pen plotter, a laser or a vector program.",
            search=["plotter", "pen plot", "axidraw", "laser", "vectorize", "hatching"],
            is_output_node=True,
            inputs=[
                io.Image.Input("image", tooltip="A sketch or a scan, on any paper."),
                io.Combo.Input(
                    "mode",
                    options=list(SVG_MODES),
                    tooltip="centerline is paths for a pen. outline is filled shapes.",
                ),
                sockets.filename_prefix("MixSA/sketch"),
                sockets.millimetres(
                    "width_mm", WIDTH_MM, 10, 5000, "The drawing's width, with no sheet.", True
                ),
                io.Combo.Input(
                    "sheet",
                    options=[NO_SHEET, *PAPERS_MM],
                    default=NO_SHEET,
                    optional=True,
                    tooltip="The drawing is centred on it, as large as the margin allows.",
                ),
                sockets.millimetres("margin_mm", MARGIN_MM, 0, 100, "Round the sheet.", True),
                sockets.millimetres(
                    "pen_mm", PEN_MM, 0.05, 10, "The pen's width, which spaces the hatching.", True
                ),
                io.Boolean.Input(
                    "hatching",
                    default=True,
                    optional=True,
                    tooltip="Hatches the tone and fills the solids, in a layer of their own.",
                ),
            ],
            outputs=[],
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        mode: str,
        filename_prefix: str,
        width_mm: float = WIDTH_MM,
        sheet: str = NO_SHEET,
        margin_mm: float = MARGIN_MM,
        pen_mm: float = PEN_MM,
        hatching: bool = True,
    ) -> io.NodeOutput:
        sketches, prefix, files = opaque_rgb(image), require_prefix(filename_prefix), []
        size = size_of(sketches)
        page = (
            Sheet.bare(width_mm, size) if sheet == NO_SHEET else Sheet.named(sheet, size, margin_mm)
        )
        trace = (
            shapes_svg if mode == "outline" else partial(plot_svg, pen_mm=pen_mm, hatched=hatching)
        )
        for number, sketch in enumerate(tracked(sketches.unbind()), 1):
            document = cancellable(partial(trace, to_grey(sketch), page))
            with numbered_file(prefix, ".svg", size) as (file, saved):
                file.write_bytes(document)
            files.append(saved)
            if b'd="M' not in document:
                notify(
                    f"Picture {number} has no ink to trace, so its file is blank. {LOAD_PICTURE}"
                )
        return io.NodeOutput(ui=ui.SavedImages(files))


class SavePDF(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSASavePDF",
            display_name="Save Pages as PDF",
            category=sockets.FINISHING,
            description="Saves pictures as the pages of one PDF, losslessly and at true size.",
            search=["print", "book"],
            is_output_node=True,
            is_input_list=True,
            inputs=[
                io.Image.Input("images", tooltip="A page, a batch, or a list of any sizes."),
                sockets.filename_prefix("MixSA/pages"),
                sockets.dpi(most=2400),
            ],
            outputs=[io.String.Output(display_name="file")],
        )

    @classmethod
    def execute(
        cls, images: list[Tensor], filename_prefix: list[str], dpi: list[int]
    ) -> io.NodeOutput:
        pictures = [picture for batch in images for picture in batch.split(1)]
        pages = (to_pillow(opaque_rgb(picture)[0]) for picture in tracked(pictures))
        prefix, size = require_prefix(filename_prefix[0]), size_of(images[0])
        with numbered_file(prefix, ".pdf", size) as (file, saved):
            write_pdf(file, pages, dpi[0])
        show(name_of(saved))
        return io.NodeOutput(name_of(saved), ui={"text": [name_of(saved)], "files": [saved]})
