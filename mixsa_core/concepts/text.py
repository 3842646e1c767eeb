"""CLIP's text encoder in a form that gradients pass through. The host's adds in place."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

PLACEHOLDER = "[v]"
TRAINING_PROMPTS = tuple(
    prompt.format(PLACEHOLDER)
    for prompt in (
        "a photo of {}",
        "a picture of {}",
        "an image of {}",
        "a photograph showing {}",
        "a plain view of {}",
        "a sharp photo of {}",
        "a snapshot of {}",
        "a well lit picture of {}",
    )
)


@dataclass(frozen=True)
class TextEncoder:
    weights: dict[str, Tensor]
    heads: int
    depth: int
    """How many layers to run, which clip skip lowers."""

    def embed(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.weights["embeddings.token_embedding.weight"])

    def embed_with(self, ids: Tensor, places: Tensor, token: Tensor) -> Tensor:
        """Each row of `ids` is a prompt, in which `token` stands at that row's place."""
        return torch.where(
            F.one_hot(places, ids.shape[1]).bool()[..., None], token, self.embed(ids)
        )

    def encode(self, embedded: Tensor) -> Tensor:
        x = embedded + self.weights["embeddings.position_embedding.weight"]
        for layer in (f"encoder.layers.{index}" for index in range(self.depth)):
            x = x + self._attend(self._norm(x, f"{layer}.layer_norm1"), f"{layer}.self_attn")
            hidden = self._linear(self._norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp.fc1")
            x = x + self._linear(hidden * torch.sigmoid(1.702 * hidden), f"{layer}.mlp.fc2")
        return self._norm(x, "final_layer_norm")

    def _attend(self, x: Tensor, name: str) -> Tensor:
        q, k, v = (
            self._linear(x, f"{name}.{part}_proj").unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in "qkv"
        )
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self._linear(attended.transpose(1, 2).flatten(2), f"{name}.out_proj")

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return F.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _norm(self, x: Tensor, name: str) -> Tensor:
        scale, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return F.layer_norm(x, scale.shape, scale, bias)
