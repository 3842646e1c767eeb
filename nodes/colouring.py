"""Colouring pages, one by one or as a book."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from comfy_api.latest import io
from torch import Tensor

from ..mixsa_core.diffusion.presets import INSTANT
from ..mixsa_core.errors import require_within_limits
from ..mixsa_core.finishing.colouring.page import colouring_page, sheet_of
from ..mixsa_core.finishing.colouring.scene import Viewer, page_size
from ..mixsa_core.finishing.colouring.shapes import Design
from ..mixsa_core.finishing.pdf import write_pdf
from ..mixsa_core.finishing.sheets import PAPERS_MM
from ..mixsa_core.jobs.batches import fill_singly
from ..mixsa_core.jobs.book import Book
from ..mixsa_core.jobs.page import require_same_shape
from ..mixsa_core.jobs.reading_ahead import with_causes
from ..mixsa_core.lines.foreground import SEGMENTERS
from ..mixsa_core.lines.meaning import DESCRIBER
from ..mixsa_core.lines.parts import OUTLINER
from ..mixsa_core.pictures.reading import read_picture
from ..mixsa_core.pictures.tensors import (
    opaque_rgb,
    paired,
    require_pairing,
    size_of,
    to_grey,
    to_rgb,
)
from . import sockets
from .host.detectors import network
from .host.folders import input_folder_of
from .host.outputs import name_of, numbered_file, require_prefix
from .host.progress import Progress, cancellable, notify, tracked
from .pictures import STARTERS
from .sketch import sketcher_for

FOREGROUND = "u2netp"


def _paper() -> io.Input:
    return io.Combo.Input("paper", options=list(PAPERS_MM), tooltip="The sheet to fill.")


def _line() -> io.Input:
    tooltip = "The weight of the lines. The outline of a photo's subject is bolder."
    return sockets.millimetres("line_mm", Design.line_mm, 0.1, 5, tooltip)


def _difficulty(optional: bool) -> io.Input:
    tooltip = "0 gives a few large shapes for small hands, and 1 many fine ones."
    return sockets.fraction("difficulty", Design.difficulty, tooltip, optional)


def _foreground() -> io.Input:
    return io.Combo.Input(
        "foreground",
        options=["off", *SEGMENTERS],
        default=FOREGROUND,
        optional=True,
        tooltip="The network that finds the photo's subject, whose outline is then always closed.",
    )


def _viewer(foreground: str) -> Viewer:
    segmenter = None if foreground == "off" else network(foreground)
    return Viewer(network(DESCRIBER), network(OUTLINER), segmenter)


def _page(sketch: Tensor, photo: Tensor | None, design: Design, viewer: Viewer) -> Tensor:
    scene = None if photo is None else viewer.scene_of(photo, page_size(size_of(sketch[None])))
    return cancellable(partial(colouring_page, sketch, design, scene))


class ColouringPage(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSAColouringPage",
            display_name="Colouring Page",
            category=sockets.FINISHING,
            description="Redraws a sketch as closed shapes in black lines, at print size.",
            search=["coloring page", "coloring"],
            rare=["dpi", "speck_mm", "gap_mm", "foreground"],
            inputs=[
                io.Image.Input("image", tooltip="A sketch or a scan, on any paper."),
                _paper(),
                sockets.dpi(),
                _line(),
                sockets.millimetres("speck_mm", Design.speck_mm, 0, 30, "Shorter strokes go."),
                sockets.millimetres(
                    "gap_mm", Design.gap_mm, 0, 20, "A loose end this near a line is joined to it."
                ),
                io.Image.Input(
                    "photo",
                    optional=True,
                    tooltip="The sketch's photo. Its subject and its parts close the shapes, "
                    "and its faces get clean eyes and mouths.",
                ),
                _difficulty(optional=True),
                _foreground(),
            ],
            outputs=[io.Image.Output(display_name="page")],
        )

    @classmethod
    def execute(
        cls, image: Tensor, photo: Tensor | None = None, foreground: str = FOREGROUND, **values: Any
    ) -> io.NodeOutput:
        design, sketches = Design(**values), opaque_rgb(image)
        photos = None if photo is None else opaque_rgb(photo)
        if photos is not None:
            require_pairing(len(photos), len(sketches), "photos")
            require_same_shape(sketches, photos, "sketch")
        size = sheet_of(size_of(image), design).dots(design.dpi)
        require_within_limits(len(image), *size)
        pages, viewer = torch.empty(len(image), *size), _viewer(foreground)

        def draw(index: int) -> Tensor:
            return _page(to_grey(sketches[index]), paired(photos, index), design, viewer)

        notify(fill_singly(pages, tracked, draw, blank=1))
        return io.NodeOutput(to_rgb(pages))


class ColouringBook(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSAColouringBook",
            display_name="Colouring Book",
            category=sockets.FINISHING,
            description="Makes one PDF with a colouring page for each photo in a folder.",
            search=["coloring book", "coloring", "pdf"],
            rare=["detector", "foreground"],
            is_output_node=True,
            inputs=[
                sockets.input_folder(),
                sockets.filename_prefix("MixSA/book"),
                _paper(),
                _difficulty(optional=False),
                _line(),
                sockets.detector(optional=True),
                _foreground(),
            ],
            outputs=[
                io.String.Output(display_name="report"),
                io.Image.Output(display_name="preview", tooltip="The first pages, small."),
            ],
        )

    @classmethod
    def fingerprint_inputs(cls, **_: Any) -> float:
        return sockets.always_changed()

    @classmethod
    def execute(
        cls,
        input_folder: str,
        filename_prefix: str,
        detector: str = "teed",
        foreground: str = FOREGROUND,
        **values: Any,
    ) -> io.NodeOutput:
        design, book, progress = Design(**values), Book(*input_folder_of(input_folder)), Progress()
        settings = {"preset": INSTANT, "beta": 0.0, "detector": detector}
        sketcher = sketcher_for(read_picture(STARTERS / "pen.png"), settings, progress)
        viewer = _viewer(foreground)

        def draw(photo: Tensor) -> Tensor:
            photo = viewer.framed(photo)
            return _page(sketcher.begin(photo)(), photo, design, viewer)

        with numbered_file(require_prefix(filename_prefix), ".pdf") as (file, saved):
            count = write_pdf(file, book.pages(draw, progress.over), design.dpi)
        report = with_causes(f"{count} pages in {name_of(saved)}", book.passed_over)
        return io.NodeOutput(report, book.preview(), ui={"text": [report], "files": [saved]})
