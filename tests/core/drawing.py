"""The core's own ways to draw, with no ComfyUI."""

import functools

import torch

from comfyui_mixsa.mixsa_core.jobs.instant import Instant
from comfyui_mixsa.mixsa_core.jobs.page import Page, ink_of_outline
from comfyui_mixsa.mixsa_core.jobs.reference import brush_for
from comfyui_mixsa.mixsa_core.jobs.settings import Settings
from comfyui_mixsa.mixsa_core.jobs.sketcher import Sketcher
from comfyui_mixsa.mixsa_core.lines.detectors import Detector
from comfyui_mixsa.mixsa_core.lines.networks.weights import NETWORKS
from comfyui_mixsa.mixsa_core.lines.outline import draw_outline
from comfyui_mixsa.mixsa_core.pictures.tensors import size_of, to_rgb, working_size
from tools.harness.environment import model_folders

CPU = torch.device("cpu")


@functools.cache
def network(name):
    """Ask the `weights` fixture for it first."""
    return NETWORKS[name].load(NETWORKS[name].weights.find(model_folders()))


def outline_of(photo, detector="canny", threshold=0.55, resolution=512):
    grey = draw_outline(photo, Detector(detector, threshold, network), resolution, None)
    return to_rgb(grey[None])


def instant(photo, reference, **settings):
    """The sketch's ink."""
    settings = Settings(**{"preset": "instant", "detector": "flow", **settings})
    return 1 - Sketcher(reference, settings, network, CPU, iter).begin(photo)()


def transfer(outline, reference, photo=None, zeta=0.4, beta=0.5):
    """The ink of an outline, redrawn."""
    page = Page(working_size(size_of(outline), 512), photo, ink_of_outline(outline, photo))
    brush = brush_for(reference, 512, "scale", CPU)
    return 1 - Instant(brush, None, zeta, beta).draw(page, size_of(outline))
