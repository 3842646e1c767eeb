"""Each template's own result, as its thumbnail and for the manual."""

from __future__ import annotations

import io

import av
import resvg_py
from PIL import Image, ImageDraw, ImageFont, ImageOps

from comfyui_mixsa.cli.client import Graph, node_id, set_inputs, shipped

from ..harness.environment import ROOT
from ..harness.server import Server, use_miniature
from .files import WORKFLOWS
from .help_pages import REMARKS

THUMBNAIL = (512, 512)
MINIATURE_SIDE = 256
# Where a template's picture is, if not in the last of its nodes to show one.
SHOWN_BY = {"mixsa_concept_edit": "Redraw Sketch"}


def write_results(server: Server, names: list[str]) -> None:
    for name in names or WORKFLOWS:
        graph, label = shipped(name), ""
        if name in SHOWN_BY:  # It shows before any model is needed.
            graph = _leading_to(graph, node_id(graph, SHOWN_BY[name]))
        elif any(node["class_type"] == "CheckpointLoaderSimple" for node in graph.values()):
            graph, label = use_miniature(graph), "Drawn by a miniature test model, not by SD1.5"
            for title, node in ((node["_meta"]["title"], node) for node in graph.values()):
                if "size" in node["inputs"]:
                    set_inputs(graph, title, size=MINIATURE_SIDE)
        *_, last = (files[0] for files in server.run(graph).values() if files)
        result = ImageOps.pad(_opened(last), THUMBNAIL, Image.Resampling.LANCZOS, "white")
        if label:
            pen, (width, height) = ImageDraw.Draw(result), THUMBNAIL
            pen.rectangle((0, height - 32, width, height), "#333")
            pen.text((width / 2, height - 16), label, "white", ImageFont.load_default(20), "mm")
        in_help = any(f"images/{name}.jpg" in text for text in REMARKS.values())
        for folder in ["workflows"] + ["web/docs/images"] * in_help:
            result.save(ROOT / folder / f"{name}.jpg", quality=85)


def _leading_to(graph: Graph, key: str) -> Graph:
    kept = {key: graph[key]}
    for value in graph[key]["inputs"].values():
        if isinstance(value, list):
            kept |= _leading_to(graph, value[0])
    return kept


def _opened(content: bytes) -> Image.Image:
    if content.startswith(b"<?xml"):
        drawn = bytes(resvg_py.svg_to_bytes(content.decode(), width=1600, dpi=96))
        picture: Image.Image = Image.open(io.BytesIO(drawn))
    elif content[4:8] == b"ftyp":
        with av.open(io.BytesIO(content), "r") as clip:
            picture = next(clip.decode(video=0)).to_image()
    else:
        picture = Image.open(io.BytesIO(content))
    paper = Image.new("RGBA", picture.size, "white")
    picture = Image.alpha_composite(paper, picture.convert("RGBA")).convert("RGB")
    return picture.crop(ImageOps.invert(picture).getbbox())
