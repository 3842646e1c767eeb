"""A concept in a prompt, and its sketch as a control."""

from dataclasses import replace

import comfy.controlnet
import comfy.model_base
import comfy.model_management
import nodes as stock
import pytest
import torch

from comfyui_mixsa.mixsa_core.concepts.guidance import dual_guidance
from comfyui_mixsa.mixsa_core.concepts.sketch import DualSketch
from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.nodes.concepts.conditioning import ApplyConcept, ConceptPrompt
from comfyui_mixsa.nodes.concepts.host import copies, prompts
from comfyui_mixsa.tests.graphs import Rig
from comfyui_mixsa.tests.measures import relative_error

CPU = torch.device("cpu")


def test_features_are_zero_outside_the_mask(shop):
    layers = torch.zeros(1, 3, 128, 128)
    layers[:, 2, :, :64] = 1
    for features in dual_guidance(shop.adapter.t2i_model, shop.adapter.t2i_model, layers):
        inside, outside = features.chunk(2, dim=-1)
        assert inside.abs().max() > 0 == outside.abs().max()


def test_with_a_full_mask_our_control_equals_two_stock_adapters(shop, concept):
    rig, layers = Rig(shop.model, shop.clip, shop.vae), shop.sketches[0].layers.clone()
    layers[2] = True
    start = ConceptPrompt.execute(shop.clip, concept, "[v]")[0], rig.empty
    ours = ApplyConcept.execute(*start, concept, DualSketch(layers), 1, 0.5, 0, 0.6).args
    theirs = start
    for weights, strokes, strength in (
        (concept.contour, layers[0], 1),
        (concept.detail, layers[1], 0.5),
    ):
        adapter = comfy.controlnet.T2IAdapter(
            copies.sketch_encoder(weights, CPU), 1, 8, "nearest-exact"
        )
        hint = strokes.float()[None, ..., None]
        theirs = stock.ControlNetApplyAdvanced().apply_controlnet(
            *theirs, adapter, hint, strength, 0, 0.6
        )
    ours, theirs, neither = (
        rig.ksample(None, *both, steps=4, cfg=3) for both in (ours, theirs, start)
    )
    assert relative_error(ours, theirs) < 1e-4 < 1e-2 < relative_error(ours, neither)


def test_an_odd_canvas_works(shop, concept):
    rig = Rig(shop.model, shop.clip, shop.vae)
    applied = ApplyConcept.execute(rig.empty, rig.empty, concept, shop.sketches[0], 1, 1, 0, 1).args
    # The latent of a 520×536 canvas.
    guided, plain = (rig.ksample(None, *both, size=(67, 65), steps=1) for both in (applied, ()))
    assert relative_error(guided, plain) > 1e-2


def test_placeholders_survive_punctuation_weights_and_our_stand_in(shop, concept):
    _, places = prompts.tokenize(shop.clip, "sks,[v].([V2]:1.2) " + "stone " * 80 + "[v]")
    assert [(section, number) for section, _, number in places] == [(0, 1), (0, 2), (1, 1)]
    for prompt, message in (
        ("a stone", r"no \[v\]"),
        ("[v] and [v3]", "concept_3 is not connected"),
    ):
        with pytest.raises(MixSAError, match=message):
            ConceptPrompt.execute(shop.clip, concept, prompt)


def test_another_checkpoint_or_clip_skip_is_said(shop, concept, caplog):
    def said(concept):
        caplog.clear()
        prompt = ConceptPrompt.execute(shop.clip, concept, "[v]")[0]
        applied = ApplyConcept.execute(prompt, prompt, concept, shop.sketches[0], 1, 1, 0, 1).args
        Rig(shop.model, shop.clip, shop.vae).ksample(None, *applied, steps=1)
        return " ".join(text for text in caplog.messages if "MixSA" in text)

    assert not said(concept)
    assert "another checkpoint" in said(replace(concept, about={"base_model": "other"}))
    assert "last layer at -2" in said(replace(concept, about={"clip_layer": -2}))
