"""Pages as a PDF, losslessly, written one at a time."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PdfParser import PdfDict, PdfName, PdfParser

from ..errors import MixSAError

POINTS_PER_INCH = 72
# No reader has to open a longer side.
LONGEST_INCHES = 200


def write_pdf(file: Path, pages: Iterable[Image.Image], dpi: int) -> int:
    """Gives the number of pages. Pillow's own way holds them all, and makes JPEGs of them."""
    with file.open("w+b") as stream, PdfParser(f=stream) as pdf:
        pdf.start_writing()
        pdf.write_header()
        tree, written = pdf.next_object_id(0), []
        for page in map(_in_fewest_bits, pages):
            if max(page.size) > LONGEST_INCHES * dpi:
                raise MixSAError(f"At {dpi} dpi this page is over 5 metres long. Raise dpi.")
            width, height = (side * POINTS_PER_INCH / dpi for side in page.size)
            picture = pdf.write_obj(
                None,
                stream=zlib.compress(page.tobytes()),
                Type=PdfName("XObject"),
                Subtype=PdfName("Image"),
                Width=page.width,
                Height=page.height,
                Filter=PdfName("FlateDecode"),
                BitsPerComponent=1 if page.mode == "1" else 8,
                ColorSpace=PdfName("DeviceRGB" if page.mode == "RGB" else "DeviceGray"),
            )
            placing = b"q %f 0 0 %f 0 0 cm /picture Do Q\n" % (width, height)
            written.append(
                pdf.write_obj(
                    None,
                    Type=PdfName("Page"),
                    Parent=tree,
                    MediaBox=[0, 0, width, height],
                    Resources=PdfDict(XObject=PdfDict(picture=picture)),
                    Contents=pdf.write_obj(None, stream=placing),
                )
            )
        pdf.write_obj(tree, Type=PdfName("Pages"), Count=len(written), Kids=written)
        pdf.write_xref_and_trailer(pdf.write_obj(None, Type=PdfName("Catalog"), Pages=tree))
    return len(written)


def _in_fewest_bits(page: Image.Image) -> Image.Image:
    if page.mode == "RGB" and np.diff(np.asarray(page)).any():
        return page
    grey = page.getchannel(0)
    return grey if any(grey.histogram()[1:255]) else grey.convert("1", dither=Image.Dither.NONE)
