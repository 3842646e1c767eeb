"""The shipped workflows, through a real server."""

import io
import re

import av
import numpy as np
import psutil
import pytest
from PIL import Image

from comfyui_mixsa.cli.client import WorkflowError, node_id, set_inputs, shipped
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.nodes.extension import NODES
from comfyui_mixsa.tests.graphs import SMALL, on_the_miniature, with_pictures
from tools import samples
from tools.harness.environment import BUNDLED_HOST, ROOT, host_path
from tools.harness.server import add_node
from tools.workflows.files import WORKFLOWS, generated_files, our_nodes
from tools.workflows.graph import declared_inputs
from tools.workflows.help_pages import REMARKS

SIZE = (151, 100)


@pytest.fixture(scope="module", autouse=True)
def detectors(weights):
    weights("teed")
    weights("u2netp"), weights("dinov2"), weights("sam2")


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
    present = [*ROOT.glob("workflows/**/*.json"), *ROOT.glob("web/docs/*.md")]
    assert {file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in present} == files
    assert {file.stem for file in ROOT.glob("workflows/*.jpg")} == WORKFLOWS.keys()


def test_every_node_says_when_to_use_it_and_every_input_has_a_tooltip(server):
    ours = our_nodes(server.get("object_info").json())
    assert ours.keys() == REMARKS.keys()
    for name, schema in ours.items():
        assert all(options["tooltip"] for _, options in declared_inputs(schema).values())
        for picture in re.findall(r"\]\((images/.*?)\)", REMARKS[name]):
            assert server.get(f"extensions/ComfyUI-MixSA/docs/{picture}").content[:2] == b"\xff\xd8"


@pytest.mark.parametrize(
    ("word", "node"),
    [
        ("sketch", "MixSASketch"),
        ("line art", "MixSASketch"),
        ("coloring", "MixSAColouringPage"),
        ("plotter", "MixSASaveSVG"),
    ],
)
def test_a_node_offers_the_words_that_people_search_for(word, node):
    schemas = (each.define_schema() for each in NODES if "concepts" not in each.__module__)
    assert node in [s.node_id for s in schemas if word in getattr(s, "search_aliases", ())]


def test_rare_inputs_are_marked_for_folding_and_the_main_ones_are_not(server):
    inputs = declared_inputs(server.get("object_info").json()["MixSASketch"])
    folded = {name for name, (_, options) in inputs.items() if options.get("advanced")}
    assert "reference_fit" in folded and not folded & {"preset", "zeta", "beta"}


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
        "input_folder": "mixsa/photos",
        "output_folder": "at once",
        "size": 128,
    }
    for expected in ("3 made, 0 already", "0 made, 3 already"):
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
    black = {"MixSAInkLayer": {"colour": "black"}, "MixSASketch": {"size": 64, "detector": "flow"}}
    layer = opened(server.run(with_pictures(server, "mixsa_ink_layer", black))["Save ink"][0])
    sketch = opened(server.run(with_pictures(server, "mixsa_instant", black))["Save sketch"][0])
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
        io.BytesIO(
            server.run(
                with_pictures(
                    server,
                    "mixsa_video",
                    SMALL | {"LoadVideo": {"file": "clip.mp4"}, "MixSASketch": {"size": 64}},
                )
            )["Save clip"][0]
        )
    ) as clip:
        frames = [each.to_ndarray(format="gray") for each in clip.decode(video=0)]
    assert [each.shape for each in frames] == [(64, 96)] * 3
    assert all(np.median(each) > 230 > 150 > each.min() for each in frames)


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
