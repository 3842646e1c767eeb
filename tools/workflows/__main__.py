"""Writes the workflows and the help pages."""

from __future__ import annotations

import argparse
import io
import json
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

from ..harness.browser import comfy_page
from ..harness.environment import ROOT
from ..harness.server import Server, serve
from .files import WORKFLOWS, generated_files

THUMBNAIL = (640, 640)
# The canvas, clear of the page's bars and buttons.
CANVAS = (70, 135, 1510, 920)


def write_thumbnails(server: Server) -> None:
    with comfy_page(server) as page:
        for name in WORKFLOWS:
            workflow = json.loads((ROOT / "workflows" / f"{name}.json").read_bytes())
            page.evaluate("workflow => app.loadGraphData(workflow)", workflow)
            page.wait_for_timeout(500)
            shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB").crop(CANVAS)
            shot = shot.crop(shot.point(lambda value: 255 * (value > 48)).getbbox())
            ImageOps.pad(shot, THUMBNAIL, color="#181818").save(ROOT / "workflows" / f"{name}.jpg")


def main() -> None:
    parser = argparse.ArgumentParser("run.py workflows", description=__doc__)
    parser.add_argument("--thumbnails", action="store_true", help="also these; needs Chromium")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as base, serve(Path(base)) as server:
        for name, text in generated_files(server.get("object_info").json()).items():
            (ROOT / name).write_text(text, encoding="utf-8", newline="\n")
        if arguments.thumbnails:
            write_thumbnails(server)


if __name__ == "__main__":
    main()
