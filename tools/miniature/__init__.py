"""The miniature model. The demo and the tests give this folder to ComfyUI as a second node pack."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from comfy_api.latest import ComfyExtension


async def comfy_entrypoint() -> ComfyExtension:
    from .loader import MiniatureExtension

    return MiniatureExtension()
