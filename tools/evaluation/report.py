"""The evaluation's scores as a table, and with its pictures as one page."""

from __future__ import annotations

import base64
import io
from html import escape

from PIL import Image

Rows = dict[str, dict[str, float]]

# And which way is better.
COLUMNS = {
    "outline": "higher",
    "strokes": "lower",
    "leak": "nearer 0",
    "DINOv2": "lower",
    "LPIPS": "lower",
    "PSNR": "higher",
    "SSIM": "higher",
    "FID": "lower",
    "KID": "lower",
    "dB to first row": "higher",
}
STYLE = (
    "body{font:15px sans-serif} td,th{padding:2px 8px;text-align:right} "
    "tr:nth-child(even){background:#eee} img{height:384px}"
)


def cells_of(rows: Rows) -> list[list[str]]:
    """A head, and a line for each row. What was not measured has no column."""
    names = [name for name in COLUMNS if any(name in row for row in rows.values())]
    head = ["Settings", *(f"{name} ({COLUMNS[name]})" for name in names)]
    return [head, *([label, *(f"{row[n]:.3f}" for n in names)] for label, row in rows.items())]


def table(rows: Rows) -> str:
    head, *lines = cells_of(rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in (head, ["---"] * len(head), *lines))


def page(rows: Rows, pictures: dict[str, list[Image.Image]], caption: str) -> str:
    """HTML that needs no other file."""
    scored = [[escape(cell) for cell in line] for line in cells_of(rows)]
    drawn = [[escape(name), *map(_embedded, each)] for name, each in pictures.items()]
    tables = (
        "<table>" + "\n".join(f"<tr><td>{'<td>'.join(line)}" for line in lines) + "</table>"
        for lines in (scored, drawn)
    )
    title = escape(caption)
    head = f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{STYLE}</style>'
    return "\n".join([head, f"<h1>{title}</h1>", *tables])


def _embedded(picture: Image.Image) -> str:
    picture.save(encoded := io.BytesIO(), "PNG")
    return f'<img src="data:image/png;base64,{base64.b64encode(encoded.getvalue()).decode()}">'
