"""Dual sketches and masks to test with."""

import torch
from PIL import Image, ImageDraw

from comfyui_mixsa.mixsa_core.pictures.reading import from_pillow


def overlap(one, other):
    return float((one & other).sum() / (one | other).sum())


def shapes():
    y, x = torch.meshgrid(*[torch.arange(300.0)] * 2, indexing="ij")
    middle = torch.hypot(y - 150, x - 150)
    bust = (torch.hypot(y - 110, x - 150) < 60) | (torch.hypot((y - 310) * 1.3, x - 150) < 200)
    return {"bust": bust, "ring": (middle < 120) & (middle > 60), "band": (x - y).abs() < 70}


def drawing(contour="black", detail="red", paper="white", gap=3, box=(40, 30, 160, 130)):
    page = Image.new("RGB", (200, 160), paper)
    pen = ImageDraw.Draw(page)
    if contour:
        pen.arc(box, gap, 360, contour, 2)
    if detail:
        pen.line((80, 80, 120, 80), detail, 2)
    return from_pillow(page)
