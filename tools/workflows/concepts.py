"""The CustomSketching workflows."""

from __future__ import annotations

from ..harness.checkpoints import SKETCH_ADAPTER
from .graph import Link, Node, Workflow
from .sketching import EXAMPLE, load, models, save

TWO_COLOURS = "Draw the contour in black and the details in red. "
EDIT_MARGIN = 12


def _train(flow: Workflow, checkpoint: Node, photo: Node, sketch: Node) -> Node:
    flow.group("Train")
    return flow.add(
        "MixSAConceptTrain",
        **models(checkpoint),
        adapter=flow.add(
            "ControlNetLoader", "Sketch adapter", control_net_name=SKETCH_ADAPTER.name
        ),
        pairs=flow.add("MixSAConceptPair", photo=photo, sketch=sketch),
    )


def _trace(flow: Workflow, photo: Node, lines: Node) -> Node:
    traced = flow.add(
        "MixSAConceptTrace", lines=lines, mask=flow.add("MixSAU2NetMask", image=photo)
    )
    save(flow, traced[2], "drawing")
    return traced


def _subject(flow: Workflow, drawing: Node, suffix: str = "", **photo: Node) -> tuple[Node, Node]:
    concept = flow.add("MixSAConceptLoad", f"Concept{suffix}", name="concept.safetensors")
    return concept, flow.add("MixSAConceptSketch", f"Dual Sketch{suffix}", contour=drawing, **photo)


def _generate(
    flow: Workflow,
    checkpoint: Node,
    prompt: Node,
    subjects: list[tuple[Node, Node]],
    latent: Node | None = None,
) -> Node:
    positive, negative = (
        prompt[0],
        flow.add("CLIPTextEncode", "Negative", clip=checkpoint[1], text="")[0],
    )
    for concept, sketch in subjects:
        applied = flow.add(
            "MixSAConceptApply",
            positive=positive,
            negative=negative,
            concept=concept,
            sketch=sketch,
        )
        positive, negative = applied[0], applied[1]
    flow.group("Generate")
    sampled = flow.add(
        "KSampler",
        model=checkpoint,
        positive=positive,
        negative=negative,
        latent_image=latent or flow.add("EmptyLatentImage", "Canvas"),
        seed=42,
        steps=50,
        cfg=7.5,
        sampler_name="ddpm",
        scheduler="normal",
    )
    return flow.add("VAEDecode", samples=sampled, vae=checkpoint[2])


def _prompt(flow: Workflow, checkpoint: Node, concept: Node, **inputs: object) -> Node:
    return flow.add("MixSAConceptPrompt", clip=checkpoint[1], concept=concept, **inputs)


def _repaint(
    flow: Workflow, checkpoint: Node, photo: Node, subject: tuple[Node, Node], old: Link
) -> None:
    """Draws the subject anew where it was and where it will be, and keeps the rest of the photo."""
    flow.group("Where to repaint")
    working = flow.add("MixSAPreparePhoto", image=photo)
    size = flow.add("GetImageSize", image=working)
    both = flow.add(
        "MaskComposite", "Old and new shape", destination=subject[1][1], source=old, operation="add"
    )
    scaled = flow.add(
        "ImageScale",
        "To the working size",
        image=flow.add("MaskToImage", mask=both),
        upscale_method="bilinear",
        width=size[0],
        height=size[1],
    )
    mask = flow.add("GrowMask", mask=flow.add("ImageToMask", image=scaled), expand=EDIT_MARGIN)
    encoded = flow.add("VAEEncode", pixels=working, vae=checkpoint[2])
    latent = flow.add("SetLatentNoiseMask", samples=encoded, mask=mask)
    flow.group("Prompt")
    drawn = _generate(flow, checkpoint, _prompt(flow, checkpoint, subject[0]), [subject], latent)
    joined = flow.add(
        "ImageCompositeMasked", destination=photo, source=drawn, mask=mask, resize_source=True
    )
    save(flow, joined, "photo")


def train() -> Workflow:
    flow = Workflow(
        "Choose a photo of the subject and set class_word. The sketch is traced for you, and saved "
        "so that you can edit it; to use your own, feed Training Pair from Dual Sketch. Chain up "
        "to six pairs. Training takes many minutes on a GPU. Put t2iadapter_sketch_sd15v2.pth, "
        "from TencentARC/T2I-Adapter on Hugging Face, into models/controlnet."
    )
    checkpoint, photo = load(flow, "Photo")
    flow.group("Trace")
    concept = _train(
        flow, checkpoint, photo, _trace(flow, photo, flow.add("MixSAEdgeInit", image=photo))
    )
    flow.group("Save")
    flow.add("MixSAConceptSave", concept=concept)
    flow.add("LossGraphNode", "Loss", loss=concept[1])
    return flow


def local_edit() -> Workflow:
    flow = Workflow(
        "Choose the concept, its photo, the sketch it was trained on, and your edited copy of that "
        "sketch, all of one shape. " + TWO_COLOURS + "Only the subject is repainted."
    )
    checkpoint, photo, before, after = load(flow, "Photo", "Sketch", "Edited sketch")
    flow.group("Subject")
    subject = _subject(flow, after, photo=photo)
    _repaint(
        flow,
        checkpoint,
        photo,
        subject,
        flow.add("MixSAConceptSketch", "Old shape", contour=before, photo=photo)[1],
    )
    return flow


def transfer() -> Workflow:
    flow = Workflow(
        "Choose the concept, another photo, and a sketch in its shape that shows where the "
        "subject goes. " + TWO_COLOURS + "It replaces that photo's own main subject."
    )
    checkpoint, photo, drawing = load(flow, "Photo", "Sketch")
    flow.group("Subject")
    subject = _subject(flow, drawing, photo=photo)
    _repaint(
        flow, checkpoint, photo, subject, flow.add("MixSAU2NetMask", "Old shape", image=photo)[0]
    )
    return flow


def several() -> Workflow:
    flow = Workflow("Choose two concepts and a sketch for each, both of one shape. " + TWO_COLOURS)
    checkpoint, first, second = load(flow, "Sketch", "Second sketch")
    flow.group("Subjects")
    subjects = [_subject(flow, first), _subject(flow, second, " 2")]
    flow.group("Prompt")
    prompt = _prompt(
        flow, checkpoint, subjects[0][0], concept_2=subjects[1][0], text="a photo of [v] and [v2]"
    )
    save(flow, _generate(flow, checkpoint, prompt, subjects), "photo")
    return flow


def style_variation() -> Workflow:
    flow = Workflow(
        "Choose a concept and a sketch, and describe a style. " + TWO_COLOURS + "The prompt leaves "
        "[v] out, so the encoders give the shape and the words give the look."
    )
    checkpoint, drawing = load(flow, "Sketch")
    flow.group("Subject and prompt")
    subject = _subject(flow, drawing)
    prompt = flow.add(
        "CLIPTextEncode", "Style", clip=checkpoint[1], text="a crayon drawing of a toy"
    )
    save(flow, _generate(flow, checkpoint, prompt, [subject]), "photo")
    return flow


def round_trip() -> Workflow:
    flow = Workflow(
        "Photo, sketch, edited sketch, new photo. Choose a photo and a reference drawing, and run "
        "only 'Save drawing' first. Edit that file in a painting program, choose it as the edited "
        "sketch, and run everything. Later edits do not train again. The concept is saved: after a "
        "restart, go on with it in mixsa_concept_local_edit."
    )
    checkpoint, photo, reference = load(flow, "Photo", "Reference")
    flow.group("Sketch")
    lines = flow.add(
        "MixSASketch", **models(checkpoint), image=photo, reference=reference, beta=0.0
    )
    traced = _trace(flow, photo, lines)
    concept = _train(flow, checkpoint, photo, traced)
    flow.add("MixSAConceptSave", concept=concept)
    flow.group("Edit")
    edited = flow.add(
        "MixSAConceptSketch",
        contour=flow.add("MixSALoadPicture", "Edited sketch", image=EXAMPLE),
        photo=photo,
    )
    _repaint(flow, checkpoint, photo, (concept, edited), traced[1])
    return flow


WORKFLOWS = {
    f"mixsa_concept_{make.__name__}": make
    for make in (train, local_edit, transfer, several, style_variation, round_trip)
}
