"""Inverting and sampling through ComfyUI's own sampler machinery."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import comfy.sample
import comfy.samplers
import torch
from comfy.model_patcher import ModelPatcher
from comfy.sd import VAE
from torch import Tensor

from ...mixsa_core.diffusion import adain, sd1
from ...mixsa_core.diffusion.ddim import Denoiser
from ...mixsa_core.diffusion.features import Recorder
from ...mixsa_core.diffusion.likeness import layout_of
from ...mixsa_core.diffusion.solvers import Solver
from ...mixsa_core.errors import MixSAError, require_finite
from ...mixsa_core.pictures.tensors import digest, require_pairing, to_grey
from .blocks import SIGMA, BlockOptions, call_of
from .inversion import Conditioning, Inversion
from .models import fingerprint, require_same_model, require_sd1
from .patching import ADAIN, patch_first, require_unmixed, uncompiled
from .progress import Progress
from .room import feature_bytes, home_of, require_memory


def invert(
    model: ModelPatcher,
    conditioning: Conditioning,
    latents: Tensor,
    solver: Solver,
    steps: int,
    layers: Sequence[tuple[int, ...]],
    progress: Progress,
) -> list[Inversion]:
    """In one batch, with `layers` for each picture. Features stay on the device if they fit."""
    require_sd1(model)
    require_unmixed(model)
    _require_sd1_latent(latents)
    if any("area" in extras for _, extras in conditioning):
        raise MixSAError("A prompt with an area cannot be inverted. Use a plain, empty prompt.")
    grid = (latents.shape[2], latents.shape[3])
    sizes = [feature_bytes(model, grid, steps, wanted) for wanted in layers]
    require_memory(max(sizes), sum(map(bool, sizes)))
    sigmas = solver.sigmas(model.get_model_object("model_sampling").sigmas.cpu(), steps)
    recorders: list[Recorder] = []
    trails = torch.empty(0)

    def solve(denoise: Denoiser, x: Tensor) -> Tensor:
        nonlocal trails
        home = home_of(sum(sizes), model, grid, len(x))
        recorders.extend(Recorder(size, home) for size in sizes)
        trails = solver.invert(denoise, x, sigmas)
        return trails[:, 0]

    def record(n: Tensor, keys: Tensor, values: Tensor, block: BlockOptions) -> tuple[Tensor, ...]:
        for index, (recorder, wanted) in enumerate(zip(recorders, layers, strict=True)):
            if call := call_of(block, wanted):
                call.require_grid(n)
                recorder.record(n[index], call)
        return n, keys, values

    recording = uncompiled(model)
    patch_first(recording, "attn1_patch", record)
    noise = _solve(solve, recording, latents, sigmas, (conditioning, conditioning), 1, progress)
    require_finite(noise, "The inversion")
    mark = fingerprint(model)
    inversions = [
        Inversion(
            noise[index, None].clone(),
            sigmas,
            conditioning,
            recorders[index].features,
            mark,
            digest(latent),
            layout_of(latent),
            _is_blank(latent),
            solver,
            trails[index, None].to("cpu", copy=True),
        )
        for index, latent in enumerate(latents.split(1))
    ]
    recorders.clear()  # The host may hold on to the clone, and so to its patch.
    return inversions


def sample(
    model: ModelPatcher,
    inversion: Inversion,
    progress: Progress,
    positive: Conditioning | None = None,
    negative: Conditioning | None = None,
    cfg: float = 1.0,
) -> Tensor:
    require_sd1(model)
    require_same_model(model, {"outline": inversion.model_fingerprint})
    positive, negative = positive or inversion.conditioning, negative or inversion.conditioning
    if _same(positive, negative):
        cfg = 1.0  # Two equal branches guide nowhere, at twice the cost.

    trail, sigmas = inversion.trail, inversion.sigmas
    if (wanted := model.model_options["transformer_options"].get(ADAIN)) is not None:
        require_pairing(len(wanted), len(trail), "references")
        noise = adain.matched(trail[:, 0], float(sigmas[0]), wanted)
        trail = torch.cat([noise[:, None], trail[:, 1:]], 1)

    def solve(denoise: Denoiser, x: Tensor) -> Tensor:
        return inversion.solver.sample(denoise, trail.to(x), sigmas)

    prompts = (positive, negative)
    latent = _solve(solve, uncompiled(model), inversion.latent, sigmas, prompts, cfg, progress)
    require_finite(latent, "The sampled latent")
    return latent


def decode_grey(vae: VAE, latent: Tensor) -> Tensor:
    # The layout carries through the decoder, and saves a CPU a quarter of its time.
    decoded = vae.decode(latent.contiguous(memory_format=torch.channels_last)).float().cpu()
    require_finite(decoded, "The VAE's output")
    return to_grey(decoded)[0]


def _solve(
    solve: Callable[[Denoiser, Tensor], Tensor],
    model: ModelPatcher,
    latent: Tensor,
    sigmas: Tensor,
    prompts: tuple[Conditioning, Conditioning],
    cfg: float,
    progress: Progress,
) -> Tensor:
    def sampler(
        host: Callable[..., Tensor], x: Tensor, _: Tensor, extra_args: dict[str, Any], **__: Any
    ) -> Tensor:
        calls = itertools.count(1)

        def denoise(x: Tensor, sigma: float) -> Tensor:
            # These options are the host's copy for this run.
            extra_args["model_options"]["transformer_options"][SIGMA] = sigma
            denoised = host(x, x.new_full((len(x),), sigma), **extra_args)
            progress.step(next(calls), len(sigmas) - 1, denoised)
            return denoised

        return solve(denoise, x)

    latent = latent.float()
    return comfy.sample.sample_custom(
        model,
        torch.zeros_like(latent),
        cfg,
        comfy.samplers.KSAMPLER(sampler),
        sigmas,
        *prompts,
        latent,
        seed=0,
    ).cpu()


def _is_blank(latent: Tensor) -> bool:
    inside = slice(sd1.VAE_RIM, -sd1.VAE_RIM)
    inner = latent[..., inside, inside].flatten(2)
    return inner.shape[2] > 4 and bool(
        (inner.amax(2) - inner.amin(2)).amax(1).min() < sd1.FLAT_LATENT
    )


def _same(first: Any, second: Any) -> bool:
    """Compares conditionings, which nest lists, dicts and tensors."""
    if type(first) is not type(second):
        return False
    if isinstance(first, Tensor):
        return first.device == second.device and torch.equal(first, second)
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(_same(first[k], second[k]) for k in first)
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    return first is second or (isinstance(first, str | int | float) and first == second)


def _require_sd1_latent(latent: Tensor) -> None:
    if latent.ndim != 4 or latent.shape[1] != sd1.LATENT_CHANNELS or latent.numel() == 0:
        raise MixSAError(
            f"A latent of shape {tuple(latent.shape)} is not from an SD1.x VAE. "
            "Encode the picture with the checkpoint's own VAE."
        )
    require_finite(latent, "The latent given to DDIM Invert")
