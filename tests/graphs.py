"""Wires the nodes in this process, as a graph would."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import comfy.model_base
import comfy.model_patcher
import comfy.supported_models
import nodes as stock
import torch

from comfyui_mixsa.cli.client import node_id, set_inputs, shipped
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.nodes.attention import CaptureRefAttention, MixQueries, Options
from comfyui_mixsa.nodes.detection import EdgeInit
from comfyui_mixsa.nodes.sampling import DDIMInvert, Sampler
from comfyui_mixsa.nodes.sketch import Sketch
from tools import samples
from tools.harness.server import use_miniature
from tools.miniature import model as miniature
from tools.workflows.files import WORKFLOWS


def prompt(seed, length=4):
    """The miniature with text reads these as words; for the plain one they are all alike."""
    tokens = torch.randn(
        1, length, miniature.CONTEXT_DIM, generator=torch.Generator().manual_seed(seed)
    )
    return [[tokens, {}]]


def outline_of(photo, **inputs):
    return EdgeInit.execute(photo, "canny", 0.55, **inputs)[0]


def instant(photo, reference, **settings):
    """The first sketch's ink."""
    settings = {"preset": "instant", "detector": "flow", **settings}
    return 1 - Sketch.execute(photo, reference, **settings)[0][0, ..., 0]


def options(**values):
    return Options.execute(**values)[0]


def hollow(config, **sizes):
    """The host's own model class and configuration, with no UNet in it."""
    settings = config(
        {
            **miniature.SD1_LAYOUT,
            **config.unet_config,
            **sizes,
            "disable_unet_model_creation": True,
        }
    )
    return comfy.model_patcher.ModelPatcher(comfy.model_base.BaseModel(settings), "cpu", "cpu")


def hollow_sd15(**sizes):
    return hollow(comfy.supported_models.SD15, channel_mult=[1, 2, 4, 4], **sizes)


@dataclass
class Rig:
    model: object
    clip: object
    vae: object
    evaluations: list = field(default_factory=list)
    """The batch size of each call to the UNet."""

    @classmethod
    def miniature(cls):
        return cls(miniature.load(), miniature.EmptyPromptEncoder(), miniature.GreyVAE())

    def counted(self, on_call=lambda count: None):
        model, evaluations = self.model.clone(), []

        def count(apply, call):
            evaluations.append(len(call["input"]))
            on_call(len(evaluations))
            return apply(call["input"], call["timestep"], **call["c"])

        model.set_model_unet_function_wrapper(count)
        return replace(self, model=model, evaluations=evaluations)

    def spent(self):
        """UNet evaluations since this was last asked."""
        total = sum(self.evaluations)
        self.evaluations.clear()
        return total

    @property
    def empty(self):
        return stock.CLIPTextEncode().encode(self.clip, "")[0]

    def invert(self, image, steps=4, layers="10, 11", solver="ddim", conditioning=None):
        latent = stock.VAEEncode().encode(self.vae, image)[0]
        return DDIMInvert.execute(
            self.model, conditioning or self.empty, latent, steps, layers, solver
        )[0]

    def reference(self, image, steps=4, solver="ddim", **inputs):
        return CaptureRefAttention.execute(self.invert(image, steps, solver=solver), **inputs)[0]

    def mix(self, reference, photo=None, zeta=0.4, beta=0.5, **values):
        beta = beta if photo else 0
        return MixQueries.execute(self.model, reference, zeta, beta, photo, options(**values))[0]

    def sample(self, model, inversion, **inputs):
        return Sampler.execute(model, inversion, check_wiring=False, **inputs)[0]["samples"]

    def draw(self, model, inversion):
        return self.vae.decode(self.sample(model, inversion))

    def sketch(self, photo, reference, **settings):
        settings = {
            "preset": "fast",
            "detector": "canny",
            "size": 64,
            "match_strokes": False,
        } | settings
        checkpoint = {"model": self.model, "clip": self.clip, "vae": self.vae}
        return Sketch.execute(photo, reference, **checkpoint, **settings)[0]

    def ksample(
        self, model=None, positive=None, negative=None, size=(16, 16), steps=2, cfg=1.0, seed=0
    ):
        """The stock KSampler, from noise."""
        latent = {"samples": torch.zeros(1, 4, *size)}
        prompts = (positive or self.empty, negative or self.empty)
        sampled = stock.KSampler().sample(
            model or self.model, seed, steps, cfg, "euler", "normal", *prompts, latent
        )
        return sampled[0]["samples"]


RELEASED = Path(__file__).with_name("workflows") / "released"
SMALL = {
    "MixSASketch": {"size": 64, "preset": "fast"},
    "MixSASketchFolder": {"size": 64, "preset": "fast"},
    "MixSAPreparePhoto": {"size": 64},
    "MixSAPrepareDrawing": {"size": 64},
    "MixSADDIMInvert": {"steps": 3},
    "MixSAU2NetMask": {"network": "u2netp"},
    "MixSAColouringPage": {"dpi": 72},
    "MixSAConceptTrain": {"size": 64, "token_steps": 2, "joint_steps": 2, "batch_size": 2},
    "EmptyLatentImage": {"width": 128, "height": 128},
    "KSampler": {"steps": 3},
    "GrowMask": {"expand": 2},
}


def released(name):
    """A template of release 0.1.0, as a user's saved copy has it."""
    return json.loads((RELEASED / "workflows" / f"{name}.api.json").read_bytes())


def with_pictures(server, name, smaller, old=False):
    """A template, perhaps a retired one, with small pictures, and `smaller` set by node class."""
    pictures = {
        "photo.png": samples.photo("coffee", (100, 151)),
        "other.png": samples.photo("camera", (100, 151)),
        "drawing.png": samples.drawing("fine_pen", 80),
    }
    for file, picture in pictures.items():
        to_pillow(picture[0]).save(server.input / file)
    graph = shipped(name) if name in WORKFLOWS and not old else released(name)
    for node in graph.values():
        node["inputs"].update(smaller.get(node["class_type"], {}))
        if node["class_type"] == "MixSALoadPicture":
            title = node["_meta"]["title"].lower()
            node["inputs"]["image"] = (
                "photo.png"
                if title == "photo"
                else "traced.png"
                if "sketch" in title
                else "drawing.png"
            )
    return graph


def on_the_miniature(server, name, old=False):
    graph = with_pictures(server, name, SMALL, old)
    if name == "mixsa_instant":
        set_inputs(graph, "MixSA Sketch", preset="instant")
    else:
        use_miniature(graph)
    if "concept" in name:
        loader = node_id(graph, "Checkpoint")
        graph[loader]["class_type"] = "MixSAMiniatureTextLoader"
        for node in graph.values():
            if "adapter" in node["inputs"]:
                node["inputs"]["adapter"] = [loader, 3]
    return graph
