"""Inverting and sampling through ComfyUI's own sampler machinery."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import comfy.sample
import comfy.samplers
import torch
from comfy.model_patcher import ModelPatcher
from comfy.sd import VAE
from torch import Tensor

from ...mixsa_core.diffusion import sd1
from ...mixsa_core.diffusion.ddim import Denoiser
from ...mixsa_core.diffusion.features import STORED_AS, Features
from ...mixsa_core.diffusion.solvers import Solver
from ...mixsa_core.errors import MixSAError, require_finite
from ...mixsa_core.memory import free_memory
from ...mixsa_core.pictures.tensors import digest, to_grey
from .blocks import BlockOptions, call_of
from .inversion import Conditioning, Inversion
from .models import fingerprint, require_same_model, require_sd1
from .patching import patch_first, require_unmixed, uncompiled
from .progress import Progress

Solve = Callable[[Denoiser, Tensor, Tensor], Tensor]

USABLE_MEMORY = 0.8


def invert(
    model: ModelPatcher,
    conditioning: Conditioning,
    latent: Tensor,
    solver: Solver,
    steps: int,
    layers: tuple[int, ...],
    progress: Progress,
) -> Inversion:
    require_sd1(model)
    require_unmixed(model)
    _require_sd1_latent(latent)
    if any("area" in extras for _, extras in conditioning):
        raise MixSAError("A prompt with an area cannot be inverted. Use a plain, empty prompt.")
    _require_memory(feature_bytes(model, latent.shape, steps, layers), len(latent))
    sigmas = solver.sigmas(model.get_model_object("model_sampling").sigmas.cpu(), steps)
    features, trail = Features(), torch.empty(0)

    def solve(denoise: Denoiser, x: Tensor, sigmas: Tensor) -> Tensor:
        nonlocal trail
        trail = solver.invert(denoise, x, sigmas)
        return trail[:, 0]

    def record(n: Tensor, keys: Tensor, values: Tensor, block: BlockOptions) -> tuple[Tensor, ...]:
        if call := call_of(block, layers):
            features.record(n, call)
        return n, keys, values

    recording = uncompiled(model)
    patch_first(recording, "attn1_patch", record)
    noise = _solve(solve, recording, latent, sigmas, conditioning, conditioning, 1, progress)
    require_finite(noise, "The inversion")
    return Inversion(
        noise,
        sigmas,
        conditioning,
        features,
        fingerprint(model),
        digest(latent),
        _is_blank(latent),
        solver,
        trail.cpu(),
    )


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

    def solve(denoise: Denoiser, x: Tensor, sigmas: Tensor) -> Tensor:
        return inversion.solver.sample(denoise, inversion.trail.to(x), sigmas)

    latent = _solve(
        solve,
        uncompiled(model),
        inversion.latent,
        inversion.sigmas,
        positive,
        negative,
        cfg,
        progress,
    )
    require_finite(latent, "The sampled latent")
    return latent


def decode_grey(vae: VAE, latent: Tensor) -> Tensor:
    decoded = vae.decode(latent).float().cpu()
    require_finite(decoded, "The VAE's output")
    return to_grey(decoded)[0]


def feature_bytes(
    model: ModelPatcher, latent_shape: tuple[int, ...], steps: int, layers: tuple[int, ...]
) -> int:
    config = model.model.model_config.unet_config
    batch, _, height, width = latent_shape
    values = sum(
        sd1.token_count(layer, (height, width))
        * config["model_channels"]
        * config["channel_mult"][sd1.LEVELS[layer]]
        for layer in layers
    )
    return batch * steps * values * STORED_AS.itemsize


def _solve(
    solve: Solve,
    model: ModelPatcher,
    latent: Tensor,
    sigmas: Tensor,
    positive: Conditioning,
    negative: Conditioning,
    cfg: float,
    progress: Progress,
) -> Tensor:
    def sampler(
        host: Callable[..., Tensor], x: Tensor, sigmas: Tensor, extra_args: dict[str, Any], **_: Any
    ) -> Tensor:
        calls = itertools.count(1)

        def denoise(x: Tensor, sigma: Tensor) -> Tensor:
            denoised = host(x, sigma.expand(len(x)), **extra_args)
            progress.step(next(calls), len(sigmas) - 1, denoised)
            return denoised

        return solve(denoise, x, sigmas)

    latent = latent.float()
    return comfy.sample.sample_custom(
        model,
        torch.zeros_like(latent),
        cfg,
        comfy.samplers.KSAMPLER(sampler),
        sigmas,
        positive,
        negative,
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


def _require_memory(needed: int, batch: int) -> None:
    free = free_memory()
    if needed > USABLE_MEMORY * free:
        fewer = "MixSA Sketch, which draws a batch one picture at a time, or " if batch > 1 else ""
        raise MixSAError(
            f"Recording this inversion takes {needed / 1e9:.1f} GB of main memory, and "
            f"{free / 1e9:.1f} GB are free. Use {fewer}a smaller size, fewer steps or fewer layers."
        )
