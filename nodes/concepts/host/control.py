"""A concept's sketch as a control that the stock samplers apply."""

from __future__ import annotations

from typing import Any

from comfy.controlnet import ControlBase
from torch import Tensor

from ....mixsa_core.concepts.concept import Concept
from ....mixsa_core.concepts.guidance import SKETCH_CELL, as_control, dual_guidance
from ....mixsa_core.concepts.sketch import DualSketch
from ....mixsa_core.errors import MixSAError
from ...host.models import fingerprint
from ...host.progress import notify
from .copies import sketch_encoder

Control = dict[str, list[Tensor | None]]


class ConceptControl(ControlBase):
    def __init__(
        self, concept: Concept, sketch: DualSketch, strengths: tuple[float, float]
    ) -> None:
        super().__init__()
        self.concept, self.sketch, self.strengths = concept, sketch, strengths
        self._guidance: dict[tuple[int, ...], list[Tensor]] = {}

    def pre_run(self, model: Any, percent_to_timestep_function: Any) -> None:
        # The host would only log features of the wrong shape, and sample without them.
        config = model.model_config.unet_config
        width = len(self.concept.contour["conv_in.weight"])
        if (config.get("model_channels"), config.get("context_dim")) != (
            width,
            len(self.concept.token),
        ):
            raise MixSAError("This concept was learnt on another kind of model. Use an SD1.x one.")
        ours = fingerprint(model.current_patcher)
        if self.concept.about.get("base_model", ours) != ours:
            notify(
                "This concept was learnt on another checkpoint, and may look less like its "
                "subject on this one. Load that checkpoint, or train it again."
            )
        super().pre_run(model, percent_to_timestep_function)

    def get_control(self, x_noisy: Tensor, t: Tensor, *rest: Any) -> Control | None:
        previous = self.previous_controlnet and self.previous_controlnet.get_control(
            x_noisy, t, *rest
        )
        if not self.timestep_range[1] <= t[0] <= self.timestep_range[0]:
            return previous
        # The host scales what it is given in place.
        copies = [features.clone() for features in self._guidance_for(x_noisy)]
        return self.control_merge(as_control(copies), previous, x_noisy.dtype)

    def _guidance_for(self, latent: Tensor) -> list[Tensor]:
        height, width = latent.shape[2:]
        if (height, width) not in self._guidance:
            layers = self.sketch.fitted((SKETCH_CELL * height, SKETCH_CELL * width))[None]
            contour, detail = (
                sketch_encoder(weights, latent.device).requires_grad_(False)
                for weights in (self.concept.contour, self.concept.detail)
            )
            levels = dual_guidance(contour, detail, layers.to(latent.device), self.strengths)
            self._guidance[height, width] = levels
        return [features.to(latent.device) for features in self._guidance[height, width]]

    def inference_memory_requirements(self, dtype: Any) -> int:
        encoders = 2 * sum(weight.nbytes for weight in self.concept.contour.values())
        return max(encoders, int(super().inference_memory_requirements(dtype)))

    def cleanup(self) -> None:
        self._guidance = {}
        super().cleanup()

    def deepclone_multigpu(self, load_device: Any, autoregister: bool = False) -> ConceptControl:
        """Newer hosts ask for one control for each GPU. Ours holds no network between runs."""
        twin = self.copy()
        if autoregister:
            self.multigpu_clones[load_device] = twin
        return twin

    def copy(self) -> ConceptControl:
        twin = ConceptControl(self.concept, self.sketch, self.strengths)
        self.copy_to(twin)
        return twin
