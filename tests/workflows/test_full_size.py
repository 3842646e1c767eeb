"""SD1.5's own sizes with random weights, through the stock loaders and the server."""

import io

import numpy as np
import pytest
import safetensors.torch
from PIL import Image

from comfyui_mixsa.cli.client import node_id, set_inputs
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.tests.graphs import SMALL, with_pictures
from comfyui_mixsa.tests.measures import relative_error
from tools import samples
from tools.harness import random_weights
from tools.harness.server import add_node, serve

LOADERS = {
    "CheckpointLoaderSimple": {"ckpt_name": random_weights.CHECKPOINT},
    "ControlNetLoader": {"control_net_name": random_weights.ADAPTER},
}


@pytest.fixture(scope="module")
def full_size(tmp_path_factory, weights):
    weights("teed")
    with serve(tmp_path_factory.mktemp("full"), models=random_weights.full_size_folder()) as server:
        yield server


def test_the_workflow_runs_at_512_and_a_stock_sampler_gives_the_same_latent(full_size):
    # The photo and the sketch are at 512². A smaller reference keeps the test short.
    few = {"MixSADDIMInvert": {"steps": 2}, "MixSAPrepareDrawing": {"size": 128}}
    graph = with_pictures(full_size, "mixsa_stock_sampler", LOADERS | few)
    to_pillow(samples.photo("astronaut")[0]).save(full_size.input / "photo.png")
    mixed, outline, stock = (
        [node_id(graph, title), 0] for title in ("Mix Queries", "Invert outline", "SamplerCustom")
    )
    ours = add_node(graph, "Ours", "MixSASampler", model=mixed, inversion=outline)
    for name, latent in (("ours", ours), ("stock", stock)):
        add_node(graph, name, "SaveLatent", samples=latent, filename_prefix=name)
    sketch = Image.open(io.BytesIO(full_size.run(graph)["Save sketch"][0]))
    ours, stock = (
        safetensors.torch.load_file(next(full_size.output.glob(f"{name}*.latent")))["latent_tensor"]
        for name in ("ours", "stock")
    )
    assert ours.shape == (1, 4, 64, 64)
    assert relative_error(ours, stock) < 1e-4
    assert sketch.size == (512, 512)
    assert np.array(sketch).std() > 1


def test_a_concept_trains_saves_loads_and_samples(full_size, weights):
    weights("u2netp")
    graph = with_pictures(full_size, "mixsa_concept_train", SMALL | LOADERS)
    set_inputs(graph, "Train Concept", batch_size=1)
    (full_size.input / "traced.png").write_bytes(full_size.run(graph)["Save drawing"][0])
    saved = full_size.output / "mixsa_concepts" / "concept.safetensors"
    assert saved.stat().st_size == pytest.approx(616e6, rel=0.01)
    graph = with_pictures(full_size, "mixsa_concept_local_edit", SMALL | LOADERS)
    assert Image.open(io.BytesIO(full_size.run(graph)["Save photo"][0])).size == (151, 100)
    saved.unlink()
