"""Sets training up from the host's models, and takes it down again."""

from __future__ import annotations

import dataclasses
import logging
import random
import traceback
from collections.abc import Sequence

import comfy.model_management
import torch
from comfy.controlnet import ControlBase, T2IAdapter
from comfy.model_patcher import ModelPatcher
from comfy.sd import CLIP, VAE

from ....mixsa_core.concepts.concept import Concept
from ....mixsa_core.concepts.examples import Pair, posed, random_pose, squared
from ....mixsa_core.concepts.guidance import SKETCH_CELL
from ....mixsa_core.concepts.sketch import DualSketch
from ....mixsa_core.concepts.text import TRAINING_PROMPTS
from ....mixsa_core.concepts.training import Example, Recipe, Trainer
from ....mixsa_core.errors import MixSAError, require_finite
from ...host.models import fingerprint, require_sd1
from ...host.progress import tracked
from . import copies, prompts
from .unet import TrainingUNet

# Poses encoded beforehand. Encoding each one as it is drawn would cost a third of the time.
POOL = 512


def learn(
    model: ModelPatcher,
    clip: CLIP,
    vae: VAE,
    adapter: ControlBase,
    pairs: Sequence[Pair],
    class_word: str,
    recipe: Recipe,
) -> tuple[Concept, list[float]]:
    require_sd1(model)
    prompts.require_sd1_clip(clip)
    if not isinstance(adapter, T2IAdapter):
        raise MixSAError("This is a ControlNet, not a T2I adapter. Load t2iadapter_sketch_sd15v2.")
    if not prompts.word_ids(clip, class_word):
        raise MixSAError(
            "The class word is empty. Say what the subject is, such as 'toy' or 'cat'."
        )
    if recipe.token_steps + recipe.joint_steps == 0:
        raise MixSAError("Both stages have 0 steps. Give at least one of them some.")
    if model.model_options["transformer_options"].keys() & {"patches", "patches_replace"}:
        logging.warning(
            "MixSA: concept training uses the model's LoRAs, but not its other patches."
        )
    copies.sketch_encoder(adapter.t2i_model.state_dict(), torch.device("meta"))

    examples = encode_examples(model, vae, pairs, recipe)
    # The host does not know of our copies, and would not make room for them.
    comfy.model_management.unload_all_models()
    try:
        with torch.inference_mode(False), torch.enable_grad():
            return _train(
                build_trainer(model, clip, adapter, examples, class_word, recipe),
                about={
                    "class_word": class_word,
                    "recipe": dataclasses.asdict(recipe),
                    "clip_layer": clip.layer_idx,
                    "base_model": fingerprint(model),
                },
            )
    except BaseException as error:
        # A cancel's or an error's traceback would keep gigabytes of copies alive.
        traceback.clear_frames(error.__traceback__)
        raise
    finally:
        comfy.model_management.soft_empty_cache()


def encode_examples(
    model: ModelPatcher, vae: VAE, pairs: Sequence[Pair], recipe: Recipe
) -> list[Example]:
    squares = [squared(pair, recipe.size) for pair in pairs]
    rng = random.Random(recipe.seed)
    count = min(POOL, recipe.batch_size * (recipe.token_steps + recipe.joint_steps))
    poses = [random_pose(squares, recipe.mirror, rng) for _ in range(count)]
    encoded = {}
    for pose in tracked(list(dict.fromkeys(poses))):
        photo, layers = posed(squares[pose.pair], pose)
        latent = model.model.process_latent_in(vae.encode(photo).float().cpu())[0]
        require_finite(latent, "The encoded photo")
        size = (SKETCH_CELL * latent.shape[1], SKETCH_CELL * latent.shape[2])
        encoded[pose] = Example(latent, DualSketch(layers).fitted(size).bool())
    return [encoded[pose] for pose in poses]


def build_trainer(
    model: ModelPatcher,
    clip: CLIP,
    adapter: T2IAdapter,
    examples: Sequence[Example],
    class_word: str,
    recipe: Recipe,
) -> Trainer:
    device, precision = model.load_device, _precision(model.load_device)
    unet = TrainingUNet(model, precision, recipe.checkpointing)
    text = copies.text_encoder(clip, device)
    tokenized = [prompts.tokenize(clip, prompt) for prompt in TRAINING_PROMPTS]
    return Trainer(
        predict=unet,
        sigmas=unet.sigmas,
        v_prediction=unet.v_prediction,
        text=text,
        prompts=torch.tensor(
            [[t for t, _ in tokens["l"][0]] for tokens, _ in tokenized], device=device
        ),
        places=torch.tensor([place for _, ((_, place, _),) in tokenized], device=device),
        examples=examples,
        token=text.embed(torch.tensor(prompts.word_ids(clip, class_word), device=device)).mean(0),
        contour=copies.sketch_encoder(adapter.t2i_model.state_dict(), device),
        recipe=recipe,
        precision=precision,
    )


def _train(trainer: Trainer, about: dict[str, object]) -> tuple[Concept, list[float]]:
    steps = trainer.steps()
    try:
        losses = [
            next(steps)
            for _ in tracked(range(trainer.recipe.token_steps + trainer.recipe.joint_steps))
        ]
    finally:
        steps.close()
    logging.info("MixSA: the learnt token's norm is %.3f", trainer.token.detach().norm())
    contour, detail = (dict(net.cpu().state_dict()) for net in (trainer.contour, trainer.detail))
    return Concept(trainer.token.detach().cpu(), contour, detail, about), losses


def _precision(device: torch.device) -> torch.dtype:
    if comfy.model_management.should_use_bf16(device):
        return torch.bfloat16
    return torch.float16 if comfy.model_management.should_use_fp16(device) else torch.float32
