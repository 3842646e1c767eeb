"""The ComfyUI entry point."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from comfy_api.latest import ComfyExtension

WEB_DIRECTORY = "web"


async def comfy_entrypoint() -> ComfyExtension:
    # Imported late, so that mixsa_core can be used where there is no ComfyUI.
    from .nodes.extension import MixSAExtension

    return MixSAExtension()
