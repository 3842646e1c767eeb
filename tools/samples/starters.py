"""Draws the starter references, and saves the starter photo beside them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from comfyui_mixsa.mixsa_core.pictures.files import to_pillow

from .. import samples
from .drawings import Curve, Picture, noise
from .still_life import SIDE, StillLife, still_life, stretches, under

CAPTIONS = {
    "astronaut": "a smiling astronaut in an orange suit",
    "camera": "a man in a long coat looking through a camera on a tripod",
    "coffee": "a cup of espresso on a red saucer",
}


FINE = 4
SUBPIXEL_BITS = 4


def inked(strokes: list[Curve], width: float, swell: float, rng: Generator) -> Picture:
    """Each stroke lands and lifts, and its pressure varies by `swell` on the way."""
    page = np.zeros((FINE * SIDE,) * 2, np.uint8)
    for stroke in strokes:
        along = np.linspace(0, 1, 3 * len(stroke))
        points = np.stack([np.interp(along, along[::3], axis) for axis in stroke.T], 1)
        from_ends = np.minimum(along, 1 - along) * len(stroke)
        wave = np.sin(along * len(stroke) / rng.uniform(14, 26) + rng.uniform(0, 7))
        widths = width * (1 + swell * wave) * np.clip(0.3 + from_ends / (5 * width + 4), 0, 1)
        dots = np.column_stack([points, widths / 2]) * FINE * 2**SUBPIXEL_BITS
        for x, y, radius in dots.astype(int).tolist():
            cv2.circle(page, (x, y), radius, 255, -1, cv2.LINE_8, SUBPIXEL_BITS)
    return np.asarray(
        cv2.resize(page, (SIDE, SIDE), interpolation=cv2.INTER_AREA) / 255, np.float32
    )


def lifted(contours: list[Curve], longest: int, rng: Generator) -> Iterator[Curve]:
    """Long contours as several strokes, which overlap and do not quite agree."""
    for contour in contours:
        for part in np.array_split(np.arange(len(contour)), len(contour) // longest + 1):
            yield contour[max(0, part[0] - 7) : part[-1] + 1] + rng.normal(0, 0.35, 2)


def hatch(shade: Picture, above: float, angle: float, gap: float, rng: Generator) -> list[Curve]:
    along, strokes = np.arange(-SIDE, SIDE), []
    for offset in np.arange(-SIDE, SIDE, gap):
        drift = offset + rng.normal(0, gap / 12) + 0.5 * np.sin(along / 30 + rng.uniform(0, 7))
        turned = (along + 1j * drift) * np.exp(1j * angle) + SIDE * (0.5 + 0.5j)
        line = np.stack([turned.real, turned.imag], 1)
        on_page = ((line > 0) & (line < SIDE)).all(1)
        strokes += stretches(
            line, on_page & (under(shade, line) > above * rng.uniform(0.85, 1.15)), 7
        )
    return strokes


def pen(scene: StillLife, rng: Generator) -> Picture:
    return inked(list(lifted(scene.contours, 170, rng)), 1.9, 0.3, rng)


def pencil(scene: StillLife, rng: Generator) -> Picture:
    pressure = 0.3 * scene.shade
    for weight in (0.5, 0.25):
        pressure += weight * inked(list(lifted(scene.contours, 90, rng)), 1.7, 0.4, rng)
    for above, angle in ((0.08, -0.95), (0.25, -0.85), (0.45, -1.05), (0.65, -0.9)):
        pressure += 0.16 * inked(hatch(scene.shade, above, angle, 4.4, rng), 2, 0.4, rng)
    tooth = 1 + 0.27 * noise(SIDE, 1.4, rng)
    return np.asarray(0.92 * np.tanh(1.15 * pressure * tooth.clip(0)))


def brush(scene: StillLife, rng: Generator) -> Picture:
    darkest = cv2.GaussianBlur(scene.shade, (0, 0), 1.5) + 0.015 * noise(SIDE, 9, rng) > 0.78
    solids = cv2.GaussianBlur(np.maximum(darkest, scene.leaves), (0, 0), 0.6)
    return np.maximum(solids, inked(list(lifted(scene.contours, 130, rng)), 3.6, 0.55, rng))


def hatching(scene: StillLife, rng: Generator) -> Picture:
    layers = ((0.14, -0.85, 1.2), (0.42, -0.85, 1.5), (0.62, 0.5, 1.3))
    marks = [
        inked(hatch(scene.shade, *layer[:2], 4.4, np.random.default_rng(0)), layer[2], 0.2, rng)
        for layer in layers
    ]
    return np.asarray(np.max([pen(scene, rng), *marks], 0))


def _painted_photo() -> Image.Image:
    """As the mask editor saves it, with the head and the collar painted over."""
    photo, alpha = to_pillow(samples.photo("astronaut")[0]), Image.new("L", (512, 512), 255)
    pen = ImageDraw.Draw(alpha)
    pen.ellipse((140, 5, 312, 215), 0)
    pen.ellipse((125, 170, 335, 295), 0)
    photo.putalpha(alpha)
    return photo


def _write_clip(file: Path) -> None:
    """A short pan across a photo."""
    photo = np.array(to_pillow(samples.photo("camera")[0]))
    with av.open(str(file), "w") as clip:
        stream = clip.add_stream("h264", 8, width=448, height=448, pix_fmt="yuv420p")
        for left in range(0, 64, 8):
            clip.mux(
                stream.encode(av.VideoFrame.from_ndarray(photo[32:480, left : left + 448].copy()))
            )
        clip.mux(stream.encode())


def main() -> None:
    scene = still_life()
    for medium in (pen, pencil, brush, hatching):
        grey = np.round(255 * (1 - medium(scene, np.random.default_rng(1))))
        Image.fromarray(grey.astype(np.uint8)).save(samples.STARTERS / f"{medium.__name__}.png")
    to_pillow(samples.photo("astronaut")[0]).save(samples.STARTERS / "photo.jpg", quality=92)
    (folder := samples.STARTERS / "photos").mkdir(exist_ok=True)
    for name, caption in CAPTIONS.items():
        to_pillow(samples.photo(name)[0]).save(folder / f"{name}.jpg", quality=90)
        (folder / f"{name}.txt").write_text(caption, "utf-8")
    _painted_photo().save(samples.STARTERS / "clipspace-sample.png", optimize=True)
    _write_clip(samples.STARTERS / "clip.mp4")


if __name__ == "__main__":
    main()
