"""SAM 2.1 tiny (Ravi et al., 2024), which outlines the thing, or part of one, at a given point."""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .hiera import WIDTH, Encoder, linears
from .imagenet import standardised

HEADS, MASKS = 8, 4
POINTS_AT_ONCE = 4


class Attention(nn.Module):
    def __init__(self, inner: int = WIDTH // 2) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(WIDTH, inner) for _ in range(3))
        self.o_proj = nn.Linear(inner, WIDTH)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """A side that all the points share may be a batch of one, and is then projected once."""
        batch = max(len(queries), len(keys))
        heads = (
            each.unflatten(2, (HEADS, -1)).transpose(1, 2).expand(batch, -1, -1, -1)
            for each in (self.q_proj(queries), self.k_proj(keys), self.v_proj(values))
        )
        attended = F.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        projected: Tensor = self.o_proj(attended)
        return projected


class Exchange(nn.Module):
    """The tokens read the image, and then the image reads them."""

    def __init__(self) -> None:
        super().__init__()
        self.self_attn = Attention(WIDTH)
        self.cross_attn_token_to_image, self.cross_attn_image_to_token = Attention(), Attention()
        self.mlp = linears(proj_in=(WIDTH, 8 * WIDTH), proj_out=(8 * WIDTH, WIDTH))
        self.layer_norm1, self.layer_norm2, self.layer_norm3, self.layer_norm4 = (
            nn.LayerNorm(WIDTH) for _ in range(4)
        )

    def forward(
        self, tokens: Tensor | None, prompt: Tensor, image: Tensor, places: Tensor
    ) -> tuple[Tensor, Tensor]:
        if tokens is None:
            x = self.self_attn(prompt, prompt, prompt)
        else:
            x = tokens + self.self_attn(tokens + prompt, tokens + prompt, tokens)
        x, placed = self.layer_norm1(x), image + places
        x = self.layer_norm2(x + self.cross_attn_token_to_image(x + prompt, placed, image))
        x = self.layer_norm3(x + self.mlp["proj_out"](self.mlp["proj_in"](x).relu()))
        return x, self.layer_norm4(image + self.cross_attn_image_to_token(placed, x + prompt, x))


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList([Exchange(), Exchange()])
        self.final_attn_token_to_image = Attention()
        self.layer_norm_final_attn = nn.LayerNorm(WIDTH)

    def forward(self, prompt: Tensor, image: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        tokens = None
        for layer in self.layers:
            tokens, image = layer(tokens, prompt, image, places)
        assert tokens is not None
        read = self.final_attn_token_to_image(tokens + prompt, image + places, image)
        return self.layer_norm_final_attn(tokens + read), image


class MaskHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.proj_in, self.proj_out = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH // 8)
        self.layers = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU())

    def forward(self, token: Tensor) -> Tensor:
        weights: Tensor = self.proj_out(self.layers(self.proj_in(token).relu()))
        return weights


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.obj_score_token, self.iou_token, self.mask_tokens = (
            nn.Embedding(count, WIDTH) for count in (1, 1, MASKS)
        )
        self.transformer = Transformer()
        self.conv_s1, self.conv_s0 = (nn.Conv2d(WIDTH, WIDTH // n, 1) for n in (4, 8))
        self.upscale_conv1 = nn.ConvTranspose2d(WIDTH, WIDTH // 4, 2, 2)
        self.upscale_layer_norm = nn.LayerNorm(WIDTH // 4, 1e-6)
        self.upscale_conv2 = nn.ConvTranspose2d(WIDTH // 4, WIDTH // 8, 2, 2)
        self.output_hypernetworks_mlps = nn.ModuleList(MaskHead() for _ in range(MASKS))

    def forward(
        self, points: Tensor, places: Tensor, coarse: Tensor, middle: Tensor, fine: Tensor
    ) -> Tensor:
        own = (self.obj_score_token, self.iou_token, self.mask_tokens)
        answers = torch.cat([each.weight for each in own]).expand(len(points), -1, -1)
        middle, fine, masks = self.conv_s1(middle), self.conv_s0(fine), []
        for prompt in torch.cat([answers, points], 1).split(POINTS_AT_ONCE):
            tokens, image = self.transformer(prompt, coarse.flatten(2).mT, places)
            x = self.upscale_conv1(image.unflatten(1, coarse.shape[2:]).movedim(-1, 1)) + middle
            x = F.gelu(self.upscale_layer_norm(x.movedim(1, -1))).movedim(-1, 1)
            x = F.gelu(self.upscale_conv2(x) + fine)
            heads = enumerate(self.output_hypernetworks_mlps, 2)
            weights = torch.stack([head(tokens[:, place]) for place, head in heads], 1)
            masks.append((weights @ x.flatten(2)).unflatten(2, x.shape[2:]))
        return torch.cat(masks)


class Prompts(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.no_mask_embed, self.not_a_point_embed, self.point_embed = (
            nn.Embedding(count, WIDTH) for count in (1, 1, 4)
        )
        self.shared_embedding = nn.ParameterDict(
            {"positional_embedding": torch.ones(2, WIDTH // 2)}
        )

    def forward(self, points: Tensor) -> Tensor:
        on_it = self.place(points) + self.point_embed.weight[1]
        return torch.stack([on_it, self.not_a_point_embed.weight.expand_as(on_it)], 1)

    def place(self, points: Tensor) -> Tensor:
        angles = math.tau * (2 * points - 1) @ self.shared_embedding["positional_embedding"]
        return torch.cat([angles.sin(), angles.cos()], -1)


class SAM(nn.Module):
    """Without its memory, which is for video."""

    def __init__(self) -> None:
        super().__init__()
        self.vision_encoder, self.mask_decoder = Encoder(), Decoder()
        self.prompt_encoder = Prompts()
        self.no_memory_embedding = nn.Parameter(torch.zeros(1, 1, WIDTH))

    def forward(self, rgb: Tensor, points: Tensor) -> Tensor:
        """One image, and x and y from 0 to 1, to logits: [points, MASKS, height / 4, width / 4]."""
        coarse, *finer = self.vision_encoder(standardised(rgb))
        prompts = self.prompt_encoder
        coarse = coarse + (self.no_memory_embedding + prompts.no_mask_embed.weight).view(-1, 1, 1)
        middles = ((torch.arange(n, device=rgb.device) + 0.5) / n for n in coarse.shape[2:])
        places = prompts.place(torch.cartesian_prod(*middles).flip(1))
        masks: Tensor = self.mask_decoder(prompts(points), places, coarse, *finer)
        return masks
