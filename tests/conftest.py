"""All but the core's tests run against a real ComfyUI, in this process and as a server."""

import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.lines.networks.weights import NETWORKS
from comfyui_mixsa.mixsa_core.pictures.reading import read_picture
from tools.harness.environment import TEST_DATA, model_folders
from tools.harness.host import device_flags, import_host
from tools.harness.server import serve

CORE = Path(__file__).with_name("core")

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")
# So that fp32 on a GPU is as exact as on a CPU.
torch.backends.cudnn.allow_tf32 = False


def pytest_pycollect_makemodule(module_path):
    if not module_path.is_relative_to(CORE):
        import_host(*device_flags())


@pytest.fixture(autouse=True)
def as_the_host_runs_nodes():
    with torch.inference_mode():
        yield


@pytest.fixture(scope="session")
def miniature():
    from comfyui_mixsa.tests.graphs import Rig

    with torch.inference_mode():
        return Rig.miniature()


@pytest.fixture
def rig(miniature):
    """The miniature as a new MODEL object, so that nothing of it is cached."""
    return miniature.counted()


@pytest.fixture(scope="session")
def weights():
    """Gives a detector's real weights, or skips where they cannot be had."""

    def find(name):
        published = NETWORKS[name].weights
        try:
            return published.find(model_folders()) or published.download(model_folders()[0])
        except MixSAError as error:
            pytest.skip(str(error))

    return find


@pytest.fixture(scope="session")
def test_data():
    if TEST_DATA not in os.environ:
        pytest.skip(f"{TEST_DATA} names no folder of real drawings and models")
    return Path(os.environ[TEST_DATA])


@pytest.fixture(scope="session")
def real_drawings(test_data):
    return {file.stem: read_picture(file) for file in sorted(test_data.glob("images/sketches/*"))}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("comfyui")) as running:
        yield running


@pytest.fixture
def folders(tmp_path):
    """Points this process's ComfyUI at empty input and output folders."""
    import folder_paths

    before = folder_paths.get_input_directory(), folder_paths.get_output_directory()
    for name in ("input", "output"):
        (tmp_path / name).mkdir()
    folder_paths.set_input_directory(str(tmp_path / "input"))
    folder_paths.set_output_directory(str(tmp_path / "output"))
    yield tmp_path
    folder_paths.set_input_directory(before[0])
    folder_paths.set_output_directory(before[1])


@pytest.fixture
def cancel():
    """Gives the function that the Cancel button calls."""
    import comfy.model_management

    yield comfy.model_management.interrupt_current_processing
    comfy.model_management.interrupt_current_processing(False)
