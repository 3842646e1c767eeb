"""Training really learns, on the miniature with text."""

import pytest
import torch

from tools.evaluation.concepts import measure


@pytest.fixture(scope="module")
def figures():
    with torch.inference_mode():
        return measure()[0]


def test_the_error_in_the_mask_falls_with_each_stage(figures):
    untrained, first, second = (
        figures[f"error in the mask, {at}"] for at in ("untrained", "stage I", "stage II")
    )
    assert second < 0.8 * first
    assert first < 0.8 * untrained


def test_an_edited_contour_moves_the_shape(figures):
    assert figures["overlap with the edited contour"] > 0.7
    assert figures["overlap with the original contour"] < 0.5


def test_two_concepts_stay_in_their_own_masks(figures):
    for own, other in (("dark", "light"), ("light", "dark")):
        against = f"the {own} concept's mask against the"
        assert figures[f"{against} {own} look"] < 0.6 * figures[f"{against} {other} look"]
