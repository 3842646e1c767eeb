"""Specks, blots, solids and light-on-dark, in plots and colouring pages."""

import pytest
import torch

from comfyui_mixsa.mixsa_core.finishing.colouring.page import colouring_page
from comfyui_mixsa.mixsa_core.finishing.colouring.shapes import Design
from comfyui_mixsa.tests.core.finishing.rendering import ink_of, traced

SIDE = 512
Y, X = torch.meshgrid(*[torch.arange(float(SIDE))] * 2, indexing="ij")


def disc(y, x, radius):
    return torch.hypot(Y - y, X - x) < radius


RING = disc(256, 256, 181) & ~disc(256, 256, 178)
EYES = disc(210, 190, 16) | disc(210, 320, 16)


def plot(grey):
    return torch.from_numpy(ink_of(traced(grey), grey.shape) > 0.5)


def colouring(grey):
    """At 72 dpi the picture covers the 539 dots between the margins."""
    page = colouring_page(grey.float(), Design("A4", 72, 1, 3, 0))[152:691, 28:567]
    return torch.nn.functional.interpolate(page[None, None], (SIDE, SIDE))[0, 0] == 0


@pytest.mark.parametrize("flaw", [disc(20, 20, 1), disc(40, 40, 30)], ids=["speck", "blot"])
def test_a_speck_or_a_blot_erases_no_pencil_line(flaw):
    pencil = 1 - 0.25 * RING
    flawed = pencil * ~flaw
    for draw in (plot, colouring):
        ours, clean = draw(flawed)[80:], draw(pencil)[80:]
        assert clean.sum() > 1000
        assert (ours != clean).sum() < 0.1 * clean.sum()


def test_solids_are_kept():
    face = ~(RING | EYES | ((Y > 450) & (X > 100)))
    drawn = plot(face)
    assert drawn[~face].float().mean() > 0.93 > 0.01 > drawn[face].float().mean()
    page = colouring(face)
    assert page[EYES].float().mean() > 0.9
    assert not page[470:490, 150:450].any()


def test_light_on_dark_is_traced_as_its_lines():
    assert torch.equal(plot(RING), plot(~RING))
    assert torch.equal(colouring(RING), colouring(~RING))
    assert not plot(torch.zeros(SIDE, SIDE)).any()
