"""A sketch as an SVG document whose unit is the millimetre."""

from __future__ import annotations

from xml.etree import ElementTree

import numpy as np
from torch import Tensor

from ...errors import MixSAError
from ...pictures.strokes import ink_field
from ..sheets import Sheet
from .curves import path_data
from .paths import Path, in_pen_order, moved, simplified
from .plot import plot_of

SVG_MODES = ("centerline", "outline")
PEN_MM = 0.5
MOST_PENS_ACROSS = 20_000
OUTLINE_TOLERANCE = 0.2
# Plotter programs take their layers from Inkscape's attributes.
INKSCAPE = "http://www.inkscape.org/namespaces/inkscape"


def plot_svg(grey: Tensor, sheet: Sheet, pen_mm: float = PEN_MM, hatched: bool = True) -> bytes:
    """Unfilled paths in the order to draw them, with a layer for lines and one for hatching."""
    if hatched and max(grey.shape) * sheet.scale > MOST_PENS_ACROSS * pen_mm:
        raise MixSAError(
            f"This drawing is over {MOST_PENS_ACROSS} pens across, too many to hatch. "
            "Widen pen_mm, make it smaller, or turn hatching off."
        )
    plot, svg = plot_of(grey, pen_mm / sheet.scale, hatched), _document(sheet)
    svg.set("xmlns:inkscape", INKSCAPE)
    layers = {"lines": plot.lines, "hatching": plot.hatching}
    for number, (name, paths) in enumerate(layers.items(), 1):
        attributes = {
            "id": name,
            "inkscape:groupmode": "layer",
            "inkscape:label": f"{number} {name}",
            "fill": "none",
            "stroke": "black",
            "stroke-width": f"{pen_mm:g}",
            "stroke-linecap": "round",
            "stroke-linejoin": "round",
        }
        layer = ElementTree.SubElement(svg, "g", attributes)
        for data in path_data(in_pen_order(moved(paths, sheet.scale, sheet.corner))):
            ElementTree.SubElement(layer, "path", d=data).tail = "\n"
    return _bytes_of(svg)


def shapes_svg(grey: Tensor, sheet: Sheet) -> bytes:
    """The ink's outlines, filled."""
    from skimage.measure import find_contours

    # A frame of paper closes the shapes that run off the picture.
    field = np.pad(ink_field(grey).numpy(), 1, constant_values=-0.5)
    rings: list[Path] = [r[:, ::-1] - 0.5 for r in find_contours(field, 0, fully_connected="high")]
    rings = moved(simplified(rings, OUTLINE_TOLERANCE), sheet.scale, sheet.corner)
    shapes, svg = " ".join(f"{data}Z" for data in path_data(rings)), _document(sheet)
    ElementTree.SubElement(svg, "path", {"fill": "black", "fill-rule": "evenodd", "d": shapes})
    return _bytes_of(svg)


def _document(sheet: Sheet) -> ElementTree.Element:
    width, height = f"{sheet.width:g}", f"{sheet.height:g}"
    sizes = {"width": f"{width}mm", "height": f"{height}mm", "viewBox": f"0 0 {width} {height}"}
    # Only browsers paint this paper. Without it, ComfyUI would show black on its dark grey.
    paper = {"style": "background:white"}
    return ElementTree.Element("svg", {"xmlns": "http://www.w3.org/2000/svg", **sizes, **paper})


def _bytes_of(svg: ElementTree.Element) -> bytes:
    return bytes(ElementTree.tostring(svg, encoding="utf-8", xml_declaration=True))
