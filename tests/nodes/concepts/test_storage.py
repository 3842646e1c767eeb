"""Concept files."""

import pytest
import safetensors.torch
import torch

from comfyui_mixsa.mixsa_core.concepts.concept import load_concept
from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.nodes.concepts.storage import FOLDER, LoadConcept, SaveConcept
from comfyui_mixsa.tests.nodes.concepts.workshop import same


@pytest.fixture
def saved(folders, concept, monkeypatch):
    import folder_paths

    folder = folders / "output" / FOLDER
    monkeypatch.setitem(folder_paths.folder_names_and_paths, FOLDER, ([str(folder)], set()))
    SaveConcept.execute(concept, "toy")
    return folder / "toy.safetensors"


def test_save_and_load_round_trip_and_overwrite_nothing(saved, concept, shop):
    SaveConcept.execute(shop.untrained(), "toy")
    assert sorted(file.name for file in saved.parent.iterdir()) == [
        "toy.safetensors",
        "toy_2.safetensors",
    ]
    loaded = LoadConcept.execute("toy.safetensors")[0]
    assert torch.equal(loaded.token, concept.token)
    assert same(loaded.contour, concept.contour)
    assert same(loaded.detail, concept.detail)
    assert loaded.about == concept.about
    for escape in (
        lambda: SaveConcept.execute(concept, "../x"),
        lambda: LoadConcept.execute("../../input/x"),
    ):
        with pytest.raises(MixSAError, match="outside"):
            escape()


@pytest.mark.parametrize(
    ("metadata", "drop", "message"),
    [
        (None, "", "not a MixSA concept"),
        ({"mixsa_concept": "2"}, "", "Update the node pack"),
        ({"mixsa_concept": "1", "about": "{}"}, "detail.conv_in.bias", "damaged"),
        ({"mixsa_concept": "1", "about": "{}"}, "clip_l", "damaged"),
    ],
)
def test_a_foreign_or_damaged_file_gets_a_clear_error(saved, metadata, drop, message):
    tensors = {k: v for k, v in safetensors.torch.load_file(saved).items() if k != drop}
    other = saved.with_name("other.safetensors")
    safetensors.torch.save_file(tensors, other, metadata)
    with pytest.raises(MixSAError, match=message):
        load_concept(other)
    other.write_bytes(saved.read_bytes()[:-100])
    with pytest.raises(MixSAError, match="damaged"):
        load_concept(other)


def test_a_concept_file_is_as_readable_as_any_other(saved):
    (other := saved.with_name("other")).touch()
    assert saved.stat().st_mode == other.stat().st_mode
