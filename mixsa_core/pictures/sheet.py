"""Pictures laid out in a labelled grid."""

from __future__ import annotations

import re
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from ..errors import MixSAError

MAX_VALUES = 8
GAP = 6


def parse_fractions(text: str, name: str) -> list[float]:
    words = re.findall(r"[^\s,;]+", text)
    # '0,4' could be one number or two.
    readable = not re.search(r"(?<![.\d])\d,\d+(?![.\d])", text) and all(
        re.fullmatch(r"0?\.\d+|0|1(\.0*)?", word) for word in words
    )
    if not readable or not 1 <= len(words) <= MAX_VALUES:
        raise MixSAError(
            f"{name} must list 1 to {MAX_VALUES} numbers from 0 to 1, written like '0, 0.4, 0.8'."
        )
    return [float(word) for word in words]


def labelled_grid(
    rows: Sequence[Sequence[Image.Image]],
    column_labels: Sequence[str],
    row_labels: Sequence[str] = (),
    caption: str = "",
) -> Image.Image:
    """Every cell gets the first one's size."""
    width, height = rows[0][0].size
    font = ImageFont.load_default(max(12, width // 16))
    line = 2 * max(12, width // 16)
    left = max((round(font.getlength(label)) + 2 * GAP for label in row_labels), default=GAP)
    right = left + len(column_labels) * (width + GAP)
    bottom = line + len(rows) * (height + GAP)
    sheet = Image.new("RGB", (right, bottom + line * bool(caption)), "#e8e8e8")
    pen = ImageDraw.Draw(sheet)
    for column, label in enumerate(column_labels):
        pen.text((left + column * (width + GAP) + width / 2, line / 2), label, "black", font, "mm")
    for row, label in enumerate(row_labels):
        pen.text((GAP, line + row * (height + GAP) + height / 2), label, "black", font, "lm")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            corner = (left + column * (width + GAP), line + row * (height + GAP))
            sheet.paste(cell.resize((width, height)), corner)
    pen.text((left, bottom + line / 2), caption, "black", font, "lm")
    return sheet
