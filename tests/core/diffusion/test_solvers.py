"""Every solver and preset on denoisers in closed form, whose true paths are known."""

import math

import pytest
import torch

from comfyui_mixsa.mixsa_core.diffusion.presets import PRESETS
from comfyui_mixsa.mixsa_core.diffusion.sd1 import training_sigmas
from comfyui_mixsa.mixsa_core.diffusion.solvers import SOLVERS

TRAINING_SIGMAS = training_sigmas()
UNIT, COIN = torch.randn(2, 1, 4, 64, 64, generator=torch.manual_seed(0))
# The solver and its steps. Sampling takes the outline's.
SAMPLINGS = sorted(
    {(name, 50) for name in SOLVERS} | {(p.solver, p.outline_steps) for p in PRESETS.values()}
)
INVERSIONS = sorted(
    {*SAMPLINGS}
    | {(p.solver, n) for p in PRESETS.values() for n in (p.reference_steps, p.photo_steps)}
)


def gaussian(mean, deviation):
    return lambda x, sigma: mean + (x - mean) * deviation**2 / (deviation**2 + sigma**2)


def paper_and_ink(x, sigma):
    """The denoiser of a mixture that is far from Gaussian: 84% near 0.5, and 16% near −1.5."""
    parts = [(0.84, 0.5, 0.25), (0.16, -1.5, 0.5)]
    odds = [
        math.log(share / math.hypot(s, sigma)) - (x - mean) ** 2 / (s**2 + sigma**2) / 2
        for share, mean, s in parts
    ]
    answers = torch.stack([gaussian(mean, s)(x, sigma) for _, mean, s in parts])
    return (torch.stack(odds).softmax(0) * answers).sum(0)


DATA = {
    **{f"deviation {s}": (gaussian(0.3, s), 0.3 + s * UNIT) for s in (0.2, 0.5, 1, 2)},
    "paper and ink": (paper_and_ink, torch.where(COIN < 1, 0.5 + UNIT / 4, UNIT / 2 - 1.5)),
}


def inverted(name, steps, denoise, x):
    sigmas = SOLVERS[name].sigmas(TRAINING_SIGMAS, steps)
    return SOLVERS[name].invert(denoise, x, sigmas), sigmas


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize(("name", "steps"), INVERSIONS)
def test_the_network_is_asked_only_about_latents_as_noisy_as_their_sigma(name, steps, data):
    denoise, x = DATA[data]
    levels = []

    def watched(point, sigma):
        levels.append(float(point.std()) / math.hypot(x.std(), sigma))
        return denoise(point, sigma)

    trail, sigmas = inverted(name, steps, watched, x)
    assert 0.9 < trail[:, 0].std() / math.hypot(x.std(), sigmas[0]) < 1.1
    assert min(levels) > 0.75 and max(levels) < 1.15


@pytest.mark.parametrize("deviation", [0.2, 1])
@pytest.mark.parametrize(("name", "steps"), SAMPLINGS)
def test_what_the_mixing_removes_leaves_no_ghost(name, steps, deviation):
    trail, sigmas = inverted(name, steps, gaussian(0, deviation), deviation * UNIT)
    drawn = SOLVERS[name].sample(lambda x, _: torch.zeros_like(x), trail, sigmas)
    assert drawn.std() < 0.05 * deviation


@pytest.mark.parametrize(("mean", "deviation"), [(0.5, 0.5), (0, 0.8), (-0.3, 0.3)])
@pytest.mark.parametrize(("name", "steps"), SAMPLINGS)
def test_sampling_under_another_denoiser_ends_where_its_true_path_does(
    name, steps, mean, deviation
):
    trail, sigmas = inverted(name, steps, gaussian(0, 0.5), 0.5 * UNIT)
    noise = math.hypot(0.5, sigmas[0]) * UNIT
    true = mean + (noise - mean) * deviation / math.hypot(deviation, sigmas[0])
    drawn = SOLVERS[name].sample(gaussian(mean, deviation), trail, sigmas)
    assert (drawn - true).norm() < 0.1 * true.norm()


@pytest.mark.parametrize("name", SOLVERS)
def test_no_step_waits_for_the_device(name):
    """Reading a tensor on the meta device is an error."""
    trail, sigmas = inverted(name, 4, gaussian(0, 1), UNIT.to("meta"))
    assert SOLVERS[name].sample(gaussian(0, 1), trail, sigmas).is_meta


def redrawn(name, steps):
    trail, sigmas = inverted(name, steps, *DATA["deviation 0.5"])
    return SOLVERS[name].sample(paper_and_ink, trail, sigmas)


@pytest.mark.parametrize(("steps", "error"), [(13, 0.03), (50, 1e-4), (80, 1e-4)])
def test_stride_ends_where_the_papers_own_steps_do(steps, error):
    papers = redrawn("ddim", 50)
    assert (redrawn("stride", steps) - papers).norm() < error * papers.norm()


def test_stride_asks_at_as_many_of_the_papers_sigmas_as_it_has_steps():
    papers = SOLVERS["ddim"].sigmas(TRAINING_SIGMAS, 50).tolist()
    for steps in range(2, 51):
        ours = SOLVERS["stride"].sigmas(TRAINING_SIGMAS, steps).tolist()
        assert ours == [sigma for sigma in papers if sigma in ours]
        assert (len(ours), ours[0], ours[-2:]) == (steps + 1, papers[0], papers[-2:])
