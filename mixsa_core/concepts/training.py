"""The two stages of learning a concept."""

from __future__ import annotations

import copy
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..errors import require_finite
from . import losses
from .guidance import dual_guidance, merged_guidance
from .text import TextEncoder

Predictor = Callable[[Tensor, Tensor, Tensor, list[Tensor], Tensor], tuple[Tensor, list[Tensor]]]
"""From x, timesteps, context, guidance and the token's places: ε or v, and its attention maps."""


@dataclass(frozen=True)
class Recipe:
    """Steps, rates and batch size are the supplement's."""

    token_steps: int = 400
    token_rate: float = 5e-4
    joint_steps: int = 400
    joint_rate: float = 2e-6
    batch_size: int = 16
    micro_batch: int = 2
    shape_weight: float = 0.01
    regularisation_weight: float = 0.001
    mirror: bool = True
    checkpointing: bool = False
    size: int = 512
    seed: int = 0


@dataclass(frozen=True)
class Example:
    latent: Tensor
    layers: Tensor


@dataclass
class Trainer:
    predict: Predictor
    sigmas: Tensor
    v_prediction: bool
    text: TextEncoder
    prompts: Tensor
    places: Tensor
    examples: Sequence[Example]
    token: Tensor
    contour: nn.Module
    """Starts as the pretrained sketch encoder."""
    recipe: Recipe
    precision: torch.dtype

    def __post_init__(self) -> None:
        self.token = self.token.detach().clone().requires_grad_()
        self.detail = copy.deepcopy(self.contour)
        self._generator = torch.Generator().manual_seed(self.recipe.seed)

    def steps(self) -> Generator[float, None, None]:
        """Trains, giving each step's loss."""
        recipe, encoders = self.recipe, nn.ModuleList([self.contour, self.detail])
        encoders.requires_grad_(False)
        yield from self._stage(
            [self.token],
            recipe.token_rate,
            recipe.token_steps,
            lambda layers: merged_guidance(self.contour, layers),
        )
        yield from self._stage(
            [self.token, *encoders.requires_grad_().parameters()],
            recipe.joint_rate,
            recipe.joint_steps,
            lambda layers: dual_guidance(self.contour, self.detail, layers),
        )

    def _stage(
        self, learnt: list[Tensor], rate: float, steps: int, guide: Callable[[Tensor], list[Tensor]]
    ) -> Iterator[float]:
        recipe, device = self.recipe, self.token.device
        optimiser = torch.optim.Adam(learnt, rate, fused=device.type in ("cpu", "cuda") or None)
        scaler = torch.GradScaler(device.type, enabled=self.precision == torch.float16)
        for _ in range(steps):
            # Drawn for the whole batch, so that the micro-batch changes only the memory.
            draws = [
                torch.randint(count, (recipe.batch_size,), generator=self._generator)
                for count in (len(self.examples), len(self.prompts), len(self.sigmas))
            ]
            shape = (recipe.batch_size, *self.examples[0].latent.shape)
            draws.append(torch.randn(shape, generator=self._generator))
            total = torch.zeros((), device=device)
            for picks, *rest in zip(*(d.split(recipe.micro_batch) for d in draws), strict=True):
                loss = self._loss(guide, picks, *(d.to(device) for d in rest))
                loss = loss * len(picks) / recipe.batch_size
                scaler.scale(loss).backward()
                total += loss.detach()
            cure = "Training has diverged: lower token_rate and joint_rate."
            require_finite(total, "The training loss", cure)
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
            yield float(total)

    def _loss(
        self,
        guide: Callable[[Tensor], list[Tensor]],
        picks: Tensor,
        prompts: Tensor,
        timesteps: Tensor,
        noise: Tensor,
    ) -> Tensor:
        examples = [self.examples[pick] for pick in picks.tolist()]
        latents = torch.stack([example.latent for example in examples]).to(noise)
        layers = torch.stack([example.layers for example in examples]).to(noise)
        places = self.places[prompts]
        context = self.text.encode(self.text.embed_with(self.prompts[prompts], places, self.token))
        with torch.autocast(noise.device.type, self.precision, self.precision != torch.float32):
            guidance = guide(layers)
        sigma = self.sigmas[timesteps].view(-1, 1, 1, 1)
        noisy = latents + sigma * noise
        # The model's own target. An error in ε would all but ignore a v model's noisy steps.
        target = (noise - sigma * latents) / (1 + sigma**2).sqrt() if self.v_prediction else noise
        predicted, maps = self.predict(noisy, timesteps, context, guidance, places)
        return (
            losses.reconstruction(target, predicted, layers[:, 2:])
            + self.recipe.shape_weight * losses.shape(maps, layers[:, 2:])
            + self.recipe.regularisation_weight * losses.regularisation(self.token)
        )
