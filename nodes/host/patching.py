"""Puts the mixture of self-attention on a clone of a MODEL."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import comfy.samplers
from comfy.ldm.modules.attention import optimized_attention
from comfy.model_patcher import ModelPatcher
from torch import Tensor

from ...mixsa_core.diffusion.features import BlockOptions, grid_of
from ...mixsa_core.diffusion.mixing import Mixer, MixOptions, Style
from ...mixsa_core.errors import MixSAError
from .inversion import Inversion
from .models import require_same_model, require_sd1

# Keys in the model's transformer options.
MIXED = "mixsa_mixed"
SUSPENDED = "mixsa_suspended"


@dataclass(frozen=True)
class Reference:
    style: Style
    model_fingerprint: str


def capture(
    inversion: Inversion,
    weight: float = 1.0,
    strokes: Tensor | None = None,
    region: Tensor | None = None,
) -> Reference:
    if not inversion.features.layers:
        raise MixSAError(
            "The reference's inversion recorded no layers. Set its DDIM Invert's layers to "
            "'10, 11'."
        )
    if strokes is not None and (len(strokes) > 1 or not strokes.any()):
        raise MixSAError(
            "The mask must be one picture, and mark some of the reference. "
            "Paint over the strokes to learn from, or disconnect it to use them all."
        )
    return Reference(
        Style(inversion.features, weight, strokes, region), inversion.model_fingerprint
    )


def require_unmixed(model: ModelPatcher) -> None:
    if model.model_options["transformer_options"].get(MIXED):
        raise MixSAError(
            "This model has been through Mix Queries already. Connect the model from before that "
            "node. To use several references, chain Capture Ref Attention nodes."
        )


def mix_queries(
    model: ModelPatcher,
    references: tuple[Reference, ...],
    photo: Inversion | None,
    zeta: float,
    beta: float,
    options: MixOptions,
) -> ModelPatcher:
    require_sd1(model)
    require_unmixed(model)
    references = tuple(reference for reference in references if reference.style.weight > 0)
    if not references:
        raise MixSAError("Every reference has weight 0. Raise the weight of at least one.")
    if not options.needs_photo(beta):
        photo = None
    elif photo is None:
        raise MixSAError(
            "β is above 0, which needs the photo. Connect its inversion, or set β to 0."
        )
    _require_matching(model, references, photo)

    to_sigma = model.get_model_object("model_sampling").percent_to_sigma
    mixer = Mixer(
        styles=tuple(reference.style for reference in references),
        photo=photo.features if photo else None,
        zeta=zeta,
        beta=beta,
        options=options,
        sigma_range=(to_sigma(options.end), to_sigma(options.start)),
    )
    return _patched(model, mixer)


def _require_matching(
    model: ModelPatcher, references: tuple[Reference, ...], photo: Inversion | None
) -> None:
    recorded = {
        f"reference {number}": (reference.style.features.layers, reference.model_fingerprint)
        for number, reference in enumerate(references, 1)
    }
    if photo is not None:
        recorded["photo"] = (photo.features.layers, photo.model_fingerprint)
    require_same_model(model, {what: mark for what, (_, mark) in recorded.items()})
    wanted = references[0].style.features.layers
    for what, (layers, _) in recorded.items():
        if missing := sorted(set(wanted) - set(layers)):
            raise MixSAError(
                f"The inversion of the {what} did not record layers {missing}. "
                f"Set its DDIM Invert's layers to '{', '.join(map(str, wanted))}'."
            )


def _patched(model: ModelPatcher, mixer: Mixer) -> ModelPatcher:
    # Plain functions, since older hosts deep-copy patch objects, features and all, on each clone.
    def acts(block: BlockOptions) -> bool:
        return mixer.acts_on(block) and not block.get(SUSPENDED)

    def mix(n: Tensor, keys: Tensor, values: Tensor, block: BlockOptions) -> tuple[Tensor, ...]:
        if not acts(block):
            return n, keys, values
        queries, context = mixer.mix(n, block)
        return queries, context, context

    def check_grouping(attended: Tensor, block: BlockOptions) -> Tensor:
        # Catches a regrouping patch that comes after ours.
        if acts(block):
            grid_of(attended, block)
        return attended

    def blend(q: Tensor, k: Tensor, v: Tensor, block: BlockOptions) -> Tensor:
        attention = functools.partial(
            optimized_attention,
            heads=block["n_heads"],
            attn_precision=block["attn_precision"],
            transformer_options=block,
        )
        return mixer.attend(q, k, v, block, attention) if acts(block) else attention(q, k, v)

    def guide(step: dict[str, Any]) -> Tensor:
        if not mixer.acts_at(float(step["sigma"][0])):
            return step["denoised"]
        options = dict(step["model_options"])
        options["transformer_options"] = {**options["transformer_options"], SUSPENDED: True}
        (unmixed,) = comfy.samplers.calc_cond_batch(
            step["model"], [step["cond"]], step["input"], step["sigma"], options
        )
        return step["denoised"] + (mixer.options.guidance - 1) * (step["cond_denoised"] - unmixed)

    clone = model.clone()
    clone.model_options["transformer_options"][MIXED] = True
    clone.set_model_attn1_patch(mix)
    clone.set_model_attn1_output_patch(check_grouping)
    if mixer.blends:
        _require_free_slots(model, mixer.layers)
        for layer in mixer.layers:
            clone.set_model_attn1_replace(blend, "output", layer)
    if mixer.options.guidance != 1:
        clone.set_model_sampler_post_cfg_function(guide)
    return clone


def _require_free_slots(model: ModelPatcher, layers: tuple[int, ...]) -> None:
    taken = model.model_options["transformer_options"].get("patches_replace", {}).get("attn1", {})
    for stage, layer, *_ in taken:
        if stage == "output" and layer in layers:
            raise MixSAError(
                f"Another node has replaced the self-attention of decoder block {layer}, which "
                "blending styles needs too. Remove that node, or use one reference with no region."
            )
