"""The shipped workflows, through a real server."""

import io
import json
import time

import av
import numpy as np
import psutil
import pytest
from PIL import Image

from comfyui_mixsa.cli.client import WorkflowError, node_id, set_inputs, shipped
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.tests.graphs import on_the_miniature, with_pictures
from tools import samples
from tools.harness.environment import BUNDLED_HOST, ROOT, host_path
from tools.harness.server import add_node, serve
from tools.workflows.files import WORKFLOWS, generated_files, our_nodes

SIZE = (151, 100)
STILLS = [
    name for name in WORKFLOWS if not any(word in name for word in ("concept", "folder", "video"))
]


@pytest.fixture(scope="module", autouse=True)
def detectors(weights):
    weights("teed")
    weights("u2netp")


def opened(content):
    return Image.open(io.BytesIO(content))


def ran(server, graph):
    """The titles of the nodes that the server did not take from its cache."""
    prompt = server.queue(graph)
    server.wait(prompt)
    messages = dict(server.get(f"history/{prompt}").json()[prompt]["status"]["messages"])
    return {
        graph[key]["_meta"]["title"] for key in graph.keys() - messages["execution_cached"]["nodes"]
    }


def test_the_shipped_files_are_what_their_source_gives(server):
    if host_path() != BUNDLED_HOST:
        pytest.skip("the files are written against the oldest host")
    files = generated_files(server.get("object_info").json())
    present = [*ROOT.glob("workflows/**/*.json"), *ROOT.glob("web/docs/*")]
    assert {file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in present} == files
    assert {file.stem for file in ROOT.glob("workflows/*.jpg")} == WORKFLOWS.keys()


def test_every_node_is_in_a_workflow_and_every_input_has_a_tooltip(server):
    ours = our_nodes(server.get("object_info").json())
    assert len(ours) == 25
    assert ours.keys() <= {
        node["class_type"] for name in WORKFLOWS for node in shipped(name).values()
    }
    for schema in ours.values():
        assert all(
            spec[1]["tooltip"]
            for kind in ("required", "optional")
            for spec in schema["input"].get(kind, {}).values()
        )


@pytest.mark.parametrize("name", STILLS)
def test_a_workflow_draws(server, name):
    (made,) = (files for files in server.run(on_the_miniature(server, name)).values() if files)
    if name == "mixsa_plotter":
        assert made[0].count(b"<path") > 5
        return
    picture = opened(made[0])
    assert picture.size == SIZE or name in ("mixsa_contact_sheet", "mixsa_colouring_page")
    ink = np.array(picture)[..., 3] if name == "mixsa_ink_layer" else 255 - np.array(picture)
    assert 0.005 < (ink > 60).mean() < 0.6


def test_instant_runs_as_shipped_and_loads_no_checkpoint_that_is_connected(server):
    graph = shipped("mixsa_instant")
    assert 0.1 < (np.array(opened(server.run(graph)["Save sketch"][0])) < 200).mean() < 0.6
    # A model that fails if it is ever computed.
    loader = add_node(graph, "Checkpoint", "MixSAMiniatureLoader")
    inputs = {
        "model": loader,
        "conditioning": add_node(
            graph, "Prompt", "CLIPTextEncode", clip=["Checkpoint", 1], text=""
        ),
        "steps": 2,
    }
    latent = add_node(graph, "Latent", "EmptyLatentImage", width=64, height=64, batch_size=1)
    broken = add_node(graph, "Broken", "MixSADDIMInvert", **inputs, latent=latent, layers="wrong")
    reference = add_node(graph, "Capture", "MixSACaptureRefAttention", inversion=broken)
    model = add_node(
        graph, "Mix", "MixSAMixQueries", model=loader, reference=reference, zeta=0, beta=0
    )
    set_inputs(graph, "MixSA Sketch", model=model, size=64)
    assert server.run(graph)["Save sketch"]
    set_inputs(graph, "MixSA Sketch", preset="fast")
    with pytest.raises(WorkflowError, match="not a layer"):
        server.run(graph)


def test_an_instant_folder_job_needs_no_checkpoint(server):
    graph = with_pictures(server, "mixsa_folder", {})
    del graph[node_id(graph, "Checkpoint")]
    inputs = graph[node_id(graph, "MixSA Sketch Folder")]["inputs"]
    del inputs["model"], inputs["clip"], inputs["vae"]
    inputs |= {
        "preset": "instant",
        "input_folder": "mixsa",
        "output_folder": "at once",
        "size": 128,
    }
    for expected in ("5 made, 0 already", "0 made, 5 already"):
        assert server.wait(server.queue(graph))[node_id(graph, "Report")]["text"][0].startswith(
            expected
        )


def test_the_stock_sampler_draws_what_ours_does(server):
    ours, stock = (
        np.array(opened(server.run(on_the_miniature(server, name))["Save sketch"][0]), int)
        for name in ("mixsa_basic", "mixsa_stock_sampler")
    )
    assert (np.abs(ours - stock) > 1).mean() < 0.001


def test_retrace_draws_in_our_sampler_and_stops_a_stock_one(server):
    ours, stock = (
        on_the_miniature(server, name) for name in ("mixsa_basic", "mixsa_stock_sampler")
    )
    for graph in (ours, stock):
        set_inputs(graph, "Invert outline", solver="retrace")
    assert server.run(ours)["Save sketch"]
    assert not server.run(stock)


def test_a_blank_frame_is_noted_and_the_others_are_drawn(server):
    graph = on_the_miniature(server, "mixsa_instant")
    black = add_node(graph, "Black", "EmptyImage", width=151, height=100, batch_size=1, color=0)
    both = add_node(graph, "Both", "ImageBatch", image1=[node_id(graph, "Photo"), 0], image2=black)
    set_inputs(graph, "MixSA Sketch", image=both)
    drawn, blank = (np.array(opened(file)) for file in server.run(graph)["Save sketch"])
    assert drawn.min() < 128 < blank.min() == 255
    assert "1 of 2 pictures are blank" in server.log.read_text("utf-8")


def test_an_ink_layer_has_no_fringe_and_is_the_sketch_on_white(server):
    layer = opened(server.run(on_the_miniature(server, "mixsa_ink_layer"))["Save ink"][0])
    sketch = opened(server.run(on_the_miniature(server, "mixsa_sketch"))["Save sketch"][0])
    assert np.array(layer)[..., :3].max() == 0
    laid = Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer).convert("RGB")
    assert np.abs(np.array(laid, int) - np.array(sketch)).max() <= 1


def test_only_what_changed_runs_again(server):
    graph = on_the_miniature(server, "mixsa_basic")
    ran(server, graph)
    set_inputs(graph, "Sketch Binarize", threshold=200)
    assert ran(server, graph) == {"Sketch Binarize", "Save sketch"}
    set_inputs(graph, "Mix Queries", zeta=0.7)
    assert not [title for title in ran(server, graph) if title.startswith("Invert")]
    set_inputs(graph, "Photo", image="other.png")
    assert {title for title in ran(server, graph) if title.startswith("Invert")} == {
        "Invert photo",
        "Invert outline",
    }


def test_the_photo_is_not_inverted_at_beta_zero(server):
    graph = on_the_miniature(server, "mixsa_basic")
    set_inputs(graph, "Invert photo", layers="this would fail")
    with pytest.raises(WorkflowError, match="not a layer"):
        server.run(graph)
    set_inputs(graph, "Mix Queries", beta=0)
    assert server.run(graph)["Save sketch"]


@pytest.mark.parametrize("size", [(64, 96), (65, 97)])
def test_a_clip_comes_back_with_its_frames(server, size):
    frame = np.array(to_pillow(samples.photo("camera", size)[0]))
    with av.open(str(server.input / "clip.mp4"), "w") as clip:
        stream = clip.add_stream("h264", 12, width=size[1], height=size[0], pix_fmt="yuv444p")
        for shift in range(3):
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(frame, shift, 1))))
        clip.mux(stream.encode())
    with av.open(
        io.BytesIO(server.run(on_the_miniature(server, "mixsa_video"))["Save clip"][0])
    ) as clip:
        frames = [each.to_ndarray(format="gray") for each in clip.decode(video=0)]
    assert [each.shape for each in frames] == [(64, 96)] * 3
    assert all(np.median(each) > 230 > 150 > each.min() for each in frames)


def test_a_killed_folder_job_resumes_and_two_workers_agree(server, tmp_path):
    def job(worker, **values):
        (worker.input / "photos").mkdir(exist_ok=True)
        for number, name in enumerate(samples.PHOTOS):
            to_pillow(samples.photo(name, (60, 70 + number))[0]).save(
                worker.input / "photos" / f"{name}.png"
            )
        graph = on_the_miniature(worker, "mixsa_folder")
        set_inputs(graph, "MixSA Sketch Folder", **values)
        return graph

    def report(worker, graph):
        return worker.wait(worker.queue(graph))[node_id(graph, "Report")]["text"][0]

    def made(worker):
        return {file.name: file.read_bytes() for file in worker.output.glob("MixSA/sketches/*.png")}

    with serve(tmp_path) as doomed:
        doomed.queue(job(doomed))
        deadline = time.monotonic() + 120
        while len(made(doomed)) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
    done = len(made(doomed))
    assert 2 <= done < 5
    with serve(tmp_path) as again:
        assert report(again, job(again)) == f"{5 - done} made, {done} already done, 0 passed over"

    report(server, job(server, shard_index=1, shard_count=2))
    assert set() < made(server).items() < made(again).items()
    for change, message in (
        ({"zeta": 0.9}, "other settings"),
        ({"input_folder": ".."}, "outside"),
        ({"output_folder": "/tmp"}, "outside"),
    ):
        with pytest.raises(WorkflowError, match=message):
            report(server, job(server, **change))


def test_the_concept_workflows_train_save_load_and_draw(server):
    graph = on_the_miniature(server, "mixsa_concept_train")
    trained = server.run(graph)
    assert opened(trained["Loss"][0]).width > 100
    (server.input / "traced.png").write_bytes(trained["Save drawing"][0])
    for name in (name for name in WORKFLOWS if "concept" in name and "train" not in name):
        graph = on_the_miniature(server, name)
        picture = np.array(opened(server.run(graph)["Save photo"][0]), int)
        assert picture.std() > 3, name
        if "Photo" in json.dumps(graph):  # An edit leaves the rest of the photo as it was.
            changed = np.abs(picture - np.array(Image.open(server.input / "photo.png"))).max(-1) > 1
            assert changed[40, 75] and not changed[:, -5:].any(), name


@pytest.mark.parametrize("name", ["mixsa_concept_train", "mixsa_concept_round_trip"])
def test_a_trained_concept_is_always_saved(server, name):
    graph = on_the_miniature(server, name)
    set_inputs(graph, "Train Concept", token_steps=1, joint_steps=0)
    set_inputs(graph, "Save Concept", name=name)
    if "round_trip" in name:
        set_inputs(graph, "Dual Sketch", contour=[node_id(graph, "Trace Dual Sketch"), 2])
        del graph[node_id(graph, "Edited sketch")]
    server.run(graph)
    assert (server.output / "mixsa_concepts" / f"{name}.safetensors").is_file()


def test_many_prompts_with_changing_settings_leave_memory_flat(server):
    graph, process = on_the_miniature(server, "mixsa_basic"), psutil.Process(server.process.pid)
    for title in ("Invert photo", "Invert outline", "Invert reference"):
        set_inputs(graph, title, steps=2)

    def memory_after(numbers):
        for number in numbers:
            set_inputs(graph, "Mix Queries", zeta=number / 200)
            last = server.queue(graph)
        server.wait(last)
        return process.memory_info().rss

    settled = memory_after(range(20))
    assert memory_after(range(20, 200)) - settled < 40e6
