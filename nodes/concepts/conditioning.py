"""Putting a concept's token in a prompt, and its sketch on the conditioning."""

from __future__ import annotations

from comfy.sd import CLIP
from comfy_api.latest import io

from ...mixsa_core.concepts.concept import Concept
from ...mixsa_core.concepts.sketch import DualSketch
from ...mixsa_core.errors import MixSAError
from ..host.inversion import Conditioning
from ..host.progress import notify
from ..sockets import fraction
from . import CATEGORY, ConceptType, SketchType
from .host import prompts
from .host.control import ConceptControl
from .host.copies import TEXT_MODEL

MORE_CONCEPTS = (2, 3, 4)


class ConceptPrompt(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAConceptPrompt",
            display_name="Concept Prompt",
            category=CATEGORY,
            description="Encodes a prompt in which [v] is the learnt subject.",
            inputs=[
                io.Clip.Input("clip", tooltip="The checkpoint's text encoder."),
                ConceptType.Input("concept", tooltip="What [v] stands for."),
                io.String.Input(
                    "text",
                    default="a photo of [v]",
                    multiline=True,
                    tooltip="The prompt, with [v] in it.",
                ),
                *(
                    ConceptType.Input(
                        f"concept_{n}", optional=True, tooltip=f"What [v{n}] stands for."
                    )
                    for n in MORE_CONCEPTS
                ),
            ],
            outputs=[io.Conditioning.Output()],
        )

    @classmethod
    def execute(cls, clip: CLIP, concept: Concept, text: str, **more: Concept) -> io.NodeOutput:
        prompts.require_sd1_clip(clip)
        concepts = {1: concept} | {n: more.get(f"concept_{n}") for n in MORE_CONCEPTS}
        width = clip.cond_stage_model.get_submodule(TEXT_MODEL).final_layer_norm.normalized_shape
        tokens, placeholders = prompts.tokenize(clip, text)
        if not placeholders:
            raise MixSAError(
                "The prompt has no [v]. Write it where the subject goes, or use CLIP Text Encode."
            )
        for section, place, number in placeholders:
            if (named := concepts.get(number)) is None:
                raise MixSAError(
                    f"The prompt has [v{number}], and concept_{number} is not connected."
                )
            if named.token.shape != width:
                raise MixSAError("This concept was learnt with another kind of text encoder.")
            learnt_at = named.about.get("clip_layer", clip.layer_idx) or -1
            if learnt_at != (clip.layer_idx or -1):
                notify(
                    f"This concept was learnt with CLIP's last layer at {learnt_at}, and will look "
                    "less like its subject at another. Set that with CLIP Set Last Layer."
                )
            row = tokens["l"][section]
            row[place] = (named.token, row[place][1])
        return io.NodeOutput(clip.encode_from_tokens_scheduled(tokens))


def _strength(name: str, tooltip: str) -> io.Input:
    return io.Float.Input(name, default=1.0, min=0.0, max=4.0, step=0.05, tooltip=tooltip)


class ApplyConcept(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MixSAConceptApply",
            display_name="Apply Concept",
            category=CATEGORY,
            description="Makes the subject follow a sketch. Chain one for each subject.",
            inputs=[
                io.Conditioning.Input("positive", tooltip="From Concept Prompt, or any prompt."),
                io.Conditioning.Input("negative", tooltip="The negative prompt."),
                ConceptType.Input("concept", tooltip="From Train Concept or Load Concept."),
                SketchType.Input("sketch", tooltip="Where and how to draw the subject."),
                _strength("contour_strength", "How firmly the contour is followed."),
                _strength("detail_strength", "How firmly the detail strokes are followed."),
                fraction("start", 0.0, "When the sketch starts to act: 0 is pure noise."),
                fraction("end", 1.0, "When it stops: 1 is the finished picture."),
            ],
            outputs=[
                io.Conditioning.Output(display_name="positive"),
                io.Conditioning.Output(display_name="negative"),
            ],
        )

    @classmethod
    def execute(
        cls,
        positive: Conditioning,
        negative: Conditioning,
        concept: Concept,
        sketch: DualSketch,
        contour_strength: float,
        detail_strength: float,
        start: float,
        end: float,
    ) -> io.NodeOutput:
        if start >= end:
            raise MixSAError(
                "The sketch must start to act before it stops. Lower start, or raise end."
            )
        if any("area" in extras for _, extras in [*positive, *negative]):
            raise MixSAError(
                "A prompt with an area would squeeze the sketch into it. "
                "Remove the area: the sketch's own mask places the subject."
            )
        # Prompts that share one control object are run in one batch.
        controls = {}
        for earlier in {extras.get("control") for _, extras in [*positive, *negative]}:
            control = ConceptControl(concept, sketch, (contour_strength, detail_strength))
            control.timestep_percent_range = (start, end)
            controls[earlier] = control.set_previous_controlnet(earlier)

        def applied(conditioning: Conditioning) -> Conditioning:
            return [
                [
                    text,
                    {
                        **extras,
                        "control": controls[extras.get("control")],
                        "control_apply_to_uncond": False,
                    },
                ]
                for text, extras in conditioning
            ]

        return io.NodeOutput(applied(positive), applied(negative))
