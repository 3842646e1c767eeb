"""A picture's place on a sheet of paper, in millimetres."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import MixSAError
from ..pictures.tensors import Size

MM_PER_INCH = 25.4
PAPERS_MM = {"A4": (210, 297), "Letter": (215.9, 279.4), "A5": (148, 210), "A3": (297, 420)}
MARGIN_MM = 10.0


@dataclass(frozen=True)
class Sheet:
    width: float
    height: float
    corner: NDArray[np.float64]
    """The picture's left and top."""
    scale: float
    """Millimetres a pixel."""

    @classmethod
    def named(cls, paper: str, picture: Size, margin: float = MARGIN_MM) -> Sheet:
        """Turned to suit the picture, which is centred, and as large as the margin allows."""
        sides = np.array(PAPERS_MM[paper][:: -1 if picture[1] > picture[0] else 1], float)
        if 2 * margin >= sides.min():
            raise MixSAError(f"A margin of {margin:g} mm leaves no room on {paper}. Make it less.")
        scale = float(((sides - 2 * margin) / picture[::-1]).min())
        return cls(sides[0], sides[1], (sides - scale * np.array(picture[::-1])) / 2, scale)

    @classmethod
    def bare(cls, width: float, picture: Size) -> Sheet:
        """No larger than the picture."""
        return cls(width, width * picture[0] / picture[1], np.zeros(2), width / picture[1])

    def dots(self, dpi: int) -> Size:
        return round(self.height * dpi / MM_PER_INCH), round(self.width * dpi / MM_PER_INCH)
