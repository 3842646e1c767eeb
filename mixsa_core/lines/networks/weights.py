"""Where each network's weights are published, and finding, downloading and loading them."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from ...errors import MixSAError
from .dino import DINOv2
from .hed import HED
from .sam import SAM
from .teed import TEED
from .u2net import U2NETP_IN_BF16, fold_batch_norm, u2net, u2netp


@dataclass(frozen=True)
class HubFile:
    name: str
    repo: str
    path: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repo}/resolve/main/{self.path}"

    def find(self, folders: Iterable[Path]) -> Path | None:
        """Looks under our name, as safetensors, and where comfyui_controlnet_aux would put it."""
        names = (self.name, Path(self.name).with_suffix(".safetensors"), Path(self.repo, self.path))
        places = (folder / name for folder in folders for name in names)
        return next((place for place in places if place.is_file()), None)

    def download(self, folder: Path, otherwise: str = "") -> Path:
        """The file appears in `folder` whole and checked, or not at all."""
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils.sha import sha_fileobj

        # Newer pages blank out addresses and whole paths, so it must read well without them.
        cure = (
            f"Get the file {self.path} from the Hugging Face repository {self.repo}, and save it "
            f"as {self.name} in ComfyUI's models/{folder.name} folder.{otherwise} "
            f"({self.url} goes into {folder})"
        )
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            try:
                fetched = Path(hf_hub_download(self.repo, self.path, local_dir=scratch))
            except Exception as error:  # The hub's errors share no base class across its versions.
                cause = type(error).__name__
                raise MixSAError(f"Could not download {self.name} ({cause}). {cure}") from error
            with fetched.open("rb") as stream:
                checksum = sha_fileobj(stream).hex()
            if checksum != self.sha256:
                raise MixSAError(f"The download of {self.name} has the wrong checksum. {cure}")
            return fetched.replace(folder / self.name)


@dataclass(frozen=True)
class Network:
    build: Callable[[], nn.Module]
    weights: HubFile
    otherwise: str = ""
    """What to do without it, as a sentence to follow an error's."""
    in_bf16: str = ""
    """A pattern for the names of the parts that lose little by it."""

    def download(self, folder: Path) -> Path:
        return self.weights.download(folder, self.otherwise)

    def load(self, file: Path, bf16: bool = False) -> nn.Module:
        network = self.build()
        try:
            if file.suffix == ".safetensors":
                state = safetensors.torch.load_file(file)
            else:
                state = torch.load(file, map_location="cpu", weights_only=True)
            # SAM's file also holds its parts for video.
            if missing := network.load_state_dict(state, strict=False).missing_keys:
                raise KeyError(missing[0])
        except Exception as error:  # A damaged pickle can raise nearly anything.
            raise MixSAError(
                f"{file.name} in the folder {file.parent.name} is damaged, or holds another "
                "network's weights. Delete it to have it downloaded again, or get it from the "
                f"Hugging Face repository {self.weights.repo}. "
                f"({self.weights.url} goes into {file.parent})"
            ) from error
        fold_batch_norm(network.eval())
        for name, part in network.named_modules():
            if bf16 and name and re.fullmatch(self.in_bf16, name):
                part.bfloat16()
        network.to(memory_format=torch.channels_last)
        return network.requires_grad_(False)


USE_FLOW = " Or choose the detector 'flow', which needs no download."

NETWORKS = {
    "teed": Network(
        TEED,
        HubFile(
            "7_model.pth",
            "bdsqlsz/qinglong_controlnet-lllite",
            "Annotators/7_model.pth",
            "d0109e7f40e7d9f1f495d34947eb08167e8fbb0a13b4e6ab3121261fb8d5a416",
        ),
        USE_FLOW,
    ),
    "hed": Network(
        HED,
        HubFile(
            "ControlNetHED.pth",
            "lllyasviel/Annotators",
            "ControlNetHED.pth",
            "5ca93762ffd68a29fee1af9d495bf6aab80ae86f08905fb35472a083a4c7a8fa",
        ),
        USE_FLOW,
    ),
    "u2net": Network(
        u2net,
        HubFile(
            "u2net.pth",
            "Carve/u2net-universal",
            "full_weights.pth",
            "10025a17f49cd3208afc342b589890e402ee63123d6f2d289a4a0903695cce58",
        ),
    ),
    "u2netp": Network(
        u2netp,
        HubFile(
            "u2netp.pth",
            "netradrishti/u2net-saliency",
            "models/u2netp.pth",
            "e7567cde013fb64813973ce6e1ecc25a80c05c3ca7adbc5a54f3c3d90991b854",
        ),
        " Or set `foreground` to off.",
        U2NETP_IN_BF16,
    ),
    "dinov2": Network(
        DINOv2,
        HubFile(
            "dinov2-small.safetensors",
            "facebook/dinov2-small",
            "model.safetensors",
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        ),
    ),
    "sam2": Network(
        SAM,
        HubFile(
            "sam2.1-hiera-tiny.safetensors",
            "facebook/sam2.1-hiera-tiny",
            "model.safetensors",
            "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
        ),
    ),
}
