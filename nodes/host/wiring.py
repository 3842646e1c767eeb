"""Inversions that are wired in each other's places, and would still give a picture."""

from __future__ import annotations

from comfy.model_patcher import ModelPatcher

from ...mixsa_core.diffusion.likeness import are_swapped
from ...mixsa_core.errors import MixSAError
from .inversion import Inversion
from .patching import LAYOUTS, MIXED, Reference


def require_own_photo(references: tuple[Reference, ...], photo: Inversion | None) -> None:
    if photo and photo.picture in (reference.picture for reference in references):
        raise MixSAError(
            "One picture is wired as both the reference and the photo. Give Capture Ref Attention "
            "the drawing's inversion, and `photo` the photo's."
        )


def require_own_start(model: ModelPatcher, start: Inversion) -> None:
    roles = model.model_options["transformer_options"].get(MIXED)
    if not roles:
        raise MixSAError(
            "This model has not been through Mix Queries, so the outline would only come back. "
            "Move the wire on `model` to Mix Queries. To restore a picture on purpose, turn "
            "check_wiring off."
        )
    if role := roles.get(start.picture):
        raise MixSAError(
            f"The sketch would start from the {role}'s inversion. Move that wire to the outline's "
            "DDIM Invert."
        )
    layouts = model.model_options["transformer_options"].get(LAYOUTS)
    if layouts and are_swapped(start.layout, *layouts):
        raise MixSAError(
            "The photo and the reference are swapped: the outline follows the reference. Give "
            "Capture Ref Attention the drawing's inversion, and `photo` the photo's."
        )
