import pytest
import torch

from comfyui_mixsa.tests.core.drawing import outline_of
from comfyui_mixsa.tests.measures import face
from tools import samples


@pytest.fixture(scope="module")
def inverted(miniature):
    """A reference, a photo's inversion and its outline's."""
    with torch.inference_mode():
        start = miniature.invert(outline_of(face()), layers="none")
        return miniature.reference(samples.drawing("marker", 64)), miniature.invert(face()), start
