"""Training: its gradients, its copies and its examples."""

import copy
import functools
import gc
import random

import comfy.controlnet
import comfy.model_base
import comfy.model_management
import pytest
import torch
from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel
from torch.optim.optimizer import register_optimizer_step_post_hook

from comfyui_mixsa.mixsa_core.concepts import examples
from comfyui_mixsa.mixsa_core.concepts.training import Example, Recipe, Trainer
from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.nodes.concepts.conditioning import ApplyConcept, ConceptPrompt
from comfyui_mixsa.nodes.concepts.host import copies, learning, prompts
from comfyui_mixsa.nodes.concepts.host.learning import build_trainer
from comfyui_mixsa.nodes.concepts.host.unet import TrainingUNet
from comfyui_mixsa.tests.measures import relative_error
from comfyui_mixsa.tests.nodes.concepts.workshop import BRIEFLY, same
from tools.evaluation.concepts import DARK_WITH_LIGHT_MARKS
from tools.miniature import text

CPU = torch.device("cpu")


@pytest.mark.parametrize("precision", [torch.float32, torch.float16])
@pytest.mark.parametrize("skip", [None, -2])
def test_our_text_encoder_equals_the_hosts_and_passes_gradients(concept, precision, skip):
    clip = text.load(precision)[1]
    clip.clip_layer(skip)
    key = f"{copies.TEXT_MODEL}.encoder.layers.0.mlp.fc1.bias"
    assert clip.add_patches({key: ("diff", (torch.full((128,), 0.25),))})
    theirs = ConceptPrompt.execute(clip, concept, "a photo of [v].")[0][0][0]
    tokens, ((_, place, _),) = prompts.tokenize(clip, "a photo of [v].")
    with torch.inference_mode(False):
        encoder, token = copies.text_encoder(clip, CPU), concept.token.clone().requires_grad_()
        ids = torch.tensor([[t for t, _ in tokens["l"][0]]])
        ours = encoder.encode(encoder.embed_with(ids, torch.tensor([place]), token))
        ours[..., 0].sum().backward()
    assert relative_error(ours.detach(), theirs) < (1e-5 if precision == torch.float32 else 1e-3)
    assert token.grad.abs().max() > 0


def test_our_unet_walk_equals_the_hosts_with_a_lora_and_gives_sixteen_maps():
    model = text.load(precision=torch.float32)[0]
    model.add_patches({"diffusion_model.out.2.bias": ("diff", (torch.full((4,), 0.3),))})
    comfy.model_management.load_models_gpu([model])
    torch.manual_seed(0)
    with model.load_device:
        x, context = torch.randn(2, 4, 13, 18), torch.randn(2, 77, 64)
        times, places = torch.tensor([100, 800]), torch.tensor([3, 5])
        levels = [torch.randn(2, 64, *grid) for grid in ((13, 18), (7, 9), (4, 5), (2, 3))]
    unet = TrainingUNet(model, torch.float32, checkpointing=False)
    output, maps = unet(x, times, context, levels, places)
    control = {"input": [entry for level in levels[::-1] for entry in (level, None, None)]}
    sigma = unet.sigmas[times]
    theirs = model.model.apply_model(
        x, sigma, c_crossattn=context, control=control, transformer_options={}
    )
    assert (
        relative_error(model.model.model_sampling.calculate_denoised(sigma, output, x), theirs)
        < 1e-4
    )
    assert len(maps) == 16


def test_stage_one_changes_only_the_token_and_stage_two_both_encoders(shop, concept):
    comfy.model_management.unload_all_models()  # Takes off an earlier test's LoRA.
    before = copy.deepcopy(
        [
            net.state_dict()
            for net in (shop.model.model, shop.clip.cond_stage_model, shop.adapter.t2i_model)
        ]
    )
    first = shop.train(DARK_WITH_LIGHT_MARKS, **{**BRIEFLY, "joint_steps": 0})
    assert not torch.equal(first.token, shop.untrained().token)
    assert same(first.contour, before[2])
    assert same(first.detail, before[2])
    assert not torch.equal(concept.token, first.token)
    assert not any(
        same(a, b)
        for a, b in (
            (concept.contour, before[2]),
            (concept.detail, before[2]),
            (concept.contour, concept.detail),
        )
    )
    shop.train(DARK_WITH_LIGHT_MARKS, **BRIEFLY)
    after = [
        net.state_dict()
        for net in (shop.model.model, shop.clip.cond_stage_model, shop.adapter.t2i_model)
    ]
    assert all(map(same, before, after))


def gradients_of(shop, **recipe):
    seen = []
    # Before the step, those of fp16 are still scaled up.
    hook = register_optimizer_step_post_hook(
        lambda optimiser, *_: seen.extend(
            p.grad.flatten().clone() for p in optimiser.param_groups[0]["params"]
        )
    )
    shop.train(DARK_WITH_LIGHT_MARKS, token_steps=0, joint_steps=1, batch_size=3, **recipe)
    hook.remove()
    return torch.cat(seen)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_gradients_in_half_precision_are_near_the_exact_ones(shop, monkeypatch, half):
    found = []
    for precision in (half, torch.float32):
        monkeypatch.setattr(learning, "_precision", lambda _, chosen=precision: chosen)
        found.append(gradients_of(shop))
    assert relative_error(*found) < 0.1


def test_gradients_do_not_depend_on_checkpointing_or_micro_batch_but_on_the_seed(shop, monkeypatch):
    monkeypatch.setattr(learning, "_precision", lambda _: torch.float32)
    gradients = functools.partial(gradients_of, shop)
    plain = gradients(micro_batch=3)
    assert relative_error(gradients(micro_batch=3, checkpointing=True), plain) < 1e-5
    assert relative_error(gradients(micro_batch=2), plain) < 1e-4
    assert relative_error(gradients(micro_batch=3, seed=1), plain) > 0.1
    assert relative_error(gradients(micro_batch=3, shape_weight=1), plain) > 1e-3
    assert relative_error(gradients(micro_batch=3, regularisation_weight=1), plain) > 1e-3


@pytest.mark.parametrize("prediction", ["EPS", "V_PREDICTION"])
def test_a_perfect_denoiser_has_no_loss_under_either_prediction(shop, prediction):
    model, latent = shop.model.clone(), torch.linspace(-1, 1, 1024).view(4, 16, 16)
    sampling = comfy.model_base.model_sampling(
        model.model.model_config, comfy.model_base.ModelType[prediction]
    )
    model.add_object_patch("model_sampling", sampling)

    def perfect(x, timesteps, *_):
        at_zero, at_one = (
            sampling.calculate_denoised(
                sampling.sigmas.to(x)[timesteps], torch.full_like(x, out), x
            )
            for out in (0, 1)
        )
        return (latent.to(x) - at_zero) / (at_one - at_zero), [x.new_ones(len(x), 1, 16, 16)]

    recipe = Recipe(shape_weight=0, regularisation_weight=0)
    with torch.inference_mode(False):
        trainer = build_trainer(
            model,
            shop.clip,
            shop.adapter,
            [Example(latent, shop.sketches[0].layers)],
            "stone",
            recipe,
        )
        trainer.predict = perfect
        assert next(trainer.steps()) < 1e-6


def test_a_cancel_frees_the_copies(shop, cancel):
    def alive():
        gc.collect()
        return sum(type(each) in (UNetModel, Trainer) for each in gc.get_objects())

    before = alive()
    hook = register_optimizer_step_post_hook(lambda *_: cancel())
    with pytest.raises(comfy.model_management.InterruptProcessingException) as held:
        shop.train(DARK_WITH_LIGHT_MARKS, token_steps=5, joint_steps=5, batch_size=1)
    hook.remove()
    assert held.value.__traceback__ is not None
    assert alive() == before


def test_bad_training_inputs_and_areas_are_refused(shop, concept):
    other = copy.copy(shop)
    for adapter, message in (
        (comfy.controlnet.ControlNet(), "not a T2I adapter"),
        (
            comfy.controlnet.T2IAdapter(
                text.Adapter([64] * 4, 2, 192, 1, True, False, False), 3, 8, ""
            ),
            "one-channel",
        ),
    ):
        other.adapter = adapter
        with pytest.raises(MixSAError, match=message):
            other.train(DARK_WITH_LIGHT_MARKS, **BRIEFLY)
    area = [[torch.zeros(1, 77, 64), {"area": (8, 8, 0, 0)}]]
    with pytest.raises(MixSAError, match="area"):
        ApplyConcept.execute(area, area, concept, shop.sketches[0], 1, 1, 0, 1)


def test_augmentation_moves_photo_and_sketch_together_and_keeps_the_subject(shop):
    sketch = shop.sketches[0]
    square = examples.squared(examples.Pair(sketch.mask[..., None].expand(-1, -1, 3), sketch), 64)
    rng = random.Random(0)
    poses = [examples.random_pose([square], True, rng) for _ in range(60)]
    assert 15 < sum(pose.turn != 0 for pose in poses) < 45
    assert 15 < sum(pose.mirrored for pose in poses) < 45
    for pose in poses:
        photo, layers = examples.posed(square, pose)
        assert ((photo[0, ..., 0] > 0.5) != layers[2]).float().mean() < 0.02
        assert layers[2].sum() > 0.85 * square[5].sum()
    assert not any(examples.random_pose([square], False, rng).mirrored for _ in range(20))


def test_a_diverging_rate_is_blamed(shop):
    with pytest.raises(MixSAError, match="lower token_rate and joint_rate"):
        shop.train(
            DARK_WITH_LIGHT_MARKS, token_steps=0, joint_steps=4, joint_rate=1e12, batch_size=1
        )
