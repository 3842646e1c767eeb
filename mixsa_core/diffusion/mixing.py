"""The mixture of self-attention.

Q = ζ·Q_reference + (1 − ζ)·(β·Q_photo + (1 − β)·Q_live)
out = Attention(Q, K_reference, V_reference)
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import MixSAError
from ..pictures.tensors import Size, require_pairing, resize_masks, same_shape, size_of
from .blocks import BlockCall
from .features import PAPER_LAYERS, Features, regrid, sent

PAPER_ZETA = 0.4
PAPER_BETA = 0.5
QUERY_SOURCES = ("same_position", "best_match")

# Sharp enough that a query takes a few like tokens of the reference, and not their average.
MATCH_SHARPNESS = 30.0
SHAPE_TOLERANCE = 1.2

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Style:
    """One reference drawing."""

    features: Features
    weight: float = 1.0
    strokes: Tensor | None = None
    """A mask of the part of the drawing to learn from."""
    region: Tensor | None = None
    """A mask of the part of the photo to draw in this style."""


@dataclass(frozen=True)
class MixOptions:
    """What goes beyond the paper. The defaults change nothing."""

    reference_queries: str = "same_position"
    contrast: float = 1.0
    guidance: float = 1.0
    start: float = 0.0
    end: float = 1.0
    region: Tensor | None = None
    region_zeta: float = PAPER_ZETA
    region_beta: float = PAPER_BETA
    layers: tuple[int, ...] = ()
    """The decoder blocks that mix. By default the paper's, or those already recorded."""
    adain: bool = False

    def __post_init__(self) -> None:
        if self.start >= self.end:
            raise MixSAError("The effect must start before it ends. Lower start, or raise end.")

    @property
    def layers_to_record(self) -> tuple[int, ...]:
        return self.layers or PAPER_LAYERS

    def needs_photo(self, beta: float) -> bool:
        return beta > 0 or (self.region is not None and self.region_beta > 0)


PAPER_OPTIONS = MixOptions()


@dataclass(frozen=True)
class Mixer:
    styles: tuple[Style, ...]
    photo: Features | None
    zeta: float
    beta: float
    options: MixOptions
    sigma_range: tuple[float, float]

    @property
    def layers(self) -> tuple[int, ...]:
        return self.options.layers or self.styles[0].features.layers

    @property
    def blends(self) -> bool:
        """Whether there is more than one set of keys, so that `attend` has to do the attention."""
        return len(self.styles) > 1 or self.styles[0].region is not None

    def acts_at(self, sigma: float) -> bool:
        return self.sigma_range[0] <= sigma <= self.sigma_range[1]

    def mix(self, live: Tensor, block: BlockCall) -> tuple[Tensor, Tensor]:
        """The tokens to make queries from, and those to make keys and values from."""
        grid, layer, sigma = block.require_grid(live), block.layer, block.sigma
        content = live
        if self.photo is not None:
            photo = _for_each(self.photo.at(layer, sigma, live), live, block, "photos")
            _require_same_shape(photo, grid)
            beta = self._by_region(self.beta, self.options.region_beta, live, block)
            content = live.lerp(regrid(photo, grid), beta)

        zeta = self._by_region(self.zeta, self.options.region_zeta, live, block)
        *shares, unstyled = self._shares(live, block)
        queries, contexts = unstyled * live, []
        for style, share in zip(self.styles, shares, strict=True):
            drawing = _for_each(style.features.at(layer, sigma, live), live, block, "references")
            context = drawing.flatten(1, 2)
            if style.strokes is not None:
                context = context[
                    :, _chosen(style.strokes, drawing).to(live.device, non_blocking=True)
                ]
            # Taken by position, queries would bring in the parts that a mask leaves out.
            if self.options.reference_queries == "best_match" or style.strokes is not None:
                theirs = _best_match(content, context)
            else:
                theirs = regrid(drawing, grid)
            queries = queries + share * self.options.contrast * content.lerp(theirs, zeta)
            contexts.append(context)
        if self._leaves_some_unstyled:
            contexts.append(live)
        return queries, torch.cat(contexts, 1)

    def attend(
        self, q: Tensor, k: Tensor, v: Tensor, block: BlockCall, attention: Attention
    ) -> Tensor:
        """Blends each style's own attention. One softmax over all keys would ignore the weights."""
        counts = [self._token_count(style, block) for style in self.styles]
        if self._leaves_some_unstyled:
            counts.append(q.shape[1])
        sources = zip(self._shares(q, block), k.split(counts, 1), v.split(counts, 1), strict=False)
        return torch.stack([share * attention(q, k, v) for share, k, v in sources]).sum(0)

    @property
    def _leaves_some_unstyled(self) -> bool:
        return all(style.region is not None for style in self.styles)

    def _shares(self, live: Tensor, block: BlockCall) -> list[Tensor]:
        """Each style's part at each position, then the part that none has. They sum to 1."""
        regions = [
            None if style.region is None else _on_tokens(style.region, live, block)
            for style in self.styles
        ]
        taken = sum((region for region in regions if region is not None), live.new_zeros(()))
        free = (1 - taken).clamp(min=0)
        claims = [
            style.weight * (free if region is None else region)
            for style, region in zip(self.styles, regions, strict=True)
        ]
        unstyled = free if self._leaves_some_unstyled else torch.zeros_like(free)
        total = sum(claims, live.new_zeros(())).clamp(min=torch.finfo(live.dtype).tiny)
        return [(1 - unstyled) * claim / total for claim in claims] + [unstyled]

    def _by_region(self, outside: float, inside: float, live: Tensor, block: BlockCall) -> Tensor:
        if self.options.region is None:
            return live.new_full((), outside)
        return outside + (inside - outside) * _on_tokens(self.options.region, live, block)

    @staticmethod
    def _token_count(style: Style, block: BlockCall) -> int:
        shape_only = torch.empty(0, device="meta")
        drawing = style.features.at(block.layer, block.sigma, shape_only)
        if style.strokes is None:
            return drawing.shape[1] * drawing.shape[2]
        return len(_chosen(style.strokes, drawing))


def _for_each(values: Tensor, live: Tensor, block: BlockCall, what: str) -> Tensor:
    """Repeats to `live`'s batch. Given less, the host would split the tokens between pictures."""
    require_pairing(len(values), block.pictures, what)
    if len(values) == 1:
        return values.expand(len(live), *values.shape[1:])
    return torch.cat([values] * block.prompts)


def _on_tokens(masks: Tensor, live: Tensor, block: BlockCall) -> Tensor:
    resized = resize_masks(masks, block.require_grid(live))
    return _for_each(sent(resized, live).flatten(1)[..., None], live, block, "region masks")


def _chosen(strokes: Tensor, drawing: Tensor) -> Tensor:
    """The indices of the tokens that a mask covers; of the best covered, if it is very fine."""
    cover = F.adaptive_avg_pool2d(strokes, (drawing.shape[1], drawing.shape[2])).flatten()
    return (cover >= cover.max() / 2).nonzero()[:, 0]


def _best_match(content: Tensor, context: Tensor) -> Tensor:
    """For each token, the reference's tokens that are most like it, wherever they lie."""
    asks, offers = (F.normalize(tokens, dim=-1)[:, None] for tokens in (content, context))
    found = F.scaled_dot_product_attention(asks, offers, context[:, None], scale=MATCH_SHARPNESS)
    return found[:, 0]


def _require_same_shape(photo: Tensor, grid: Size) -> None:
    if not same_shape(size_of(photo), grid, SHAPE_TOLERANCE):
        raise MixSAError(
            f"The photo ({photo.shape[2]}×{photo.shape[1]} tokens) and the picture being drawn "
            f"({grid[1]}×{grid[0]}) differ in shape. Make the outline from the same photo, and "
            "check that the photo and the reference are not swapped."
        )
