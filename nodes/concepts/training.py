"""Learning a concept."""

from __future__ import annotations

from typing import Any

from comfy.controlnet import ControlBase
from comfy.model_patcher import ModelPatcher
from comfy.sd import CLIP, VAE
from comfy_api.latest import io
from comfy_execution.graph_utils import ExecutionBlocker

from ...mixsa_core.concepts.examples import Pair
from ...mixsa_core.concepts.training import Recipe
from .. import sockets
from . import CATEGORY, ConceptType, PairsType
from .host.learning import learn


def _count(name: str, least: int, most: int, tooltip: str, step: int = 1) -> io.Input:
    default = getattr(Recipe, name)
    return io.Int.Input(name, default=default, min=least, max=most, step=step, tooltip=tooltip)


def _small(name: str, tooltip: str) -> io.Input:
    default = getattr(Recipe, name)
    return io.Float.Input(name, default=default, min=0.0, max=1.0, step=1e-7, tooltip=tooltip)


class TrainConcept(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSAConceptTrain",
            display_name="Train Concept",
            category=CATEGORY,
            description="Learns a token and two sketch encoders for one subject.",
            search=["customsketching", "textual inversion"],
            rare=[
                "token_rate",
                "joint_rate",
                "micro_batch",
                "shape_weight",
                "regularisation_weight",
                "checkpointing",
                "size",
                "seed",
            ],
            inputs=[
                io.Model.Input("model", tooltip="An SD1.x model. It is copied, not changed."),
                io.Clip.Input("clip", tooltip="The checkpoint's text encoder."),
                io.Vae.Input("vae", tooltip="The checkpoint's VAE."),
                io.ControlNet.Input("adapter", tooltip="t2iadapter_sketch_sd15v2."),
                PairsType.Input("pairs", tooltip="From Training Pair."),
                io.String.Input("class_word", default="toy", tooltip="What the subject is."),
                _count("token_steps", 0, 20_000, "Steps of stage I, which learns the token."),
                _small("token_rate", "The learning rate of stage I."),
                _count(
                    "joint_steps", 0, 20_000, "Steps of stage II, which tunes the encoders too."
                ),
                _small("joint_rate", "The learning rate of stage II."),
                _count("batch_size", 1, 128, "Examples in each step."),
                _count(
                    "micro_batch", 1, 128, "Examples run at once. It changes memory, not results."
                ),
                _small("shape_weight", "How much the token's attention is held to the mask."),
                _small("regularisation_weight", "How much the token is kept short."),
                io.Boolean.Input(
                    "mirror",
                    default=Recipe.mirror,
                    tooltip="Turn it off for a subject with lettering.",
                ),
                io.Boolean.Input(
                    "checkpointing",
                    default=Recipe.checkpointing,
                    tooltip="Takes less memory and more time, for the same result.",
                ),
                _count("size", 64, 1024, "The side of the square training pictures.", step=64),
                io.Int.Input(
                    "seed",
                    default=Recipe.seed,
                    min=0,
                    max=2**32 - 1,
                    # A seed that changed by itself would train again on every queue.
                    control_after_generate=False,
                    tooltip="Fixes the poses, the prompts and the noise.",
                ),
            ],
            outputs=[
                ConceptType.Output(display_name="concept"),
                io.Custom("LOSS_MAP").Output(display_name="loss", tooltip="For Plot Loss Graph."),
            ],
        )

    @classmethod
    def execute(
        cls,
        model: ModelPatcher,
        clip: CLIP,
        vae: VAE,
        adapter: ControlBase,
        pairs: tuple[Pair, ...],
        class_word: str,
        **recipe: Any,
    ) -> io.NodeOutput:
        concept, losses = learn(model, clip, vae, adapter, pairs, class_word, Recipe(**recipe))
        # The host's plot divides by the losses' range, and would fail before the concept is saved.
        plottable = min(losses) < max(losses)
        return io.NodeOutput(concept, {"loss": losses} if plottable else ExecutionBlocker(None))
