"""One call to a decoder block's self-attention, as far as the method needs to know it."""

from __future__ import annotations

from dataclasses import dataclass

from torch import Tensor

from ..errors import MixSAError
from ..pictures.tensors import Size


@dataclass(frozen=True)
class BlockCall:
    layer: int
    sigma: float
    grid: Size
    """The rows and columns that the tokens stand for."""
    pictures: int
    prompts: int
    """The pictures are repeated this many times in the batch."""

    def require_grid(self, tokens: Tensor) -> Size:
        if tokens.shape[:2] != (self.pictures * self.prompts, self.grid[0] * self.grid[1]):
            raise MixSAError(
                "Another patch on this model regroups the self-attention tokens, as Token Merging "
                "(ToMe) and HyperTile do. MixSA mixes them position by position: remove that node."
            )
        return self.grid
