"""The MixSA workflows."""

from __future__ import annotations

from typing import Any

from ..harness.checkpoints import SD15
from .graph import Link, Node, Workflow

# The one picture that every ComfyUI has, so that a template runs as it opens.
EXAMPLE = "example.png"
CHOOSE = "Choose your photo and a reference drawing. "
TUNE = "Then tune zeta (more of the reference) and beta (more of the photo's texture). "


def load(flow: Workflow, *pictures: str) -> list[Node]:
    flow.group("Load")
    checkpoint = flow.add("CheckpointLoaderSimple", "Checkpoint", ckpt_name=SD15.name)
    return [checkpoint, *(flow.add("MixSALoadPicture", title, image=EXAMPLE) for title in pictures)]


def models(checkpoint: Node) -> dict[str, Link]:
    return {"model": checkpoint[0], "clip": checkpoint[1], "vae": checkpoint[2]}


def save(flow: Workflow, images: Node | Link, name: str = "sketch") -> None:
    flow.add("SaveImage", f"Save {name}", images=images, filename_prefix=f"MixSA/{name}")


def _one_node(note: str, **settings: Any) -> tuple[Workflow, Node]:
    flow = Workflow(CHOOSE + note)
    checkpoint, photo, reference = load(flow, "Photo", "Reference")
    flow.group("Draw")
    inputs = {**models(checkpoint), "image": photo, "reference": reference, **settings}
    sketch = flow.add("MixSASketch", **inputs)
    flow.group("Save")
    return flow, sketch


def _starters(flow: Workflow, medium: str) -> tuple[Node, Node]:
    flow.group("Load")
    return (
        flow.add("MixSALoadPicture", "Photo", image="mixsa/photo.jpg"),
        flow.add("MixSALoadPicture", "Reference", image=f"mixsa/{medium}.png"),
    )


def instant() -> Workflow:
    flow = Workflow(
        "Run it as it is: it needs no checkpoint and no download. Then choose your own photo, and "
        "a reference: mixsa/pen, pencil, brush or hatching, or any drawing. beta adds shading. "
        "The detector teed (a 0.2 MB download) finds more of the soft contours."
    )
    photo, reference = _starters(flow, "pencil")
    flow.group("Draw")
    drawn = flow.add(
        "MixSASketch", image=photo, reference=reference, preset="instant", detector="flow"
    )
    flow.group("Save")
    save(flow, drawn)
    return flow


def brush_transfer() -> Workflow:
    flow = Workflow(
        "Put any pack's line-art node, or your own line drawing, in the place of Edge Init. "
        "Disconnect the photo from Brush Transfer for lines with no shading."
    )
    photo, reference = _starters(flow, "hatching")
    flow.group("Draw")
    outline = flow.add("MixSAEdgeInit", image=photo)
    drawn = flow.add("MixSABrushTransfer", outline=outline, reference=reference, photo=photo)
    flow.group("Save")
    save(flow, drawn)
    return flow


def sketch() -> Workflow:
    flow, drawn = _one_node(
        TUNE + "A new value only samples again. Try the fast preset while you tune. The preset "
        "instant shows the drawing that Stable Diffusion starts from."
    )
    save(flow, drawn)
    return flow


def large_page() -> Workflow:
    flow, drawn = _one_node(
        "page_size sets how much detail is drawn: 2048 is about 25 tiles, and 3520 draws a "
        "4000×3000 photo pixel for pixel in 63. Settle zeta and beta first, with page_size 0.",
        preset="balanced",
        page_size=2048,
        reference_fit="crop",
    )
    save(flow, drawn)
    return flow


def ink_layer() -> Workflow:
    flow, drawn = _one_node("The PNG is black ink on transparency, at the photo's exact size.")
    size = flow.add("GetImageSize", image=drawn)
    black = flow.add("EmptyImage", "Ink colour", width=size[0], height=size[1], color=0)
    paper = flow.add("ImageToMask", "Paper", image=drawn, channel="red")
    save(flow, flow.add("JoinImageWithAlpha", image=black, alpha=paper), "ink")
    return flow


def colouring_page() -> Workflow:
    flow, drawn = _one_node(
        "A clean pen drawing works best. Raise edge_threshold for a simpler page, and gap_mm if "
        "a bucket fill leaks.",
        beta=0.0,
    )
    save(flow, flow.add("MixSAColouringPage", image=drawn), "page")
    return flow


def plotter() -> Workflow:
    flow, drawn = _one_node(
        "Set width_mm to your paper. centerline is for a pen, and outline for engraving or cutting."
    )
    flow.add("MixSASaveSVG", image=drawn)
    return flow


def folder() -> Workflow:
    flow = Workflow(
        "Put the photos in ComfyUI's input/photos, and choose a reference drawing. Queue again to "
        "resume. To share the job, give each worker the same shard_count and its own shard_index."
    )
    checkpoint, reference = load(flow, "Reference")
    flow.group("Draw and save")
    report = flow.add(
        "MixSASketchFolder", **models(checkpoint), reference=reference, preset="balanced"
    )
    flow.group("Report")
    flow.add("PreviewAny", "Report", source=report)
    flow.add("PreviewImage", "Last sketch", images=report[1])
    return flow


def video() -> Workflow:
    flow = Workflow(
        "Choose a clip and a reference drawing. Each frame is drawn on its own, so still parts "
        "stay still only where the clip's pixels do. ComfyUI 0.3.75 reads an upright phone clip "
        "sideways: export it again upright, or update ComfyUI."
    )
    checkpoint, reference = load(flow, "Reference")
    clip = flow.add("GetVideoComponents", video=flow.add("LoadVideo", "Clip", file="clip.mp4"))
    flow.group("Draw")
    even = flow.add("MixSAPreparePhoto", "Sides for the encoder", image=clip, keep_size=True)
    frames = flow.add(
        "MixSASketch", **models(checkpoint), image=even, reference=reference, preset="fast"
    )
    flow.group("Save")
    drawn = flow.add("CreateVideo", images=frames, audio=clip[1], fps=clip[2])
    flow.add("SaveVideo", "Save clip", video=drawn, filename_prefix="MixSA/clip")
    return flow


class Stages:
    """The separate nodes, up to the inversions."""

    def __init__(
        self,
        note: str,
        references: tuple[str, ...] = ("Reference",),
        foreground: bool = False,
        match: bool = False,
    ) -> None:
        self.flow = flow = Workflow(CHOOSE + note)
        self.checkpoint, self.original, *drawings = load(flow, "Photo", *references)
        flow.group("Prepare")
        photo: Node | Link = flow.add("MixSAPreparePhoto", image=self.original)
        named = {
            name.lower(): flow.add("MixSAPrepareDrawing", f"Prepare {name.lower()}", image=drawing)
            for name, drawing in zip(references, drawings, strict=True)
        }
        edges: dict[str, Node] = {"reference": named["reference"]} if match else {}
        if foreground:
            edges["mask"] = flow.add("MixSAU2NetMask", image=photo)
            photo = edges["mask"][1]
        self.photo = photo
        outline = flow.add("MixSAEdgeInit", image=photo, **edges)
        flow.group("Encode")
        self.prompt = flow.add("CLIPTextEncode", "Empty prompt", clip=self.checkpoint[1], text="")
        pictures: dict[str, Node | Link] = {"photo": photo, "outline": outline, **named}
        latents = {
            name: flow.add("VAEEncode", f"Encode {name}", pixels=picture, vae=self.checkpoint[2])
            for name, picture in pictures.items()
        }
        flow.group("Invert")
        self.inversions = {name: self._invert(name, latent) for name, latent in latents.items()}
        flow.group("Mix and draw")

    def _invert(self, name: str, latent: Node) -> Node:
        return self.flow.add(
            "MixSADDIMInvert",
            f"Invert {name}",
            model=self.checkpoint,
            conditioning=self.prompt,
            latent=latent,
            layers="none" if name == "outline" else "10, 11",
        )

    def capture(self, name: str = "reference", **inputs: Any) -> Node:
        inversion = self.inversions[name]
        return self.flow.add(
            "MixSACaptureRefAttention", f"Capture {name}", inversion=inversion, **inputs
        )

    def mix(self, reference: Node | None = None, **inputs: Any) -> Node:
        inputs |= {"reference": reference or self.capture(), "photo": self.inversions["photo"]}
        return self.flow.add("MixSAMixQueries", "Mix Queries", model=self.checkpoint, **inputs)

    def draw(self, model: Node) -> Workflow:
        return self.finish(
            self.flow.add("MixSASampler", model=model, inversion=self.inversions["outline"])
        )

    def finish(self, latent: Node) -> Workflow:
        self.flow.group("Finish")
        decoded = self.flow.add("VAEDecode", samples=latent, vae=self.checkpoint[2])
        save(self.flow, self.flow.add("MixSASketchBinarize", image=decoded, original=self.original))
        return self.flow


def basic() -> Workflow:
    stages = Stages(TUNE + "Any pack's edge map can replace Edge Init, through Prepare Drawing.")
    return stages.draw(stages.mix())


def foreground() -> Workflow:
    stages = Stages(TUNE + "U2-Net keeps the main subject and drops the rest.", foreground=True)
    return stages.draw(stages.mix())


def stock_sampler() -> Workflow:
    stages = Stages(
        "Keep add_noise off and use the outline's own sigmas, or the outline is lost. "
        "ControlNets and prompts connect to SamplerCustom as usual."
    )
    flow, outline = stages.flow, stages.inversions["outline"]
    latent = flow.add(
        "SamplerCustom",
        model=stages.mix(),
        add_noise=False,
        cfg=1.0,
        positive=stages.prompt,
        negative=stages.prompt,
        sampler=flow.add("KSamplerSelect", sampler_name="euler"),
        sigmas=outline[2],
        latent_image=outline[1],
    )
    return stages.finish(latent)


def controls() -> Workflow:
    stages = Stages(
        "Edge Init draws the start with the reference's marks. In Mix Options the subject is a "
        "region with more texture than the background, and best_match keeps the reference's "
        "content out. Try contrast and guidance there too.",
        match=True,
    )
    subject = stages.flow.add("MixSAU2NetMask", image=stages.photo)
    options = stages.flow.add(
        "MixSAMixOptions", reference_queries="best_match", region=subject, region_beta=0.7
    )
    return stages.draw(stages.mix(zeta=0.6, beta=0.1, options=options))


def two_styles() -> Workflow:
    stages = Stages(
        "The second reference draws the subject, and the first the rest. Disconnect region to "
        "blend them everywhere by weight. To learn from part of a drawing, paint a mask on it in "
        "Load Picture, and lead that through Prepare Drawing to mask.",
        references=("Reference", "Second reference"),
    )
    subject = stages.flow.add("MixSAU2NetMask", image=stages.photo)
    both = stages.capture("second reference", references=stages.capture(), region=subject)
    return stages.draw(stages.mix(both))


def contact_sheet() -> Workflow:
    stages = Stages("List the values of zeta and beta to compare. Each cell costs one sampling.")
    sheet = stages.flow.add(
        "MixSAContactSheet",
        "Contact Sheet",
        model=stages.checkpoint,
        vae=stages.checkpoint[2],
        reference=stages.capture(),
        photo=stages.inversions["photo"],
        outline=stages.inversions["outline"],
    )
    save(stages.flow, sheet, "sheet")
    return stages.flow


WORKFLOWS = {
    f"mixsa_{make.__name__}": make
    for make in (
        instant, brush_transfer, sketch, basic, foreground, stock_sampler, controls, two_styles,
        contact_sheet, ink_layer, large_page, colouring_page, plotter, folder, video,
    )
}  # fmt: skip
