"""From a picture to noise, and from noise to the sketch."""

from __future__ import annotations

from typing import Any

from comfy.model_patcher import ModelPatcher
from comfy_api.latest import io
from comfy_execution.graph_utils import ExecutionBlocker

from ..mixsa_core.diffusion.features import parse_layers
from ..mixsa_core.diffusion.solvers import SOLVERS
from ..mixsa_core.errors import MAX_STEPS
from . import sockets
from .host.diffusion import invert, sample
from .host.inversion import Conditioning, Inversion
from .host.progress import Progress
from .host.room import CPU
from .host.wiring import require_own_start

PAPER_GUIDANCE = 7.5


class DDIMInvert(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSADDIMInvert",
            display_name="DDIM Invert",
            category=sockets.STAGES,
            description="Finds the noise that a picture comes from, and records what "
            "self-attention sees on the way.",
            search=["unsample", "inversion"],
            rare=["solver"],
            inputs=[
                io.Model.Input("model", tooltip="An SD1.x model, from before Mix Queries."),
                io.Conditioning.Input("conditioning", tooltip="The paper uses an empty prompt."),
                io.Latent.Input("latent", tooltip="The encoded photo, outline or reference."),
                io.Int.Input(
                    "steps",
                    default=50,
                    min=2,
                    max=MAX_STEPS,
                    tooltip="One UNet evaluation each. Sampling takes as many as the outline's.",
                ),
                io.String.Input(
                    "layers",
                    default="10, 11",
                    tooltip="Decoder blocks to record, from 3 to 11. The outline needs 'none'.",
                ),
                io.Combo.Input(
                    "solver",
                    options=list(SOLVERS),
                    default="ddim",
                    optional=True,
                    tooltip="ddim is the paper's. stride nearly matches it with 8 to 20 steps, "
                    "and retrace comes close with fewer. Those two need MixSA Sampler.",
                ),
            ],
            outputs=[
                sockets.InversionType.Output(display_name="inversion"),
                io.Latent.Output(tooltip="For SamplerCustom, with add_noise off."),
                io.Sigmas.Output(tooltip="For SamplerCustom, with the euler sampler."),
            ],
        )

    @classmethod
    def execute(
        cls,
        model: ModelPatcher,
        conditioning: Conditioning,
        latent: dict[str, Any],
        steps: int,
        layers: str,
        solver: str = "ddim",
    ) -> io.NodeOutput:
        latents, recorded = latent["samples"], [parse_layers(layers)] * len(latent["samples"])
        each = invert(
            model, conditioning, latents, SOLVERS[solver], steps, recorded, Progress(model)
        )
        # The host keeps a node's outputs, and could not take their video memory back.
        inversion = Inversion.joined(each).with_features_on(CPU)
        if inversion.solver.is_euler:
            return io.NodeOutput(inversion, {"samples": inversion.latent}, inversion.sigmas)
        # It stops only a node that is wired to it.
        refusal = ExecutionBlocker(
            f"A stock sampler cannot follow the solver '{solver}'. Set DDIM Invert's solver to "
            "'ddim', or wire its `inversion` to MixSA Sampler."
        )
        return io.NodeOutput(inversion, refusal, refusal)


class Sampler(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            node_id="MixSASampler",
            display_name="MixSA Sampler",
            category=sockets.STAGES,
            description="Draws the sketch, starting from the outline's noise.",
            rare=["cfg", "check_wiring"],
            inputs=[
                io.Model.Input("model", tooltip="From Mix Queries."),
                sockets.InversionType.Input("inversion", tooltip="The outline's inversion."),
                io.Conditioning.Input(
                    "positive", optional=True, tooltip="If left out, the inversion's prompt."
                ),
                io.Conditioning.Input(
                    "negative", optional=True, tooltip="If left out, the inversion's prompt."
                ),
                io.Float.Input(
                    "cfg",
                    default=PAPER_GUIDANCE,
                    min=0.0,
                    max=30.0,
                    step=0.1,
                    optional=True,
                    tooltip="Prompt guidance. It has no effect and no cost while the "
                    "prompts are equal.",
                ),
                io.Boolean.Input(
                    "check_wiring",
                    default=True,
                    optional=True,
                    tooltip="Off allows an unmixed model, which restores the inverted picture, "
                    "and a start from the photo's inversion.",
                ),
            ],
            outputs=[io.Latent.Output()],
        )

    @classmethod
    def execute(
        cls,
        model: ModelPatcher,
        inversion: Inversion,
        positive: Conditioning | None = None,
        negative: Conditioning | None = None,
        cfg: float = PAPER_GUIDANCE,
        check_wiring: bool = True,
    ) -> io.NodeOutput:
        if check_wiring:
            require_own_start(model, inversion)
        latent = sample(model, inversion, Progress(model), positive, negative, cfg)
        return io.NodeOutput({"samples": latent})
