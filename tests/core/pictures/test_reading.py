"""Files as people save them."""

import struct

import numpy as np
import pillow_heif
import pytest
import tifffile
import torch
from PIL import Image

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from comfyui_mixsa.mixsa_core.pictures.levelling import prepare_drawing
from comfyui_mixsa.mixsa_core.pictures.reading import read_picture
from tools import samples

GREY = to_pillow(samples.drawing("pencil", 96)[0, :64, :, 0])
DEEP = np.asarray(GREY).astype(np.uint16) * 257


def as_ink_layer(grey):
    layer = Image.new("RGBA", grey.size)
    layer.putalpha(grey.point(lambda value: 255 - value))
    return layer


def turned_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 6
    return GREY.rotate(90, expand=True), {"exif": exif, "quality": 100}


SAVED_FORMS = {
    "grey.png": (GREY, {}),
    "rgb.PNG": (GREY.convert("RGB"), {}),
    "palette.png": (GREY.convert("P"), {}),
    "palette.gif": (GREY, {}),
    "deep.png": (Image.fromarray(DEEP), {}),
    "deep.tif": (Image.fromarray(DEEP), {}),
    "big-endian.tif": (Image.fromarray(DEEP.astype(">u2")), {}),
    "float.tif": (Image.fromarray(np.asarray(GREY, np.float32) / 255), {}),
    "cmyk.tif": (GREY.convert("CMYK"), {}),
    "cmyk.jpg": (GREY.convert("CMYK"), {"quality": 100}),
    "layer.png": (as_ink_layer(GREY), {}),
    "layer.webp": (as_ink_layer(GREY), {"lossless": True}),
    "grey-layer.png": (as_ink_layer(GREY).convert("LA"), {}),
    "phone.JPG": turned_by_exif(),
    "turned.tif": (turned_by_exif()[0], {"exif": turned_by_exif()[1]["exif"]}),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_every_way_of_saving_gives_the_same_picture(tmp_path, name):
    picture, options = SAVED_FORMS[name]
    picture.save(tmp_path / name, **options)
    expected = torch.tensor(np.array(GREY.convert("RGB")))[None] / 255
    assert torch.allclose(read_picture(tmp_path / name), expected, atol=2.1 / 255)


def test_one_bit_files_and_colour_keys(tmp_path):
    bits = GREY.point(lambda value: 255 * (value > 200))
    bits.convert("1").save(tmp_path / "bits.png")
    bits.point(lambda value: min(value, 7)).save(tmp_path / "keyed.png", transparency=7)
    for name in ("bits.png", "keyed.png"):
        assert torch.equal(
            read_picture(tmp_path / name)[0, ..., 0], torch.tensor(np.array(bits)) / 255
        )


CLEAN = np.array(to_pillow(samples.drawing("charcoal", 96)[0, :64, :, 0]))
CLEAN[:4, :4] = 42  # As dark as ink.
LINEAR = np.where(CLEAN > 10, ((CLEAN / 255 + 0.055) / 1.055) ** 2.4, CLEAN / 255 / 12.92)
D50 = (0.9642, 1.0, 0.8249)


def fixed(*numbers):
    return struct.pack(f">{len(numbers)}i", *(round(65536 * number) for number in numbers))


def profile(space, tags, kind=b"mntr", connection=b"XYZ "):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(*D50), **tags}
    start, table, data = 132 + 12 * len(tags), b"", b""
    for name, content in tags.items():
        table += name + struct.pack(">II", start + len(data), len(content))
        data += content + bytes(-len(content) % 4)
    head = struct.pack(">I4xI", start + len(data), 0x02100000) + kind + space + connection
    head = (head + bytes(12) + b"acsp").ljust(68, b"\0") + fixed(*D50)
    return head.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + data


def gamma(exponent):
    return b"curv\0\0\0\0" + struct.pack(">IH", 1, round(256 * exponent))


PRIMARIES = {b"r": (0.7977, 0.288, 0), b"g": (0.1352, 0.7119, 0), b"b": (0.0313, 0.0001, 0.8249)}
PROPHOTO = profile(
    b"RGB ",
    {c + b"XYZ": b"XYZ \0\0\0\0" + fixed(*xyz) for c, xyz in PRIMARIES.items()}
    | {c + b"TRC": gamma(1.8) for c in PRIMARIES},
)
# A press on which lightness falls evenly with the black ink, and the other inks do nothing.
RAMP = bytes(range(256))
PRESS_TABLE = b"mft1\0\0\0\0\4\3\2\0" + fixed(1, 0, 0, 0, 1, 0, 0, 0, 1) + 4 * RAMP
PRESS = profile(
    b"CMYK",
    {b"A2B0": PRESS_TABLE + bytes([255, 128, 128, 0, 128, 128]) * 8 + 3 * RAMP},
    b"prtr",
    b"Lab ",
)


def eight_bits(values):
    return Image.fromarray(np.round(255 * values).astype(np.uint8))


def cmyk(file):
    lightness = np.where(LINEAR > 0.008856, 1.16 * np.cbrt(LINEAR) - 0.16, 9.033 * LINEAR)
    none = Image.new("L", CLEAN.shape[::-1])
    Image.merge("CMYK", [none] * 3 + [eight_bits(1 - lightness)]).save(file, icc_profile=PRESS)


def twelve_bits(file):
    bits = np.unpackbits((CLEAN.astype(">u2") * 16).astype(">u2").view(np.uint8), axis=1)
    packed = np.packbits(bits.reshape(*CLEAN.shape, 16)[..., 4:])
    tags = {256: 96, 257: 64, 258: 12, 259: 1, 262: 1, 273: 8, 278: 64, 279: len(packed)}
    fields = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    head = b"II*\0" + struct.pack("<I", 8 + len(packed))
    file.write_bytes(head + packed.tobytes() + struct.pack("<H", len(tags)) + fields + bytes(4))


def flawed_exif(file):
    fields = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + fields + bytes(4)
    Image.fromarray(CLEAN).rotate(90, expand=True).save(file, exif=exif, quality=100)


def heic(file):
    pillow_heif.from_pillow(Image.fromarray(CLEAN).convert("RGB")).save(file, quality=-1)


WRITERS = {
    "white_is_zero.tif": lambda f: tifffile.imwrite(
        f, ~(257 * CLEAN.astype("u2")), photometric="miniswhite"
    ),
    "twelve.tif": twelve_bits,
    "linear.png": lambda f: eight_bits(LINEAR).save(
        f, icc_profile=profile(b"GRAY", {b"kTRC": gamma(1)})
    ),
    "prophoto.png": lambda f: (
        eight_bits(LINEAR ** (1 / 1.8)).convert("RGB").save(f, icc_profile=PROPHOTO)
    ),
    "press.tif": cmyk,
    "flawed_exif.jpg": flawed_exif,
    "phone.HEIC": heic,
}


@pytest.mark.parametrize("name", WRITERS)
def test_it_is_read_as_the_clean_picture(tmp_path, name):
    WRITERS[name](tmp_path / name)
    read = 255 * read_picture(tmp_path / name)[0].numpy()
    # Eight linear bits are coarse in the darks.
    assert np.abs(read - CLEAN[..., None]).max() < 4


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda f: tifffile.imwrite(f, CLEAN, subfiletype=1), "raw file"),
        (lambda f: tifffile.imwrite(f, np.full((4, 4), np.nan, "f4")), "not numbers"),
        (lambda f: Image.new("1", (20_000, 20_000)).save(f, "PNG"), "120 megapixels"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused_with_its_cause(tmp_path, write, cause):
    write(tmp_path / "odd.dng")
    with pytest.raises(MixSAError, match=cause):
        read_picture(tmp_path / "odd.dng")


def test_white_strokes_on_transparency_are_a_drawing(tmp_path):
    layer = Image.new("RGBA", CLEAN.shape[::-1], "white")
    layer.putalpha(Image.fromarray(255 - CLEAN))
    layer.save(tmp_path / "white.png")
    read = prepare_drawing(read_picture(tmp_path / "white.png"), 78, "crop", False)
    assert read.mean() == pytest.approx(CLEAN.mean() / 255, abs=0.03)
