"""The two finishes."""

import torch

from comfyui_mixsa.mixsa_core.finishing.finish import finish, light_finish


def test_the_papers_finish_calms_noise_and_keeps_an_edge():
    grey = torch.full((64, 64), 0.7)
    grey[:, 32:] = 0.2
    noise = 0.02 * torch.randn(64, 64, generator=torch.manual_seed(0))
    finished = finish(grey + noise, "paper", 230)
    assert finished[:, :30].std() < 0.012
    assert (finished[:, 31] - finished[:, 32]).min() > 0.5


def test_the_light_finish_whitens_a_haze_but_not_the_starts_own_pale_marks():
    start, decoded = torch.ones(32, 32), torch.full((32, 32), 0.94)
    start[10] = 0.9
    finished = light_finish(decoded, start, (32, 32))
    assert torch.allclose(finished[10], decoded[10])
    assert finished[14:].min() == 1
