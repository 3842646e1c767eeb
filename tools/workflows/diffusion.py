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
    flow.column()
    loader, original = checkpoint(flow), picture(flow, "Photo", PAINTED_PHOTO)
    photo = flow.add("MixSAPreparePhoto", image=original)
    pictures = {"photo": photo, "outline": flow.add("MixSAEdgeInit", image=photo)}
    flow.column()
    media = {"reference": "pencil", "second reference": "brush"}
    drawings = {name: reference(flow, medium, name.capitalize()) for name, medium in media.items()}
    prompt = flow.add("CLIPTextEncode", "Empty prompt", clip=loader[1], text="")
    flow.column()
    for name, drawing in drawings.items():
        pictures[name] = flow.add("MixSAPrepareDrawing", f"Prepare {name}", image=drawing)
    latents = {
        name: flow.add("VAEEncode", f"Encode {name}", pixels=pixels, vae=loader[2])
        for name, pixels in pictures.items()
    }
    flow.column()
    inverted = {
        name: flow.add(
            "MixSADDIMInvert",
            f"Invert {name}",
            model=loader,
            conditioning=prompt,
            latent=latent,
            layers="none" if name == "outline" else "10, 11",
        )
        for name, latent in latents.items()
    }

    def capture(name: str, **inputs: object) -> Node:
        title = f"Capture {name}"
        return flow.add("MixSACaptureRefAttention", title, inversion=inverted[name], **inputs)

    flow.column()
    both = capture("second reference", references=capture("reference"), region=original[1])
    mixed = flow.add(
        "MixSAMixQueries",
        "Mix Queries",
        model=loader,
        reference=both,
        photo=inverted["photo"],
        options=flow.add("MixSAMixOptions", reference_queries="best_match"),
    )
    flow.column()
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
    flow.column()
    photo, loader = picture(flow, "Photo", f"{PHOTOS}/coffee.jpg"), checkpoint(flow)
    adapter = flow.add("ControlNetLoader", "Sketch adapter", control_net_name=SKETCH_ADAPTER.name)
    flow.column()
    working = flow.add("MixSAPreparePhoto", image=photo)
    traced = flow.add(
        "MixSAConceptTrace",
        lines=flow.add("MixSAEdgeInit", image=working),
        mask=flow.add("MixSAU2NetMask", image=working, network="u2netp"),
    )
    pairs = flow.add("MixSAConceptPair", photo=working, sketch=traced)
    flow.column()
    inputs = {**models(loader), "adapter": adapter, "pairs": pairs, "class_word": "cup"}
    concept = flow.add("MixSAConceptTrain", **inputs)
    saved = flow.add("MixSAConceptSave", concept=concept, name="cup")
    flow.add("PreviewAny", "File for Load Concept", source=saved)
    flow.column()
    edited = flow.add("MixSAConceptRedraw", sketch=traced, photo=working)
    prompts = {
        "positive": flow.add("MixSAConceptPrompt", clip=loader[1], concept=concept),
        "negative": flow.add("CLIPTextEncode", "Negative", clip=loader[1], text=""),
    }
    flow.column()
    applied = flow.add("MixSAConceptApply", **prompts, concept=concept, sketch=edited)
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
    flow.column()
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
