"""What can only be told from the whole photo: which part is background, and how the rest is lit."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..lines.graph import Lines
from ..pictures.filters import blurred, dilated, eroded, ramp, rescaled, steepness
from ..pictures.tensors import resize, scaled, size_of, to_grey
from .strokes import ink_lines

# Added before the logarithm, so that black has a finite darkness.
FLARE = 0.06
KEYS_ACROSS = 32


@dataclass(frozen=True)
class Scene:
    """Both maps are coarse."""

    subject: Tensor
    """0 on the background."""
    light: Tensor
    """The log brightness that each surface has where it is well lit."""


def survey(photo: Tensor, lines: Lines, mask: Tensor | None) -> Scene:
    """One image with its lines, and its subject's mask where that is known."""
    size = size_of(photo)
    coarse = scaled(size, 1 / 4)
    small = resize(photo, coarse)
    if mask is None:
        walls = ink_lines(lines, torch.full_like(lines.weights, 2), lines.weights**2, size, size)
        enclosed = _enclosed(small, blurred(dilated(rescaled(walls, coarse), 3), 0.7))
        # Ground seen between two legs is enclosed, but looks like the background around it.
        alike = _among_alike(small, enclosed, torch.zeros(coarse), 0.25, 0.03, 0.13)
        subject = enclosed * ramp(alike, 0.2, 0.55)
        subject = torch.maximum(subject, ramp(alike, 0.55, 0.8))
    else:
        subject = rescaled(mask[0], coarse)
    light = (value_of(small) + FLARE).log()
    lit_subject = 1.5 * light + (subject + 0.1).log()
    return Scene(subject, _among_alike(small, light, lit_subject, 0.107, 0.09, 0.9))


def value_of(photo: Tensor) -> Tensor:
    """Between luma and the brightest channel, since a strong colour is not a shadow."""
    return (photo.amax(-1) + to_grey(photo))[0] / 2


def _enclosed(photo: Tensor, walls: Tensor) -> Tensor:
    """Background is what can be reached from above without crossing a line or much change."""
    from skimage.graph import MCP_Geometric

    colours = torch.stack([blurred(each, 0.7) for each in photo[0].unbind(-1)]).add(0.05).sqrt()
    toll = (steepness(colours) - 0.008).clamp(min=0) * (0.2 + 5 * walls) + 0.08 * walls + 1e-4
    # A cheap lane runs along the top, and down the sides as far as shoulders do not reach them.
    toll = F.pad(toll, (1, 1, 1, 0))
    lane = 0.6 * ramp(torch.linspace(0, 1, len(toll)), 0.3, 0.6)
    toll[0], toll[:, 0], toll[:, -1] = 0.15 * toll[1], lane * toll[:, 1], lane * toll[:, -2]
    # The horizon cuts the ground off, so wide open places on the two sides are entrances too.
    plain = (blurred(walls, 8) < 0.006) & (value_of(photo) > 0.25)
    plain[:, 1:-1] = False
    entrances = [(0, 0), (0, toll.shape[1] - 1), *(plain.nonzero() + 1).tolist()]
    paid = MCP_Geometric(toll.numpy()).find_costs(entrances)[0][1:, 1:-1]
    return eroded(ramp(torch.from_numpy(paid).float(), 0.07, 0.2), 3)


def _among_alike(
    photo: Tensor, values: Tensor, favour: Tensor, near: float, hue: float, brightness: float
) -> Tensor:
    """The mean of `values` over the places that are like each one, within the given spreads."""
    size = size_of(photo)
    side = (size[0] * size[1]) ** 0.5
    grid = scaled(size, min(1, KEYS_ACROSS / side))

    def describe(picture: Tensor) -> Tensor:
        rows, columns = (
            torch.linspace(0, length / side, count)
            for length, count in zip(size, size_of(picture), strict=True)
        )
        colours = picture[0].flatten(0, 1) + 0.04
        traits = (
            torch.cartesian_prod(rows, columns) / near,
            (colours / colours.sum(1, keepdim=True) - 1 / 3) / hue,
            colours.log().mean(1, keepdim=True) / brightness,
        )
        return torch.cat(traits, 1)

    keys, values = describe(resize(photo, grid)), rescaled(values, grid).flatten()
    bias = rescaled(favour, grid).flatten() - keys.square().sum(1) / 2
    means = []
    for queries in describe(photo).split(512):
        scores = torch.addmm(bias, queries, keys.T)
        # The floor keeps denormal numbers, which are slow, out of the softmax.
        means.append(scores.sub_(scores.amax(1, keepdim=True)).clamp_(min=-30).softmax(1) @ values)
    return torch.cat(means).view(size)
