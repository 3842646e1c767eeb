"""The templates that need no checkpoint."""

from __future__ import annotations

from typing import Any

from .graph import Node, Workflow
from .parts import PAINTED_PHOTO, PHOTO, PHOTOS, picture, reference, save


def _drawn(
    note: str, medium: str, file: str = PHOTO, **settings: Any
) -> tuple[Workflow, Node, Node]:
    flow = Workflow(note)
    photo, drawing = picture(flow, "Photo", file), reference(flow, medium)
    settings |= {"image": photo, "reference": drawing, "preset": "instant"}
    return flow, photo, flow.add("MixSASketch", **settings)


def instant() -> Workflow:
    flow, _, drawn = _drawn(
        "Run it as it is: it needs no checkpoint and no download. Then choose your own photo, and "
        "a reference: mixsa/pen, pencil, brush or hatching, or any drawing. beta adds shading. "
        "The detector teed (a 0.2 MB download) finds more of the soft contours.",
        "pencil",
        detector="flow",
    )
    save(flow, drawn)
    return flow


def two_styles() -> Workflow:
    flow = Workflow(
        "The painted part of the photo is drawn in the second reference, and the rest in the "
        "first. To paint your own: choose a photo, right-click it, choose Open in MaskEditor, "
        "paint, and Save. With nothing painted, all of it is in the first."
    )
    flow.column()
    photo = picture(flow, "Photo", PAINTED_PHOTO)
    flow.column()
    drawings = {
        "Draw the rest": reference(flow, "pencil"),
        "Draw the painted part": reference(flow, "brush", "Second reference"),
    }
    flow.column()
    first, second = (
        flow.add("MixSASketch", title, image=photo, reference=drawing, preset="instant")
        for title, drawing in drawings.items()
    )
    flow.column()
    joined = flow.add(
        "ImageCompositeMasked", "Join", destination=first, source=second, mask=photo[1]
    )
    save(flow, joined)
    return flow


def brush_transfer() -> Workflow:
    flow = Workflow(
        "Put any pack's line-art node, or your own line drawing, in the place of Edge Init. "
        "Disconnect the photo from Brush Transfer for lines with no shading."
    )
    photo, drawing = picture(flow, "Photo", f"{PHOTOS}/camera.jpg"), reference(flow, "hatching")
    outline = flow.add("MixSAEdgeInit", image=photo)
    save(flow, flow.add("MixSABrushTransfer", outline=outline, reference=drawing, photo=photo))
    return flow


def ink_layer() -> Workflow:
    flow, _, drawn = _drawn(
        "Choose a photo, a reference and the ink's colour. The PNG is transparent, at the photo's "
        "exact size, to lay over your own colours.",
        "hatching",
        f"{PHOTOS}/coffee.jpg",
    )
    save(flow, flow.add("MixSAInkLayer", image=drawn, colour="royalblue"), "ink")
    return flow


def colouring_page() -> Workflow:
    flow, photo, drawn = _drawn(
        "Choose a photo with one clear subject, and set difficulty: 0 for small hands, 1 for "
        "patient ones. Print the PDF at actual size. If you change dpi, change it in both nodes.",
        "pen",
        beta=0.0,
    )
    page = flow.add("MixSAColouringPage", image=drawn, photo=photo)
    flow.add("PreviewAny", "File", source=flow.add("MixSASavePDF", images=page))
    flow.add("PreviewImage", "Page", images=page)
    return flow


def colouring_book() -> Workflow:
    flow = Workflow(
        "Put your photos in a folder inside ComfyUI's input folder, and type its name as "
        "input_folder. Each becomes a page, in the order of their names. The report says where "
        "the PDF is."
    )
    _report(flow, flow.add("MixSAColouringBook", input_folder=PHOTOS), "First pages")
    return flow


def plotter() -> Workflow:
    flow, _, drawn = _drawn(
        "Choose a photo, your sheet, and your pen's width. The SVG has one layer of lines and one "
        "of hatching, in the order to plot them. Lower beta for less shading and a quicker plot.",
        "pencil",
    )
    flow.add("MixSASaveSVG", image=drawn, sheet="A4")
    return flow


def training_set() -> Workflow:
    flow = Workflow(
        "Put your photos in a folder inside ComfyUI's input folder, with any captions beside them "
        "as .txt, and type its name as input_folder. Run again to resume. For other settings, "
        "choose another output_folder. For plain sketches, turn pairs and white_on_black off."
    )
    job = flow.add(
        "MixSASketchFolder",
        reference=reference(flow, "pen"),
        input_folder=PHOTOS,
        output_folder="MixSA/training-set",
        preset="instant",
        pairs="square",
        white_on_black=True,
    )
    _report(flow, job, "Last sketch")
    return flow


def video() -> Workflow:
    flow = Workflow(
        "Choose a clip and a reference. Each frame is drawn on its own, so still parts stay still "
        "only where the clip's pixels do. ComfyUI 0.3.75 reads an upright phone clip sideways: "
        "export it again upright, or update ComfyUI."
    )
    clip = flow.add(
        "GetVideoComponents", video=flow.add("LoadVideo", "Clip", file="mixsa/clip.mp4")
    )
    even = flow.add("MixSAPreparePhoto", "Sides for the encoder", image=clip, keep_size=True)
    frames = flow.add(
        "MixSASketch", image=even, reference=reference(flow, "brush"), preset="instant"
    )
    drawn = flow.add("CreateVideo", images=frames, audio=clip[1], fps=clip[2])
    flow.add("SaveVideo", "Save clip", video=drawn, filename_prefix="MixSA/clip")
    return flow


def _report(flow: Workflow, job: Node, title: str) -> None:
    flow.add("PreviewAny", "Report", source=job)
    flow.add("PreviewImage", title, images=job[1])


TEMPLATES = (
    instant, two_styles, brush_transfer, ink_layer, colouring_page, colouring_book, plotter,
    training_set, video,
)  # fmt: skip
