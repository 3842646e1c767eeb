"""Seconds a training step, against a plain loop that encodes each batch's photos as it goes."""

from __future__ import annotations

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import comfy.controlnet
import comfy.sd
import torch

from comfyui_mixsa.mixsa_core.concepts.examples import Pair
from comfyui_mixsa.mixsa_core.concepts.sketch import from_lines
from comfyui_mixsa.mixsa_core.concepts.training import Example, Recipe
from comfyui_mixsa.nodes.concepts.host.learning import POOL, build_trainer, encode_examples

from .. import samples
from .timing import measure, print_header, print_row

BATCH = 2


def run(checkpoint: Path, adapter_file: Path, side: int) -> None:
    model, clip, vae = comfy.sd.load_checkpoint_guess_config(str(checkpoint))[:3]
    adapter = comfy.controlnet.load_controlnet(str(adapter_file))
    mask = torch.nn.functional.pad(torch.ones(side // 2, side // 2), (side // 4,) * 4)
    pairs = [
        Pair(
            samples.photo("coffee", (side, side))[0],
            from_lines(samples.drawing("fine_pen", side)[0], mask),
        )
    ]

    def encode_batch() -> Sequence[Example]:
        one = Recipe(
            token_steps=1, joint_steps=0, batch_size=1, size=side, seed=random.randrange(999)
        )
        return [
            example for _ in range(BATCH) for example in encode_examples(model, vae, pairs, one)
        ]

    examples = encode_batch()
    encoding = measure(encode_batch).seconds
    # Half of the pool's poses are unmoved, and are encoded once.
    pooled = encoding * (POOL / 2) / (Recipe.batch_size * (Recipe.token_steps + Recipe.joint_steps))

    print_header("Loop", "Stage", f"Seconds a step of {BATCH}", "Plain loop's", "Share", "Peak GB")
    for checkpointing in (False, True):
        recipe = Recipe(
            token_steps=2, joint_steps=2, batch_size=BATCH, size=side, checkpointing=checkpointing
        )
        with torch.inference_mode(False), torch.enable_grad():
            steps: Any = build_trainer(model, clip, adapter, examples, "toy", recipe).steps()
            for stage in ("I", "II"):
                next(steps)
                cost = measure(steps.__next__)
                ours, plain = cost.seconds + pooled, cost.seconds + encoding
                print_row(
                    [
                        "checkpointing" if checkpointing else "default",
                        stage,
                        ours,
                        plain,
                        ours / plain,
                        cost.gigabytes,
                    ]
                )
            del steps
