import os

import pytest

from tools.harness.environment import TEST_DATA, host_path


@pytest.fixture
def offline(tmp_path):
    """The environment of a machine with no hub and no models."""
    host = tmp_path / "host"  # The same ComfyUI, less any models that it has.
    host.mkdir()
    for entry in host_path().iterdir():
        if entry.name != "models":
            (host / entry.name).symlink_to(entry)
    environment = {key: value for key, value in os.environ.items() if key != TEST_DATA}
    environment |= {"HF_HUB_OFFLINE": "1", "MIXSA_HOME": str(tmp_path), "COMFYUI_PATH": str(host)}
    return environment | {"HF_HOME": str(tmp_path)}
