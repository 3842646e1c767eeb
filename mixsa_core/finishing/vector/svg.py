"""A sketch as an SVG document whose unit is the millimetre."""

from __future__ import annotations

from xml.etree import ElementTree

import numpy as np
from torch import Tensor

from ...pictures.strokes import ink_field, marks_of
from .centerline import fill_paths, pen_paths
from .paths import Path, in_pen_order, simplified

SVG_MODES = ("centerline", "outline")
OUTLINE_TOLERANCE = 0.2


def sketch_svg(grey: Tensor, mode: str, width_mm: float) -> bytes:
    scale = width_mm / grey.shape[1]
    width, height = f"{width_mm:g}", f"{grey.shape[0] * scale:g}"
    svg = ElementTree.Element(
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        width=f"{width}mm",
        height=f"{height}mm",
        viewBox=f"0 0 {width} {height}",
    )
    if mode == "centerline":
        marks = marks_of(grey)
        pen = {
            "fill": "none",
            "stroke": "black",
            "stroke-width": f"{marks.pen_width * scale:.3g}",
            "stroke-linecap": "round",
            "stroke-linejoin": "round",
        }
        group = ElementTree.SubElement(svg, "g", pen)
        for path in in_pen_order(pen_paths(marks) + fill_paths(marks.solids, marks.pen_width)):
            ElementTree.SubElement(group, "path", d=_path_data(path * scale))
    else:
        shapes = " ".join(f"{_path_data(ring[:-1] * scale)}Z" for ring in _trace_outlines(grey))
        ElementTree.SubElement(svg, "path", {"fill": "black", "fill-rule": "evenodd", "d": shapes})
    ElementTree.indent(svg)
    return bytes(ElementTree.tostring(svg, encoding="utf-8", xml_declaration=True))


def _trace_outlines(grey: Tensor) -> list[Path]:
    from skimage.measure import find_contours

    # A frame of paper closes the shapes that run off the picture.
    field = np.pad(ink_field(grey).numpy(), 1, constant_values=-0.5)
    rings = [ring[:, ::-1] - 0.5 for ring in find_contours(field, 0, fully_connected="high")]
    return simplified(rings, OUTLINE_TOLERANCE)


def _path_data(path: Path) -> str:
    first, *rest = (f"{x:.3f} {y:.3f}" for x, y in path.tolist())
    return f"M{first}L{' '.join(rest)}" if rest else f"M{first}"
