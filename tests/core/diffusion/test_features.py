"""Looking recorded features up."""

import torch

from comfyui_mixsa.mixsa_core.diffusion.features import Features, regrid


def test_queries_are_aligned_in_two_dimensions():
    tall = torch.linspace(0, 1, 12).view(1, 12, 1, 1).expand(1, 12, 8, 1)
    wide = regrid(tall, (8, 12)).view(8, 12)
    assert torch.allclose(wide, wide[:, :1].expand(8, 12))
    assert (wide[:, 0].diff() > 0).all()


def test_features_are_looked_up_by_sigma():
    features = Features({10: {1.0: torch.zeros(1, 2, 2, 1), 4.0: torch.ones(1, 2, 2, 1)}})
    found = [
        features.at(10, sigma, torch.ones((), dtype=torch.bfloat16)) for sigma in (0.1, 1, 2, 4, 14)
    ]
    assert [float(each.mean()) for each in found] == [0, 0, 0.5, 1, 1]
    assert found[2].dtype == torch.bfloat16
