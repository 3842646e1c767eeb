import pytest
import torch

from comfyui_mixsa.tests.nodes.concepts.workshop import BRIEFLY
from tools.harness.host import device_flags, import_host

import_host(*device_flags())

from tools.evaluation.concepts import DARK_WITH_LIGHT_MARKS, Workshop  # noqa: E402


@pytest.fixture(scope="module")
def shop():
    with torch.inference_mode():
        return Workshop()


@pytest.fixture(scope="module")
def concept(shop):
    with torch.inference_mode():
        return shop.train(DARK_WITH_LIGHT_MARKS, **BRIEFLY)
