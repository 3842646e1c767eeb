"""The templates that run Stable Diffusion."""

from __future__ import annotations

from ..harness.checkpoints import SKETCH_ADAPTER
from .graph import Node, Workflow
from .parts import PAINTED_PHOTO, PHOTO, PHOTOS, checkpoint, models, picture, reference, save


def sketch() -> Workflow:
    flow = Workflow(
        "Choose an SD1.x checkpoint, your photo and a reference drawing. Then tune zeta (more of "
        "the reference) and beta (more of the photo) with the preset fast: a new value only "
        "samples again. The preset instant shows the drawing that Stable Diffusion starts from."
    )
    inputs = models(checkpoint(flow))
    photo, drawing = picture(flow, "Photo", PHOTO), reference(flow, "hatching")
    save(flow, flow.add("MixSASketch", **inputs, image=photo, reference=drawing))
    return flow


def stages() -> Workflow:
    flow = Workflow(
        "The paper's method, a node a step, with two references. The second draws the part that is "
        "painted on the photo: right-click it and choose Open in MaskEditor. Take the wire off "
        "region to blend the two by weight. Tune zeta and beta in Mix Queries."
    )
    loader, original = checkpoint(flow), picture(flow, "Photo", PAINTED_PHOTO)
    photo = flow.add("MixSAPreparePhoto", image=original)
    pictures = {"photo": photo, "outline": flow.add("MixSAEdgeInit", image=photo)}
    for name, medium in (("reference", "pencil"), ("second reference", "brush")):
        drawing = reference(flow, medium, name.capitalize())
        pictures[name] = flow.add("MixSAPrepareDrawing", f"Prepare {name}", image=drawing)
    prompt = flow.add("CLIPTextEncode", "Empty prompt", clip=loader[1], text="")
    inverted = {
        name: flow.add(
            "MixSADDIMInvert",
            f"Invert {name}",
            model=loader,
            conditioning=prompt,
            latent=flow.add("VAEEncode", f"Encode {name}", pixels=pixels, vae=loader[2]),
            layers="none" if name == "outline" else "10, 11",
        )
        for name, pixels in pictures.items()
    }

    def capture(name: str, **inputs: object) -> Node:
        title = f"Capture {name}"
        return flow.add("MixSACaptureRefAttention", title, inversion=inverted[name], **inputs)

    both = capture("second reference", references=capture("reference"), region=original[1])
    mixed = flow.add(
        "MixSAMixQueries",
        "Mix Queries",
        model=loader,
        reference=both,
        photo=inverted["photo"],
        options=flow.add("MixSAMixOptions", reference_queries="best_match"),
    )
    latent = flow.add("MixSASampler", model=mixed, inversion=inverted["outline"])
    decoded = flow.add("VAEDecode", samples=latent, vae=loader[2])
    save(flow, flow.add("MixSASketchBinarize", image=decoded, original=original))
    return flow


def concept_edit() -> Workflow:
    flow = Workflow(
        "Choose a photo, set class_word, and run: it learns the subject, which takes many minutes "
        "on a GPU. Then right-click Redraw Sketch and choose Open in MaskEditor. The mask pen "
        "erases lines; the paint pen adds detail in red and contour in black. Save, and run again: "
        "it does not train again. It needs t2iadapter_sketch_sd15v2.pth, from "
        "TencentARC/T2I-Adapter on Hugging Face, in models/controlnet."
    )
    loader, photo = checkpoint(flow), picture(flow, "Photo", f"{PHOTOS}/coffee.jpg")
    working = flow.add("MixSAPreparePhoto", image=photo)
    traced = flow.add(
        "MixSAConceptTrace",
        lines=flow.add("MixSAEdgeInit", image=working),
        mask=flow.add("MixSAU2NetMask", image=working, network="u2netp"),
    )
    edited = flow.add("MixSAConceptRedraw", sketch=traced, photo=working)
    concept = flow.add(
        "MixSAConceptTrain",
        **models(loader),
        adapter=flow.add(
            "ControlNetLoader", "Sketch adapter", control_net_name=SKETCH_ADAPTER.name
        ),
        pairs=flow.add("MixSAConceptPair", photo=working, sketch=traced),
        class_word="cup",
    )
    saved = flow.add("MixSAConceptSave", concept=concept, name="cup")
    flow.add("PreviewAny", "File for Load Concept", source=saved)
    applied = flow.add(
        "MixSAConceptApply",
        positive=flow.add("MixSAConceptPrompt", clip=loader[1], concept=concept),
        negative=flow.add("CLIPTextEncode", "Negative", clip=loader[1], text=""),
        concept=concept,
        sketch=edited,
    )
    encoded = flow.add("VAEEncode", pixels=working, vae=loader[2])
    sampled = flow.add(
        "KSampler",
        model=loader,
        positive=applied[0],
        negative=applied[1],
        latent_image=flow.add("SetLatentNoiseMask", samples=encoded, mask=edited[1]),
        seed=42,
        steps=50,
        cfg=7.5,
        sampler_name="ddpm",
        scheduler="normal",
    )
    joined = flow.add(
        "ImageCompositeMasked",
        "Into the photo",
        destination=photo,
        source=flow.add("VAEDecode", samples=sampled, vae=loader[2]),
        mask=edited[1],
        resize_source=True,
    )
    save(flow, joined, "photo")
    return flow


TEMPLATES = (sketch, stages, concept_edit)
