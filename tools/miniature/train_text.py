"""Teaches the trained miniature to follow a few words and a sketch. Its other weights stay fixed.

It sees plain stones with faint marks. Subjects with bold marks are left for concepts to learn.
"""

from __future__ import annotations

import argparse

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from comfyui_mixsa.mixsa_core.concepts.guidance import as_control, merged_guidance
from comfyui_mixsa.mixsa_core.concepts.text import PLACEHOLDER, TRAINING_PROMPTS, TextEncoder

from ..harness.host import import_host
from ..samples import subjects
from .optimiser import Optimiser
from .train import initialise, velocity_loss

BATCH = 16
TONES = {"black": 0.05, "dark": 0.25, "pale": 0.75, "white": 0.95}


def random_example(rng: np.random.Generator) -> tuple[Tensor, Tensor, str]:
    if rng.random() < 0.7:
        places = [((rng.uniform(45, 83), rng.uniform(45, 83)), rng.uniform(28, 52))]
    else:
        places = [
            ((x, rng.uniform(30, 98)), rng.uniform(22, 30)) for x in rng.permutation([32, 96])
        ]
    shown, names = [], []
    for centre, radius in places:
        word = str(rng.choice(list(TONES)))
        look = subjects.Look(TONES[word], TONES[word] + 0.25 * (0.5 - TONES[word]))
        shown.append((subjects.random_subject(rng, centre, radius), look))
        names.append(word if rng.random() < 0.8 else "stone")
    layers = subjects.layers_of(*(subject for subject, _ in shown))
    if rng.random() < 0.5:  # Unmasked, as a stock adapter is used.
        layers[2] = True
    prompt = str(rng.choice(TRAINING_PROMPTS)).replace(PLACEHOLDER, " and ".join(names))
    return subjects.photograph(rng, *shown), layers, prompt if rng.random() < 0.9 else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    import_host("--cpu")
    from . import model as miniature
    from . import text

    torch.manual_seed(arguments.seed)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(arguments.seed)
    model = miniature.load(precision=torch.float32).model
    clip, adapter = text.build_clip(), text.build_adapter()
    unet = model.diffusion_model.requires_grad_(False)
    reading = {name: p for name, p in unet.named_parameters() if ".attn2." in name}
    words = clip.cond_stage_model.clip_l.transformer.text_model
    initialise(words)
    for name, parameter in [*reading.items(), *adapter.named_parameters()]:
        if "to_out.0.weight" in name or "block2" in name:
            parameter.data.zero_()
    encoder = TextEncoder(
        dict(words.named_parameters()), miniature.HEADS, len(words.encoder.layers)
    )
    tables = [table.weight for table in words.embeddings.children()]
    for table in tables:
        table.data.normal_(std=0.1)
    learnt = [
        p.requires_grad_() for p in (*reading.values(), *words.parameters(), *adapter.parameters())
    ]
    optimiser, seen = Optimiser(learnt, arguments.steps, plain=tables), set()

    for _ in range(arguments.steps):
        photos, layers, prompts = zip(*(random_example(rng) for _ in range(BATCH)), strict=True)
        ids = torch.tensor([[t for t, _ in clip.tokenize(prompt)["l"][0]] for prompt in prompts])
        seen |= set(ids.flatten().tolist())
        levels = merged_guidance(adapter, torch.stack(layers).float())
        loss = velocity_loss(
            model,
            model.process_latent_in(miniature.GreyVAE().encode(torch.stack(photos))),
            (999.9 * (torch.arange(BATCH) + torch.rand(BATCH)) / BATCH).long(),
            context=encoder.encode(encoder.embed(ids)),
            control=as_control(levels),
            transformer_options={},
        )
        optimiser.step(loss)

    known = torch.tensor(sorted(seen))
    parts = {"unet": reading, "adapter": adapter.state_dict(), "text": words.state_dict()}
    parts["text"][text.EMBEDDINGS] = parts["text"][text.EMBEDDINGS][known]
    stored = {
        f"{part}.{k}": v.detach().half() for part, each in parts.items() for k, v in each.items()
    }
    safetensors.torch.save_file({**stored, "words": known}, text.WEIGHTS)


if __name__ == "__main__":
    main()
