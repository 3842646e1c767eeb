"""What a colouring page shows: the borders of regions, a few strokes more, and eyes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ...pictures.filters import (
    blurred,
    borders_of,
    depth,
    peaks_of,
    pieces,
    thinned,
    touching,
)
from ...pictures.strokes import BLACK, Marks, inward_of, wider_than
from ...pictures.tensors import size_of
from ..vector.centerline import trace_centerlines
from ..vector.paths import Path, enclosed, inked, joined, means_under, values_at
from .animals import draw_animal, draw_whiskers
from .background import setting_round, walls_of
from .calming import calmed, middles_of
from .details import bridges, candidates, chosen, spaced
from .evidence import Evidence, edges_along
from .features import ASTRAY_MM, Features
from .fur import HEIGHT, Pelt
from .ground import Ground
from .machines import Machinery, lifeless
from .markings import markings_of
from .people import draw_person
from .regions import bodies_of, closing, regions_of, snapped, thin_parts
from .scene import LOOK, SIDE, Scene

LARGEST_SOLID_MM = 20
# A stroke that keeps this near the subject's outline only repeats it.
RIM_MM = 3.5
# From the easiest page to the hardest: a border's least strength, and a shape's least width in mm.
BORDER, BACKGROUND_BORDER, CRAYON = (0.8, 0.42), (1.5, 0.8), (7, 3)
# The same for a stroke's least worth, and the strokes' length in widths of the subject.
STROKE, ALLOWANCE = (0.33, 0.07), (2.5, 22)
# What is left of a photo's stroke between other lines is a scratch, if it is shorter, in mm.
SCRATCH = (10, 3.5)
# One that touches nothing must be this many times as long.
ADRIFT = 3.5
# The least room in a wheel, a window or a key, in mm.
FITTING = (3.7, 1.2)
# The least worth of a line of the setting.
SETTING = (0.75, 0.4)
# The bare fur round a tuft, in mm.
BARE_COAT = (25, 9)


@dataclass(frozen=True)
class Design:
    paper: str = "A4"
    dpi: int = 300
    line_mm: float = 0.8
    speck_mm: float = 3.0
    gap_mm: float = 3.0
    difficulty: float = 0.5

    def between(self, easiest: float, hardest: float) -> float:
        return float(easiest * (hardest / easiest) ** self.difficulty)


@dataclass(frozen=True)
class Shapes:
    """The solids are a drawing's own, or a photo's markings. A photo's faces are drawn anew."""

    lines: Tensor
    solids: Tensor
    features: Features | None = None
    outline: Tensor | None = None
    """Where lines are the subject's own border, and bolder."""
    pelt: Pelt | None = None
    fittings: Sequence[Path] = ()


def shapes_of_drawing(marks: Marks, design: Design, mm: float) -> Shapes:
    """A millimetre is `mm` pixels. Whoever drew it has chosen its lines already."""
    small, large = _solids(marks, mm)
    strokes, middle = _strokes(marks.lines & ~small, large)
    everywhere = torch.ones_like(small)
    least, crayon = design.between(*BORDER) * everywhere, design.between(*CRAYON) * mm * everywhere
    walls = borders_of(regions_of(edges_along(middle | small), everywhere, least, None, crayon))
    strokes.sort(key=len, reverse=True)
    lines = _detailed(walls, strokes, ~everywhere, design, mm)
    return Shapes(_roomy(lines, design, mm), solids=small)


def shapes_of_scene(marks: Marks, design: Design, mm: float, scene: Scene) -> Shapes:
    """The sketch's small solids are left out: they are blots, where its lines crowd."""
    strokes, middle = _strokes(marks.lines, _solids(marks, mm)[1])
    seen = Evidence.of(scene, middle)
    inside = snapped(scene.subject, seen.edges)
    size, features = size_of(scene.photo), _faces_drawn(scene, inside, mm)
    bare, skin, heads = (enclosed(p, size) for p in (features.bare, features.skin, features.heads))
    markings = torch.zeros_like(inside)
    if scene.subject is not None:
        markings = markings_of(scene, inside & ~(bare | heads), mm)
    # What is inked as a marking is not outlined as well.
    marked = blurred(markings.float(), 12) > 0.08
    bodies = bodies_of(scene.things, inside, seen.edges * ~bare)
    to_outline = depth(~borders_of(bodies))
    thing, smallest = lifeless(scene, bodies) & ~marked, design.between(*FITTING) + design.line_mm
    machinery = Machinery.of(scene, thing, to_outline * inside, mm, smallest * mm)
    edges = machinery.sharpened(seen.edges.where(~marked, 0.8 * scene.contours) * ~bare)
    bare |= machinery.bare

    # A background stays simple, so that the subject stands out, and a face is not cut up.
    least = design.between(*BORDER) * (1.25 - 0.4 * seen.parting) * (1 + 1.4 * skin - 0.4 * heads)
    least = least.where(inside, design.between(*BACKGROUND_BORDER)) * (1 + 0.5 * seen.busy)
    crayon = design.between(*CRAYON) * mm * torch.where(inside, 1, 4)
    regions = regions_of(edges, bodies, least, seen.colours, crayon)
    walls = walls_of(regions, inside, scene.akin)
    walls = machinery.laid_on(_with_features(walls, features))
    if scene.subject is not None:
        walls |= thin_parts(scene.subject > 0.5, inside, seen.sketched, mm)

    # A patch on the subject's border is akin to it too, so only what reaches farther out counts.
    far_out = scene.akin & (depth(~inside) > SIDE / LOOK)
    wanted = inside | (scene.akin & (depth(~far_out) <= SIDE / LOOK))
    strokes, worth = candidates(strokes, middle, seen, wanted & ~skin & ~marked, inside)
    worth *= means_under(depth(~walls).minimum(to_outline / RIM_MM), *joined(strokes)) > mm
    worth *= 1 - 0.6 * means_under(machinery.doubt, *joined(strokes))
    # A face says what a thing is. Without one, it takes its wheels and windows.
    worth *= (1 if scene.faces else 1.25) / design.between(*STROKE)
    drawn = float((walls & (features.room > 3)).sum()) / 2.5
    strokes = chosen(strokes, worth, drawn, design.between(*ALLOWANCE) * math.sqrt(inside.sum()))
    unscratched = replace(design, speck_mm=max(design.speck_mm, design.between(*SCRATCH)))
    lines = _detailed(walls, strokes, bare | ~wanted, unscratched, mm)
    # Outside the subject, a stroke that does not lead from it is grass or a twig.
    lines = _roomy(touching(lines, walls | inside), design, mm)
    lines = _anchored(lines, walls, ADRIFT * unscratched.speck_mm * mm)
    apart = design.between(*CRAYON) * mm
    lines |= setting_round(inside, lines, scene.setting, design.between(*SETTING), apart)
    ground = Ground.of(scene, inside, mm)
    lines |= inked(ground.horizon(lines), 3, size) & ~inside
    lines = inked(calmed(middles_of(lines)), 3, size)
    lines = _roomy(lines, design, mm)
    features.set_dots(lines)
    features.strokes.extend(ground.signs(lines))
    outline = to_outline < 6
    if pelt := Pelt.of(scene, inside, lines | markings, features, design.between(*BARE_COAT) * mm):
        tufts = ~inside & (depth(~(pelt.free & outline)) < 1.5 * HEIGHT * mm)
        outline |= tufts & (depth(~lines | outline) > 3)  # A horizon beside them stays thin.
    return Shapes(lines, markings, features, outline, pelt, machinery.fittings)


def without_slivers(lines: Tensor, narrowest: float) -> Tensor:
    """Inks them over. Thinning then makes one line of the two round each."""
    cell = pieces(~lines, neighbours=4)
    return (peaks_of(depth(~lines), cell) <= narrowest / 2)[cell]


def _solids(marks: Marks, mm: float) -> tuple[Tensor, Tensor]:
    """Those that stay black, as eyes do, and those that are outlined, to be coloured in."""
    black = marks.ink > BLACK * max(0.6, float(marks.ink.max()))
    solids = marks.solids | wider_than(black, max(2.5 * marks.width, 1.5 * mm))
    piece = pieces(solids)
    small = solids & (piece.flatten().bincount() <= (LARGEST_SOLID_MM * mm) ** 2)[piece]
    return small, solids & ~small


def _strokes(lines: Tensor, solids: Tensor) -> tuple[list[Path], Tensor]:
    """The lines' middles and the solids' outlines, as paths and as pixels."""
    drawn = (lines | solids) & (inward_of(solids) < 3)
    middle = thinned(drawn)
    return trace_centerlines(middle, inward_of(drawn)), middle


def _faces_drawn(scene: Scene, inside: Tensor, mm: float) -> Features:
    """But for eyes outside the subject, which would float."""
    drawn, near = Features(mm, depth(inside)), (depth(~inside) < ASTRAY_MM * mm).numpy()
    for face in scene.faces:
        seen = replace(face, eyes=[eye for eye in face.eyes if values_at(near, eye.middle)])
        if seen.eyes or not face.eyes:
            (draw_person if face.is_person else draw_animal)(seen, scene.photo, drawn)
            draw_whiskers(seen, scene.surfaces.fur, drawn)
    return drawn


def _with_features(walls: Tensor, features: Features) -> Tensor:
    size = (walls.shape[0], walls.shape[1])
    for chin in features.chins:
        near, long = len(chin) / 14, len(chin) / 4
        missing = spaced([chin], depth(~walls).minimum(features.room) < near, near, long)
        walls |= inked(missing + bridges(missing, walls, long), 3, size)
    return (walls & ~enclosed(features.outlined, size)) | inked(features.outlined, 3, size)


def _detailed(
    walls: Tensor, strokes: list[Path], bare: Tensor, design: Design, mm: float
) -> Tensor:
    size, spacing = (walls.shape[0], walls.shape[1]), design.between(3.2, 1.5) * mm
    details = spaced(strokes, bare | (depth(~walls) < spacing), spacing, design.speck_mm * mm)
    lines = walls | inked(details, 3, size)
    return lines | inked(bridges(details, lines, design.gap_mm * mm), 3, size)


def _anchored(lines: Tensor, walls: Tensor, shortest: float) -> Tensor:
    """Without the short strokes that neither meet a wall nor close a shape: scratches."""
    return touching(lines, walls | closing(lines) | _longer_than(lines, shortest))


def _roomy(lines: Tensor, design: Design, mm: float) -> Tensor:
    """Without what is too small for a crayon."""
    lines = without_slivers(lines, (design.between(2.6, 1) + design.line_mm) * mm - 3)
    # Thinned, a ring that was inked over would be a speck.
    return _longer_than(lines, design.speck_mm * mm)


def _longer_than(lines: Tensor, length: float) -> Tensor:
    piece = pieces(lines)
    lengths = piece[thinned(lines)].bincount(minlength=int(piece.max()) + 1)
    return lines & (lengths >= length)[piece]
