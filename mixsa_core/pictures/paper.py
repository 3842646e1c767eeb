"""What is paper in a picture of a drawing, and how it is lit."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from .filters import (
    blurred,
    closed,
    dilated,
    eroded,
    filled_within,
    opened,
    pieces,
    rescaled,
    spread,
)
from .tensors import Size, scale_to, scaled

# Lines are judged on a copy of about the first side, and surfaces on one of the second.
LINES_SIDE, SURFACES_SIDE = 700, 192
# The change in log brightness, from one pixel of that copy to the next, past any shadow's.
SHARP = 0.055
SMALLEST_SURFACE = 0.04
# No lamp makes this share of a page exactly white. Whatever is darker there was drawn.
CLEAN_SHARE = 0.2


@dataclass(frozen=True)
class Paper:
    lighting: Tensor
    """How bright bare paper is at each place."""
    sheet: Tensor
    """False on the desk around it."""
    bare: Tensor
    """False there too, and under washes and solids."""


def is_light_on_dark(grey: Tensor) -> bool:
    """Strokes are the tail of the histogram. Dense etchings are dark too, but have no such tail."""
    values = sample(grey)
    deviations = values - values.mean()
    skew = deviations.pow(3).mean() / deviations.square().mean().pow(1.5).clamp(min=1e-12)
    if skew <= 1 and values.median() >= 0.2:
        return False
    # So far it could be a black sky or a desk, beside wide paper whose thin marks are dark.
    small = _copy(grey, LINES_SIDE)
    thin = max(3, round(0.03 * math.sqrt(small.numel())) | 1)
    wide = opened(small, thin)
    paper = wide > (values.median() + values.max()) / 2 + 0.01
    if paper.float().mean() < 0.05:
        return True
    dark, light = ((closed(small, thin) - small) ** 2).sum(), ((small - wide) ** 2).sum()
    return bool(light > dark and not _frame(paper).float().mean() > 0.25)


def find_paper(grey: Tensor) -> Paper:
    """In a drawing that is dark on light. Ink ends sharply, and a shadow softly."""
    found = _lit_paper(grey)
    is_clean = (sample(grey) > 0.999).float().mean() > CLEAN_SHARE
    return replace(found, lighting=torch.ones(())) if is_clean else found


def _lit_paper(grey: Tensor) -> Paper:
    size: Size = (grey.shape[0], grey.shape[1])
    small = _copy(grey, SURFACES_SIDE)
    ground = blurred(closed(small, 7), 0.8)
    logs = F.pad((ground + 0.05).log()[None], (1,) * 4, mode="replicate")[0]
    surface = pieces(torch.hypot(*torch.gradient(logs))[1:-1, 1:-1] < SHARP)
    area = surface.flatten().bincount().clamp(min=1)
    brightness, smoothness = (
        surface.flatten().bincount(each.flatten()) / area
        for each in (ground, (small > 0.94 * ground).float())
    )
    # Piece 0 is the sharp edges themselves.
    area[0] = 0
    page = int((area * brightness**6).argmax())
    plain = (area > SMALLEST_SURFACE * small.numel()) & (smoothness > 0.6)
    everywhere = torch.ones(size, dtype=torch.bool)
    if not plain[page]:  # It is worked all over, and shows no surfaces.
        return Paper(_lighting(grey), everywhere, everywhere)

    # Cells of paper between thick lines may be lit unequally, but a wash is darker at its very rim.
    rim = dilated((surface == 0).float(), 7)
    rims, steps = (
        surface.flatten().bincount(each.flatten())
        for each in (rim, rim * (dilated(ground, 3) < 0.9 * dilated(ground, 15)))
    )
    is_wash = (steps > 0.4 * rims) & (brightness < 0.93 * brightness[page])
    paper = ((area > 0) & ~is_wash & (brightness > 0.4 * brightness[page]))[surface]
    # Very thick strokes and the paper between them can pass for one surface, but not a flat one.
    unevenness = surface.flatten().bincount((ground - brightness[surface]).abs().flatten()) / area
    sheet, washes = _sheet(paper, ground), (plain & is_wash & (unevenness < 0.035))[surface]
    bare = sheet & (dilated(washes.float(), 5) == 0)
    light = spread(ground, paper)
    shadowed = _reaching_the_frame(light, ~sheet)
    lighting = _lighting(grey if bare.all() else grey.where(_at(bare, size), rescaled(light, size)))
    # The gentle slope cannot follow a hand's shadow.
    deeper = paper & (shadowed < 0.78 * rescaled(lighting, (small.shape[0], small.shape[1])))
    if deeper.float().mean() > SMALLEST_SURFACE:
        lighting = rescaled(shadowed, size).clamp(min=1e-3)
    return Paper(lighting, _at(sheet, size), _at(bare, size))


def _lighting(grey: Tensor) -> Tensor:
    """A gentle slope of light, from the light end of each of 8×8 patches."""
    small = F.interpolate(grey[None, None], (512, 512), mode="nearest-exact")[0, 0]
    patches = small.unfold(0, 64, 64).unfold(1, 64, 64).flatten(2).quantile(0.9, dim=2)
    # Closing fills patches that ink covers whole, and keeps a slope of light as it is.
    filled = filled_within(patches, 1)
    floor = max(0.6 * float(sample(grey).max()), 1e-3)
    return rescaled(filled.clamp(min=floor), (grey.shape[0], grey.shape[1]))


def sample(values: Tensor) -> Tensor:
    # An odd stride does not fall in step with the rows.
    return values.flatten()[:: values.numel() // 250_000 | 1]


def _sheet(paper: Tensor, ground: Tensor) -> Tensor:
    """The paper's hull, if it has four corners and something darker lies around it."""
    from skimage.measure import approximate_polygon, find_contours
    from skimage.morphology import convex_hull_image

    whole = torch.ones_like(paper)
    if _frame(paper).float().mean() > 0.35:
        return whole
    hull = torch.from_numpy(convex_hull_image(paper.numpy()))
    border = find_contours(F.pad(hull, (1,) * 4).numpy())[0]
    # The first point is repeated, and need not be a corner.
    has_corners = len(approximate_polygon(border, 0.015 * max(hull.shape))) <= 6
    darker = ground[~hull].median() < 0.85 * ground[paper].median()
    return eroded(hull.float(), 3) > 0 if has_corners and darker else whole


def _reaching_the_frame(light: Tensor, desk: Tensor) -> Tensor:
    """Without the dark places that lie wholly inside. A shadow comes in from outside the sheet."""
    from skimage.morphology import reconstruction

    outside = F.pad(desk[1:-1, 1:-1], (1,) * 4, value=True)
    seed = light.where(outside, light.max())
    return torch.from_numpy(reconstruction(seed.numpy(), light.numpy(), "erosion")).float()


def _copy(grey: Tensor, side: int) -> Tensor:
    size = (grey.shape[0], grey.shape[1])
    height, width = scaled(size, min(1, scale_to(size, side)))
    return rescaled(grey, (max(height, 3), max(width, 3)))


def _frame(values: Tensor) -> Tensor:
    return torch.cat([values[0], values[-1], values[:, 0], values[:, -1]])


def _at(marked: Tensor, size: Size) -> Tensor:
    return rescaled(marked.float(), size) > 0.5
