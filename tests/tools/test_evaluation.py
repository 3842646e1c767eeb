"""The evaluation's data layouts and scores."""

import subprocess
import sys

import pytest
import torch
from PIL import Image

from comfyui_mixsa.mixsa_core.errors import MixSAError
from tools import samples
from tools.evaluation import pairs, report, scores, sketches
from tools.evaluation.variants import VARIANTS
from tools.evaluation.vgg import VGG, whose_pen
from tools.harness.environment import ROOT

LAYOUTS = {
    "4SKST": {"color/{n}.png": 0, "styleA/{n}.png": 100, "styleB/{n}.png": 200},
    "FS2K": {
        "photo/photo1/image000{n}.jpg": 0,
        "sketch/sketch1/sketch000{n}.png": 100,
        "photo/photo2/image000{n}.JPG": 0,
        "sketch/sketch2/sketch000{n}.png": 200,
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_photo_gets_its_sketch_and_another_pairs_reference(tmp_path, layout):
    for pattern, base in LAYOUTS[layout].items():
        for n in (1, 2, 3):
            (file := tmp_path / pattern.format(n=n)).parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (8, 8), base + 10 * n).save(file)
    matched = pairs.with_references(pairs.folder_pairs(tmp_path), 100, 0)
    assert len(matched) == 6
    for pair, other in matched:
        photo, sketch, reference = (
            round(25.5 * float(p.mean())) for p in (*pair.load(), other.load()[1])
        )
        assert photo == sketch % 10 != reference % 10
        assert sketch // 10 == reference // 10 > 0


def test_side_by_side_pairs_are_split(tmp_path):
    both = Image.new("L", (16, 8), 255)
    both.paste(0, (0, 0, 8, 8))
    both.save(tmp_path / "1.png")
    photo, sketch = pairs.folder_pairs(tmp_path)[0].load()
    assert (photo.max(), sketch.min()) == (0, 1)


def test_our_scores_tell_content_from_strokes():
    pen, marker, other = (
        samples.drawing(style, 128, seed)[0, ..., 0]
        for style, seed in (("fine_pen", 1), ("marker", 1), ("marker", 2))
    )
    assert scores.outline_agreement(marker, pen) > 0.9 > 0.5 > scores.outline_agreement(other, pen)
    assert (
        abs(scores.leak(marker, other, pen))
        < 0.15
        < 0.6
        < scores.leak(pen * (0.5 + other / 2), other, pen)
    )


class SmallFeatures(torch.nn.Module):
    num_features = 4

    def forward(self, pictures):
        return torch.nn.functional.adaptive_avg_pool2d(pictures[:, :1] / 255, 2).flatten(1)


def test_the_papers_metrics_are_wired_to_the_right_pictures():
    networks = scores.Networks(lambda a, b: (a - b).abs().mean(), SmallFeatures(), None)
    perfect, blank = scores.Scores(networks, 6), scores.Scores(networks, 6)
    for seed in range(6):
        truth = samples.drawing("marker", 64, seed)[0, ..., 0]
        perfect.add(truth, truth)
        blank.add(torch.ones_like(truth), truth)
    perfect, blank = perfect.means(), blank.means()
    assert all(perfect[name] + 0.01 < blank[name] for name in ("LPIPS", "FID", "KID"))
    assert all(perfect[name] > blank[name] for name in ("PSNR", "SSIM"))
    assert "DINOv2" not in perfect


def test_the_page_shows_each_rows_pictures_and_what_was_measured(rig, weights):
    weights("teed")
    cases = pairs.sample_cases([samples.drawing("marker", 64)])[:2]
    models, networks = (rig.model, rig.clip, rig.vae), scores.Networks(None, None, None)
    rows, pictures = sketches.evaluate(models, cases, {"fast": VARIANTS["fast"]}, 64, networks)
    agreement = [rows[name]["outline"] for name in ("bare outline", "fast", "blank page")]
    assert agreement[0] == 1 >= agreement[1] > agreement[2] == 0
    page = report.page(rows, pictures, "<b>")
    assert page.count("<img") == 2 * 5
    assert f"{agreement[1]:.3f}" in page and "LPIPS" not in page and "<b>" not in page


@pytest.mark.parametrize(
    "command",
    [
        ["tools.evaluation", "--instant", "workflows/starters", "--drawings", "workflows/starters"],
        ["tools.benchmark", "instant"],
    ],
)
def test_a_failed_download_is_a_message(command, offline):
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=ROOT, env=offline, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "Could not download" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_the_vgg_measures_tell_pictures_and_pens_apart():
    try:
        vgg = VGG()
    except MixSAError as error:
        pytest.skip(str(error))
    greys = [samples.starter(medium)[0, :, 192:448, 0] for medium in ("pen", "pencil", "hatching")]
    tops, bottoms = ([grey[part] for grey in greys] for part in (slice(90, 346), slice(346, 602)))
    pens = [vgg.grams(grey) for grey in bottoms]
    assert [whose_pen(vgg.grams(grey), pens) for grey in tops] == [0, 1, 2]
    assert (
        vgg.lpips(tops[0], tops[0])
        == 0
        < vgg.lpips(tops[0], tops[2])
        < vgg.lpips(tops[0], bottoms[2])
    )
