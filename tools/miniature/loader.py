"""Nodes with the outputs of Load Checkpoint, so that they can take that node's place in a graph."""

from __future__ import annotations

from comfy_api.latest import ComfyExtension, io

from . import text
from .model import EmptyPromptEncoder, GreyVAE, load


class MiniatureLoader(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAMiniatureLoader",
            display_name="Load MixSA's miniature test model",
            category="_for_testing",
            outputs=[io.Model.Output(), io.Clip.Output(), io.Vae.Output()],
        )

    @classmethod
    def execute(cls) -> io.NodeOutput:
        return io.NodeOutput(load(), EmptyPromptEncoder(), GreyVAE())


class TextMiniatureLoader(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAMiniatureTextLoader",
            display_name="Load MixSA's miniature test model, with text and a sketch adapter",
            category="_for_testing",
            outputs=[io.Model.Output(), io.Clip.Output(), io.Vae.Output(), io.ControlNet.Output()],
        )

    @classmethod
    def execute(cls) -> io.NodeOutput:
        return io.NodeOutput(*text.load())


class MiniatureExtension(ComfyExtension):
    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [MiniatureLoader, TextMiniatureLoader]
