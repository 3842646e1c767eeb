"""Puts the mixture of self-attention on a clone of a MODEL."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import comfy.samplers
from comfy.ldm.modules.attention import optimized_attention
from comfy.model_patcher import ModelPatcher
from comfy.patcher_extension import WrappersMP
from comfy_api.torch_helpers.torch_compile import COMPILE_KEY
from torch import Tensor

from ...mixsa_core.diffusion import adain
from ...mixsa_core.diffusion.blocks import BlockCall
from ...mixsa_core.diffusion.mixing import SHAPE_TOLERANCE, Mixer, MixOptions, Style
from ...mixsa_core.errors import MixSAError
from ...mixsa_core.pictures.levelling import BLANK
from ...mixsa_core.pictures.tensors import same_shape, size_of
from .blocks import SIGMA, BlockOptions, call_of, noting_sigma
from .inversion import Inversion
from .models import require_same_model, require_sd1

# Keys in the model's transformer options.
MIXED = "mixsa_mixed"
SUSPENDED = "mixsa_suspended"
ADAIN = "mixsa_adain"
LAYOUTS = "mixsa_layouts"


@dataclass(frozen=True)
class Reference:
    style: Style
    model_fingerprint: str
    picture: str
    layout: Tensor
    noise: Tensor
    """Its statistics."""


def uncompiled(model: ModelPatcher) -> ModelPatcher:
    """A clone. A compiled UNet would replay the patches of whichever run came first."""
    clone = model.clone()
    clone.remove_wrappers_with_key(WrappersMP.APPLY_MODEL, COMPILE_KEY)
    return clone


def patch_first(clone: ModelPatcher, name: str, patch: Callable[..., Any]) -> None:
    """Ahead of other packs' patches, so that those act on the reference's keys and values."""
    clone.set_model_patch(patch, name)
    patches = clone.model_options["transformer_options"]["patches"]
    patches[name] = [patch, *patches[name][:-1]]


def capture(
    inversion: Inversion,
    weight: float = 1.0,
    strokes: Tensor | None = None,
    region: Tensor | None = None,
) -> Reference:
    if not inversion.features.layers:
        raise MixSAError(
            "This inversion recorded no layers, as the outline's does. Move the wire on "
            "`inversion` to the reference's DDIM Invert, whose layers must be '10, 11'."
        )
    if inversion.is_blank:
        raise MixSAError(BLANK)
    if strokes is not None and (len(strokes) > 1 or not strokes.any()):
        raise MixSAError(
            "The mask must be one picture, and mark some of the reference. "
            "Paint over the strokes to learn from, or disconnect it to use them all."
        )
    grid = (inversion.latent.shape[2], inversion.latent.shape[3])
    if strokes is not None and not same_shape(size_of(strokes), grid, SHAPE_TOLERANCE):
        raise MixSAError(
            "The mask has another shape than the reference, which was probably cropped. "
            "Lead the mask through Prepare Drawing's `mask`, and wire that node's MASK here."
        )
    style = Style(inversion.features, weight, strokes, region)
    noise = adain.statistics_of(inversion.trail[:, 0], float(inversion.sigmas[0]))
    return Reference(style, inversion.model_fingerprint, inversion.picture, inversion.layout, noise)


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
    _require_matching(model, references, photo, options.layers)

    to_sigma = model.get_model_object("model_sampling").percent_to_sigma
    mixer = Mixer(
        styles=tuple(reference.style for reference in references),
        photo=photo.features if photo else None,
        zeta=zeta,
        beta=beta,
        options=options,
        sigma_range=(to_sigma(options.end), to_sigma(options.start)),
    )
    roles = {reference.picture: "reference" for reference in references}
    clone = _patched(model, mixer, roles | ({photo.picture: "photo"} if photo else {}))
    if photo:
        clone.model_options["transformer_options"][LAYOUTS] = [references[0].layout, photo.layout]
    if options.adain:
        clone.model_options["transformer_options"][ADAIN] = adain.blended(
            [reference.noise for reference in references], [style.weight for style in mixer.styles]
        )
    return clone


def _require_matching(
    model: ModelPatcher,
    references: tuple[Reference, ...],
    photo: Inversion | None,
    chosen: tuple[int, ...],
) -> None:
    recorded = {
        f"reference {number}": (reference.style.features.layers, reference.model_fingerprint)
        for number, reference in enumerate(references, 1)
    }
    if photo is not None:
        recorded["photo"] = (photo.features.layers, photo.model_fingerprint)
    require_same_model(model, {what: mark for what, (_, mark) in recorded.items()})
    if photo is not None and not photo.features.layers:
        raise MixSAError(
            "The inversion on `photo` recorded no layers, as the outline's does. Move that wire to "
            "the photo's DDIM Invert, whose layers must be '10, 11'."
        )
    wanted = chosen or references[0].style.features.layers
    for what, (layers, _) in recorded.items():
        if missing := sorted(set(wanted) - set(layers)):
            raise MixSAError(
                f"The inversion of the {what} did not record layers {missing}. "
                f"Set its DDIM Invert's layers to '{', '.join(map(str, wanted))}'."
            )


def _patched(model: ModelPatcher, mixer: Mixer, roles: dict[str, str]) -> ModelPatcher:
    # Plain functions, since older hosts deep-copy patch objects, features and all, on each clone.
    def to_mix(block: BlockOptions) -> BlockCall | None:
        call = call_of(block, mixer.layers)
        return call if call and mixer.acts_at(call.sigma) and not block.get(SUSPENDED) else None

    def mix(n: Tensor, keys: Tensor, values: Tensor, block: BlockOptions) -> tuple[Tensor, ...]:
        if not (call := to_mix(block)):
            return n, keys, values
        queries, context = mixer.mix(n, call)
        return queries, context, context

    def check_grouping(attended: Tensor, block: BlockOptions) -> Tensor:
        # Catches a regrouping patch, before it has undone its work.
        if call := to_mix(block):
            call.require_grid(attended)
        return attended

    def blend(q: Tensor, k: Tensor, v: Tensor, block: BlockOptions) -> Tensor:
        attention = functools.partial(
            optimized_attention,
            heads=block["n_heads"],
            attn_precision=block["attn_precision"],
            transformer_options=block,
        )
        call = to_mix(block)
        return mixer.attend(q, k, v, call, attention) if call else attention(q, k, v)

    def guide(step: dict[str, Any]) -> Tensor:
        options = dict(step["model_options"])
        if not mixer.acts_at(options["transformer_options"].get(SIGMA) or float(step["sigma"][0])):
            return step["denoised"]
        options["transformer_options"] = {**options["transformer_options"], SUSPENDED: True}
        (unmixed,) = comfy.samplers.calc_cond_batch(
            step["model"], [step["cond"]], step["input"], step["sigma"], options
        )
        return step["denoised"] + (mixer.options.guidance - 1) * (step["cond_denoised"] - unmixed)

    clone = uncompiled(model)
    clone.model_options["transformer_options"][MIXED] = roles
    clone.add_wrapper_with_key(WrappersMP.DIFFUSION_MODEL, MIXED, noting_sigma)
    patch_first(clone, "attn1_patch", mix)
    patch_first(clone, "attn1_output_patch", check_grouping)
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
