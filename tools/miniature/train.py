"""Trains the miniature: a plain denoiser of drawn pages and photos. It never sees a style transfer.

Most pages are cut into quarters, whose blocks 10 and 11 attend to the other three quarters. Those
blocks are then the only way to learn a page's stroke style from afar, so that a network this small
comes to read style there, as Stable Diffusion does.
"""

from __future__ import annotations

import argparse
from typing import Any

import einops
import numpy as np
import safetensors.torch
import skimage.data
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..harness.host import device_flags, import_host
from ..samples import drawings
from .optimiser import Optimiser

PAGE = 128
PAGES_PER_STEP = 6
WHOLE_PAGES_EVERY = 5
# None of the photos that the demo and the tests use.
TEXTURES = ("brick", "grass", "gravel", "coins", "moon", "clock", "text")


def random_page(rng: np.random.Generator, textures: list[drawings.Picture]) -> drawings.Picture:
    kind = rng.random()
    if kind < 0.06:
        texture = textures[rng.integers(len(textures))]
        top, left = (rng.integers(side - PAGE) for side in texture.shape)
        return texture[top : top + PAGE, left : left + PAGE] ** np.float32(rng.uniform(0.5, 1.5))
    scene = drawings.random_scene(rng, PAGE, density=float(np.exp(rng.uniform(-0.8, 1.0))))
    if kind < 0.16:
        return drawings.photograph(scene, rng)
    return drawings.draw(scene, drawings.random_style(rng), rng)


def attend_to_other_quarters(
    tokens: Tensor, keys: Tensor, values: Tensor, options: dict[str, Any]
) -> tuple[Tensor, Tensor, Tensor]:
    if options["block"] not in (("output", 10), ("output", 11)):
        return tokens, keys, values
    pages = tokens.unflatten(0, (-1, 4))
    others = torch.cat([pages.roll(shift, 1) for shift in (1, 2, 3)], 2).flatten(0, 1)
    return tokens, others, others


def initialise(unet: nn.Module) -> None:
    """ComfyUI's layers skip initialisation. Residual branches start at zero, as SD's did."""
    for name, layer in unet.named_modules():
        for kind in (nn.Conv2d, nn.Linear, nn.GroupNorm, nn.LayerNorm):
            if isinstance(layer, kind):
                kind.reset_parameters(layer)  # type: ignore[arg-type]
        if name.endswith(("out_layers.3", "proj_out")) or name == "out.2":
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)


def velocity_loss(model: Any, clean: Tensor, timesteps: Tensor, **conditions: Any) -> Tensor:
    sigma = model.model_sampling.sigmas[timesteps].view(-1, 1, 1, 1)
    signal, noise = (1 + sigma**2) ** -0.5, torch.randn_like(clean)
    velocity = model.diffusion_model(
        signal * (clean + sigma * noise), timesteps.float(), **conditions
    )
    return F.mse_loss(velocity, signal * (noise - sigma * clean))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    import_host(*device_flags())
    import comfy.model_management

    from . import model as miniature

    torch.manual_seed(arguments.seed)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(arguments.seed)
    textures = [getattr(skimage.data, name)().astype(np.float32) / 255 for name in TEXTURES]
    device = comfy.model_management.get_torch_device()
    model = miniature.build()
    initialise(model.diffusion_model)
    unet = model.to(device).diffusion_model.requires_grad_(True)
    optimiser = Optimiser(list(unet.parameters()), arguments.steps)

    for step in range(1, arguments.steps + 1):
        pages = np.stack([random_page(rng, textures) for _ in range(PAGES_PER_STEP)])
        clean = model.process_latent_in(miniature.GreyVAE().encode(torch.tensor(pages)[..., None]))
        strata = torch.arange(PAGES_PER_STEP) + torch.rand(PAGES_PER_STEP)
        timesteps = (999.9 * strata / PAGES_PER_STEP).long()
        patches = {}
        if step % WHOLE_PAGES_EVERY:
            clean = einops.rearrange(clean, "b c (i h) (j w) -> (b i j) c h w", i=2, j=2)
            timesteps = timesteps.repeat_interleave(4)
            patches = {"attn1_patch": [attend_to_other_quarters]}
        loss = velocity_loss(
            model,
            clean.to(device),
            timesteps.to(device),
            context=torch.zeros(len(clean), 1, miniature.CONTEXT_DIM, device=device),
            transformer_options={"patches": patches},
        )
        optimiser.step(loss)

    weights = {k: v.half().contiguous() for k, v in unet.state_dict().items()}
    safetensors.torch.save_file(weights, miniature.WEIGHTS)


if __name__ == "__main__":
    main()
