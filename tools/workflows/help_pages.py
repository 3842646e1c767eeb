"""Each node's help page, from its own description and tooltips and a few words more."""

from __future__ import annotations

from typing import Any

from .graph import WIDGET_TYPES, declared_inputs, default_of

REMARKS = {
    "MixSASketch": "The sketch has the photo's size. A batch is drawn one picture at a "
    "time, so its length costs no working memory. With Stable Diffusion, a new ζ or β only "
    "samples again, and a new photo does not invert the reference again. Of Mix Options, "
    "`instant` takes the region with its ζ and β. A photo with no lines is an error; in a "
    "batch with others, it is a blank page.",
    "MixSABrushTransfer": "The sketch has the outline's size. Width, taper, grain, hatching, solid "
    "blacks and the amount of shading all come from the reference, so a reference in pure line "
    "shades nothing at any β. At ζ = 0 the marks are clean; higher, they take on its grain, and "
    "then its shapes.",
    "MixSASketchFolder": "`a.jpg` becomes `a.png`, or `a.jpg.png` if another photo has that name. "
    "A sketch is replaced only when its own photo has been edited. A file that cannot be drawn is "
    "listed in the report and passed over. An output folder belongs to one set of settings, which "
    "`mixsa-manifest.json` records; others are refused.",
    "MixSALoadPicture": "The starter pictures are listed under `mixsa/`. It turns the picture "
    "upright and reads only the first frame of an animation. To paint a mask, right-click "
    "the node and choose Open in MaskEditor.",
    "MixSAPreparePhoto": "Sides become multiples of 8, and at least 64. Connect the "
    "original photo to Sketch Binarize to return to its size.",
    "MixSAPrepareDrawing": "A blank drawing is refused. For an edge map use `scale`, so that it "
    "stays aligned with the photo.",
    "MixSAEdgeInit": "The outline has the input's size, but lines are looked for at no more than "
    "`resolution`. With a `reference` it gives what the preset `instant` does, for Stable "
    "Diffusion to start from.",
    "MixSAU2NetMask": "Invert `subject_on_white` as the photo, or β draws the background back in. "
    "A picture with no subject is an error; in a batch with others, its mask is empty.",
    "MixSADDIMInvert": "Recording layers 10 and 11 at 512² takes 5.2 MB of main memory a step. The "
    "three inversions of one sketch may differ in steps and in solver.",
    "MixSACaptureRefAttention": "Weight 0 leaves a reference out. Where every reference has "
    "a region and none covers a place, the outline is left as it is there. With a `mask`, "
    "the reference's queries are taken by best match.",
    "MixSAMixQueries": "Q = ζ·Q_reference + (1 − ζ)·(β·Q_photo + (1 − β)·Q_live), with the "
    "reference's keys and values, in the layers that the first reference recorded.",
    "MixSAMixOptions": "Connect it to Mix Queries, MixSA Sketch or the contact sheet. Leave "
    "the start at 0 unless you want a weak effect: the style is settled early.",
    "MixSASampler": "It uses the inversion's own steps and solver, and adds no noise, so it "
    "has no seed.",
    "MixSAContactSheet": "Up to 8 values each way, written with a decimal point.",
    "MixSASketchBinarize": "It turns the picture grey, smooths it, raises the contrast by a fixed "
    "amount and whitens. In the mask, ink is 1.",
    "MixSAColouringPage": "The page has a 10 mm margin. Save Image does not store the dpi: "
    "print with 'fit to page' and no further margin.",
    "MixSASaveSVG": "Strokes are joined through crossings and ordered to shorten pen "
    "travel. Solid blacks are outlined and filled with level strokes.",
    "MixSAConceptSketch": "Light on dark and dark on light both work. Gaps of up to 3% of "
    "the picture are closed for the fill, and a contour inside another is a hole.",
    "MixSAConceptTrace": "Save its `drawing`, edit that, and read it back with Dual Sketch.",
    "MixSAConceptPair": "The photo and its sketch must have one shape. They are padded to a "
    "square.",
    "MixSAConceptTrain": "LoRAs on the model and on CLIP are taken into account; attention patches "
    "are not. If memory runs out, lower `micro_batch`, then turn `checkpointing` on.",
    "MixSAConceptPrompt": "`[v]` takes prompt weights like any word: `([v]:1.2)`.",
    "MixSAConceptApply": "A sketch of another shape than the latent is centred on it, whole. It "
    "acts only inside its own mask, and chains with ControlNets.",
    "MixSAConceptSave": "The file is about 616 MB. It appears whole or not at all.",
    "MixSAConceptLoad": "Refresh the page's node definitions (press R) to see a file just saved.",
}


def help_page(schema: dict[str, Any]) -> str:
    rows = []
    for name, (kind, options) in declared_inputs(schema).items():
        # A list of files has no default worth printing.
        chosen = kind in WIDGET_TYPES and "Load" not in schema["name"]
        default = f"`{default_of(options)}`" if chosen else "optional" * options["optional"]
        rows.append(f"| `{name}` | {kind} | {default} | {options['tooltip']} |")
    outputs = zip(schema["output_name"], schema["output"], strict=True)
    listed = ", ".join(kind if name == kind else f"`{name}` ({kind})" for name, kind in outputs)
    parts = [
        f"# {schema['display_name']}",
        schema["description"],
        REMARKS[schema["name"]],
        "\n".join(["| Input | Type | Default | Meaning |", "|---|---|---|---|", *rows]),
        *([f"Outputs: {listed}."] if listed else []),
    ]
    return "\n\n".join(parts) + "\n"
