"""The wheel and the `mixsa` command."""

import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image

from comfyui_mixsa.cli import command
from comfyui_mixsa.mixsa_core.pictures.files import to_pillow
from tools import samples
from tools.harness.environment import ROOT


def test_the_wheel_holds_one_package_that_installs_itself_into_a_comfyui(tmp_path):
    command.copy_pack(source := tmp_path / "source")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"],
        cwd=source,
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"comfyui_mixsa"}
        wheel.extractall(tmp_path / "site")
    (packs := tmp_path / "ComfyUI" / "custom_nodes").mkdir(parents=True)
    # Without torch, as on a machine that only talks to a ComfyUI.
    program = (
        "import sys; sys.modules['torch'] = None\n"
        "from comfyui_mixsa.cli.command import main; main()"
    )
    subprocess.run(
        [sys.executable, "-c", program, "install", packs.parent], cwd=tmp_path / "site", check=True
    )

    def files(folder):
        found = (
            file
            for name in command.PACK_FILES
            for file in [folder / name, *(folder / name).rglob("*")]
        )
        return {file.relative_to(folder) for file in found if "__pycache__" not in file.parts}

    assert files(packs / "ComfyUI-MixSA") == files(ROOT)


def test_the_command_names_what_is_wrong_and_overwrites_nothing(server, tmp_path):
    to_pillow(samples.drawing("marker", 64)[0]).save(picture := tmp_path / "a.png")
    start = ["sketch", str(picture), str(picture)]
    with pytest.raises(SystemExit, match=r"new \.png"):
        command.main([*start, str(picture), "--server", server.url])
    with pytest.raises(SystemExit, match="absent"):
        command.main(
            [
                *start,
                str(tmp_path / "b.png"),
                "--server",
                server.url,
                "--checkpoint",
                "absent.safetensors",
            ]
        )


@pytest.mark.parametrize(
    ("size", "flags", "message"),
    [
        (9, [], r"my scan\.png cannot be read"),
        (9, ["--zeta", "2"], r"^mixsa: [^{]*bigger than max of 1\.0: zeta\.$"),
        (101 * 2**20, [], r"my scan\.png is larger than the 100 MB"),
    ],
)
def test_the_command_speaks_of_the_users_own_files_and_values(
    server, tmp_path, size, flags, message
):
    (photo := tmp_path / "my scan.png").write_bytes(bytes(size))
    files = map(str, (photo, ROOT / "workflows/mixsa_sketch.jpg", tmp_path / "sketch.png"))
    with pytest.raises(SystemExit, match=message):
        command.main(["sketch", *files, "--server", server.url, "--preset", "instant", *flags])


def test_the_command_draws_at_once_where_there_is_no_checkpoint(server, tmp_path):
    files = (samples.STARTERS / "photo.jpg", samples.STARTERS / "pen.png", tmp_path / "sketch.png")
    flags = ["--server", server.url, "--preset", "instant", "--detector", "flow"]
    command.main(["sketch", *map(str, files), *flags])
    assert 0.05 < (np.array(Image.open(files[2])) < 128).mean() < 0.25
