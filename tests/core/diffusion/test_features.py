"""Looking recorded features up."""

import torch

from comfyui_mixsa.mixsa_core.diffusion.blocks import BlockCall
from comfyui_mixsa.mixsa_core.diffusion.features import Features, Recorder, regrid
from comfyui_mixsa.mixsa_core.diffusion.mixing import Mixer, MixOptions, Style


def test_queries_are_aligned_in_two_dimensions():
    tall = torch.linspace(0, 1, 12).view(1, 12, 1, 1).expand(1, 12, 8, 1)
    wide = regrid(tall, (8, 12)).view(8, 12)
    assert torch.allclose(wide, wide[:, :1].expand(8, 12))
    assert (wide[:, 0].diff() > 0).all()


def test_features_are_looked_up_by_sigma():
    features = Features({10: {1.0: (torch.zeros(2, 2, 1),), 4.0: (torch.ones(2, 2, 1),)}})
    found = [
        features.at(10, sigma, torch.ones((), dtype=torch.bfloat16)) for sigma in (0.1, 1, 2, 4, 14)
    ]
    assert [float(each.mean()) for each in found] == [0, 0, 0.5, 1, 1]
    assert found[2].dtype == torch.bfloat16


def test_recording_and_mixing_stay_on_the_device_and_never_wait_for_it():
    """Reading a tensor on the meta device, or copying it back, is an error."""
    tokens, call = torch.empty(1, 12, 8, device="meta"), BlockCall(10, 1.0, (3, 4), 1, 1)
    recorder, mask = Recorder(2 * tokens.numel(), tokens.device), torch.ones(1, 6, 8)
    recorder.record(tokens[0], call)
    assert recorder.features.maps[10][1.0][0].is_meta
    style = Style(recorder.features, strokes=mask, region=mask)
    mixer = Mixer((style,), recorder.features, 0.4, 0.5, MixOptions(region=mask), (0, 99))
    assert [each.shape[1] for each in mixer.mix(tokens, call)] == [12, 24]
