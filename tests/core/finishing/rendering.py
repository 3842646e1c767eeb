"""Pictures to trace, and an SVG as an independent renderer shows it."""

import io

import numpy as np
import resvg_py
from PIL import Image, ImageDraw

from comfyui_mixsa.mixsa_core.finishing.sheets import Sheet
from comfyui_mixsa.mixsa_core.finishing.vector.svg import plot_svg, shapes_svg
from comfyui_mixsa.mixsa_core.pictures.reading import from_pillow


def drawn(paint, size=(200, 200)):
    page = Image.new("L", size, 255)
    paint(ImageDraw.Draw(page))
    return from_pillow(page)[0, ..., 0]


def traced(grey, mode="centerline", width_mm=190, **settings):
    trace = plot_svg if mode == "centerline" else shapes_svg
    return trace(grey.float(), Sheet.bare(width_mm, grey.shape), **settings)


def ink_of(svg, size):
    height, width = size
    png = resvg_py.svg_to_bytes(
        svg.decode(), width=width, height=height, dpi=96, background="white"
    )
    return (
        1 - np.array(Image.open(io.BytesIO(bytes(png))).convert("L").resize((width, height))) / 255
    )
