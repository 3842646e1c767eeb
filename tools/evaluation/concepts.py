"""Learns made-up subjects on the miniature with text, and measures what was learnt."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nodes as stock
import numpy as np
import torch
from torch import Tensor

from comfyui_mixsa.mixsa_core.concepts.concept import Concept
from comfyui_mixsa.mixsa_core.concepts.examples import Pair
from comfyui_mixsa.mixsa_core.concepts.sketch import DualSketch
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.sheet import labelled_grid
from comfyui_mixsa.mixsa_core.pictures.tensors import resize, resize_masks
from comfyui_mixsa.nodes.concepts.conditioning import ApplyConcept, ConceptPrompt
from comfyui_mixsa.nodes.concepts.training import TrainConcept

from ..miniature import text
from ..samples import subjects
from ..samples.subjects import PHOTO_SIDE, Look, Subject

DARK_WITH_LIGHT_MARKS = Look(0.1, 0.7)
LIGHT_WITH_DARK_MARKS = Look(0.9, 0.3)
# Far fewer steps than the supplement's, at rates that suit networks this small.
RECIPE = {
    "token_steps": 30,
    "token_rate": 2e-2,
    "joint_steps": 50,
    "joint_rate": 1e-3,
    "batch_size": 4,
    "micro_batch": 4,
    "size": PHOTO_SIDE,
}
# A GPU draws other noise, and the mean of four samples swings by a half with it.
SEEDS, SHOWN = 16, 4


class Workshop:
    def __init__(self) -> None:
        self.model, self.clip, self.vae, self.adapter = text.load()
        rng = np.random.default_rng(7)
        self.subjects = [subjects.random_subject(rng, (64, 64), 46) for _ in range(3)]
        self.sketches = [DualSketch(subjects.layers_of(subject)) for subject in self.subjects]

    def train(self, look: Look, **recipe: Any) -> Concept:
        pairs = tuple(
            Pair(photo_of((subject, look)), sketch)
            for subject, sketch in zip(self.subjects, self.sketches, strict=True)
        )
        models = (self.model, self.clip, self.vae, self.adapter)
        return TrainConcept.execute(*models, pairs, "stone", **{**RECIPE, **recipe})[0]

    def untrained(self) -> Concept:
        return self.train(DARK_WITH_LIGHT_MARKS, token_steps=1, token_rate=0, joint_steps=0)

    def generate(self, shown: Sequence[tuple[Concept, Subject]]) -> Tensor:
        """One picture for each seed, by the stock KSampler."""
        second = {"concept_2": shown[1][0]} if len(shown) > 1 else {}
        words = "a photo of [v] and [v2]" if second else "a photo of [v]"
        positive = ConceptPrompt.execute(self.clip, shown[0][0], words, **second)[0]
        prompts = (positive, stock.CLIPTextEncode().encode(self.clip, "")[0])
        for concept, subject in shown:
            sketch = DualSketch(subjects.layers_of(subject))
            prompts = ApplyConcept.execute(*prompts, concept, sketch, 1, 1, 0, 1).args
        # SD's noise never quite hides a picture's mean, so an empty latent asks for a pale one.
        grey = {"samples": self.vae.encode(torch.full((SEEDS, PHOTO_SIDE, PHOTO_SIDE, 3), 0.5))}
        (latent,) = stock.KSampler().sample(
            self.model, 42, 12, 1.0, "ddpm", "normal", *prompts, grey
        )
        return self.vae.decode(latent["samples"])


def photo_of(*shown: tuple[Subject, Look]) -> Tensor:
    return subjects.photograph(np.random.default_rng(0), *shown)


def mask_of(subject: Subject) -> Tensor:
    return resize_masks(subjects.layers_of(subject)[2:].float(), (PHOTO_SIDE, PHOTO_SIDE))[0] > 0.5


def measure() -> tuple[dict[str, float], dict[str, tuple[Tensor, Tensor, Tensor]]]:
    """The figures, and for each trial its sketch, the true picture and the generated ones."""
    shop, rng = Workshop(), np.random.default_rng(11)
    dark, light = DARK_WITH_LIGHT_MARKS, LIGHT_WITH_DARK_MARKS
    figures, pictures = {}, {}

    def trial(name: str, *shown: tuple[Concept, Subject, Look]) -> Tensor:
        made = shop.generate([(concept, subject) for concept, subject, _ in shown])
        truth = photo_of(*((subject, look) for _, subject, look in shown))
        sketch = DualSketch(subjects.layers_of(*(subject for _, subject, _ in shown)))
        pictures[name] = (sketch.picture()[0], truth, made[:SHOWN])
        inside = torch.stack([mask_of(subject) for _, subject, _ in shown]).any(0)
        figures[f"error in the mask, {name}"] = float((made - truth)[:, inside].abs().mean())
        return made[..., 0]

    learnt, known = shop.train(dark), shop.subjects[0]
    trial("untrained", (shop.untrained(), known, dark))
    trial("stage I", (shop.train(dark, joint_steps=0), known, dark))
    trial("stage II", (learnt, known, dark))

    edited = subjects.random_subject(rng, (48, 44), 38)
    drawn = trial("edited contour", (learnt, edited, dark))
    differs = (
        drawn - drawn.median(2, keepdim=True).values.median(1, keepdim=True).values
    ).abs() > 0.18
    for name, mask in (("edited", mask_of(edited)), ("original", mask_of(known))):
        figures[f"overlap with the {name} contour"] = float(
            (differs & mask).sum() / (differs | mask).sum()
        )

    left, right = (subjects.random_subject(rng, (x, 64), 30) for x in (32, 96))
    drawn = trial("two concepts", (learnt, left, dark), (shop.train(light), right, light))
    for name, subject in (("dark", left), ("light", right)):
        for called, look in (("dark", dark), ("light", light)):
            error = (drawn - photo_of((subject, look))[..., 0])[:, mask_of(subject)].abs().mean()
            figures[f"the {name} concept's mask against the {called} look"] = float(error)
    return figures, pictures


def report(output: Path) -> None:
    figures, pictures = measure()
    for name, value in figures.items():
        print(f"{name}: {value:.3f}")
    rows = [
        [to_pillow(resize(cell[None], (128, 128))[0]) for cell in (sketch, truth, *made)]
        for sketch, truth, made in pictures.values()
    ]
    columns = ["sketch", "true picture", *(f"sample {number + 1}" for number in range(SHOWN))]
    caption = "Drawn by the miniature with text, not by Stable Diffusion"
    labelled_grid(rows, columns, list(pictures), caption).save(output / "concepts.png")
