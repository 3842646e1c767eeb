"""Two nodes and a route that the benchmark gives to ComfyUI as a pack of one file."""

from __future__ import annotations

import logging
from typing import Any

import torch
from aiohttp import web
from comfy_api.latest import ComfyExtension, io
from server import PromptServer
from torch import Tensor


@PromptServer.instance.routes.get("/peak_vram")
async def peak_vram(_: web.Request) -> web.Response:
    """The most bytes that torch has held on the GPU since this was last asked."""
    peak = torch.accelerator.max_memory_allocated()
    torch.accelerator.reset_peak_memory_stats()
    return web.json_response(peak)


class CountEvaluations(io.ComfyNode):
    """Writes a line to the server's log for each UNet call, with its batch and precision."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            "CountEvaluations", inputs=[io.Model.Input("model")], outputs=[io.Model.Output()]
        )

    @classmethod
    def execute(cls, model: Any) -> io.NodeOutput:
        def count(activations: Tensor, options: dict[str, Any]) -> Tensor:
            if options["block"] == ("input", 0):
                logging.info("UNet call: %d in %s", len(activations), activations.dtype)
            return activations

        counted = model.clone()
        counted.set_model_input_block_patch(count)
        return io.NodeOutput(counted)


class Discard(io.ComfyNode):
    """An output that costs nothing, so that only the node before it is timed."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            "Discard", inputs=[io.AnyType.Input("value")], outputs=[], is_output_node=True
        )

    @classmethod
    def execute(cls, value: Any) -> io.NodeOutput:
        return io.NodeOutput()


class Probes(ComfyExtension):
    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [CountEvaluations, Discard]


async def comfy_entrypoint() -> ComfyExtension:
    return Probes()
