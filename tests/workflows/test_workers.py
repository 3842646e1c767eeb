"""A training set made by several servers, one of which is killed."""

import time

import datasets
import numpy as np
import pytest
from PIL import Image, ImageDraw

from comfyui_mixsa.cli.client import WorkflowError, node_id, set_inputs
from comfyui_mixsa.tests.graphs import on_the_miniature, with_pictures
from tools.harness.server import serve

COUNT = 40


def job(worker, **values):
    """Each photo shows one box, at the place that its caption names."""
    (folder := worker.input / "boxes" / "test").mkdir(parents=True, exist_ok=True)
    for number in range(COUNT):
        photo = Image.new("RGB", (400, 256), "wheat")
        ImageDraw.Draw(photo).rectangle((92 + 4 * number, 60, 151 + 4 * number, 200), "navy")
        photo.save(folder / f"train_{number}.jpg")
        (folder / f"train_{number}.txt").write_text(str(number))
    settings = {
        "input_folder": "boxes",
        "output_folder": "set",
        "size": 128,
        "detector": "flow",
        **values,
    }
    return with_pictures(worker, "mixsa_training_set", {"MixSASketchFolder": settings})


def report(worker, graph):
    return worker.wait(worker.queue(graph))[node_id(graph, "Report")]["text"][0]


def made(worker):
    return {f.name: f.read_bytes() for f in worker.output.glob("set/sketches/*.png")}


def test_two_shards_one_killed_and_resumed_load_as_one_aligned_set(server, tmp_path):
    with serve(tmp_path) as doomed:
        doomed.queue(job(doomed, shard_count=2))
        deadline = time.monotonic() + 120
        while len(made(doomed)) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
    done = len(made(doomed))
    with serve(tmp_path) as again:
        report(again, job(again, shard_index=1, shard_count=2))
        left = COUNT - len(made(again))
        assert done >= 2 and left > 0
        assert (
            report(again, job(again, shard_count=2))
            == f"{left} made, {done} already done, 0 passed over"
        )

    folder, cache = again.output / "set", tmp_path / "cache"
    loaded = datasets.load_dataset("imagefolder", data_dir=str(folder), cache_dir=str(cache))
    assert list(loaded) == ["train"]
    assert sorted(map(int, loaded["train"]["text"])) == list(range(COUNT))
    for row in loaded["train"]:
        box, lines = np.array(row["image"])[..., 0] < 128, np.array(row["conditioning_image"]) > 60
        left = 10 + 2 * int(row["text"])
        for marked, slack in ((box, 1), (lines, 3)):
            assert marked.any(0).nonzero()[0][[0, -1]] == pytest.approx(
                [left, left + 29], abs=slack
            )

    report(server, job(server, shard_index=1, shard_count=2))
    assert set() < made(server).items() < made(again).items()
    for change, message in (
        ({"zeta": 0.9}, "other settings"),
        ({"input_folder": ".."}, "outside"),
        ({"output_folder": "/tmp"}, "outside"),
    ):
        with pytest.raises(WorkflowError, match=message):
            report(server, job(server, **change))


def test_with_a_checkpoint_a_photos_sketch_does_not_depend_on_its_company(server):
    job(server)
    for name, shards in (("together", 4), ("apart", 12)):
        graph = on_the_miniature(server, "mixsa_folder")
        folders = {"input_folder": "boxes", "output_folder": name}
        set_inputs(graph, "MixSA Sketch Folder", **folders, shard_count=shards, detector="canny")
        report(server, graph)
    apart = list(server.output.glob("apart/test/*.png"))
    assert apart
    for file in apart:
        ours, theirs = (
            np.array(Image.open(server.output / name / "test" / file.name), int)
            for name in ("apart", "together")
        )
        assert (np.abs(ours - theirs) > 1).mean() < 0.002
