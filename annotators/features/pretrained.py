"""What backbones and text models share: their weights, and the key of their features."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ...schemas.errors import DatasetFactoryError, check_choice
from .cells import SIDE, Extract
from .devices import cluster_device, fast_precision, has_int8

PRECISIONS = ("auto", "float", "float32", "bfloat16", "int8")
#: The models whose labels were measured to be as good in int8, which `auto` takes only for these.
INT8_MODELS = ("vit_small_patch14_dinov2.lvd142m", "google/siglip2-base-patch16-224")
WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Pretrained(ABC):
    """A frozen network by name or Hub id. Local `weights` are known by their SHA-256 `digest`."""

    name: str
    weights: Path | None = None
    digest: str | None = None
    device: str = "auto"
    precision: str = "auto"

    def __post_init__(self) -> None:
        check_choice(self.precision, PRECISIONS, "`precision` called")

    @property
    def dtype(self) -> str:
        """The number format in which it runs. `float` is `auto` without int8."""
        if self.precision not in ("auto", "float"):
            return self.precision
        floats = fast_precision(self.device)
        known = self.precision == "auto" and self.name in INT8_MODELS and self.digest is None
        return "int8" if floats == "float32" and known and has_int8(self.device) else floats

    @property
    def key(self) -> str:
        identity = json.dumps([type(self).__name__, self.name, self.digest, self.dtype, SIDE])
        readable = re.sub(r"[^\w.-]", "-", self.name)[:60]
        return f"{readable}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"

    def on_cluster(self) -> Self:
        """For Ray workers. All take one number format, whatever their own hardware."""
        placed = replace(self, device=cluster_device(self.device))
        return replace(placed, precision=placed.dtype)

    @abstractmethod
    def load(self) -> Extract: ...


def is_local(name: str) -> bool:
    path = Path(name).expanduser()
    return (
        path.suffix in (".safetensors", ".pth", ".pt", ".bin")
        or path.is_absolute()
        or name.startswith(".")
        or (path / WEIGHTS).is_file()
    )


def weights_file(path: str | Path) -> Path:
    """A safetensors file, given by itself or by its folder."""
    file = Path(path).expanduser().absolute()
    file = file / WEIGHTS if file.is_dir() else file
    if not file.is_file():
        raise DatasetFactoryError(f"The weights file {file} does not exist.")
    if file.suffix != ".safetensors":
        raise DatasetFactoryError(
            f"{file.name} is not a .safetensors file. Other formats can run code when they are "
            "read, so convert it with `safetensors.torch.save_file`."
        )
    return file


def digest_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def hub_file(hub_id: str, name: str) -> Path:
    """A model's file, which is downloaded unless the Hub's cache has it."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(hub_id, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(hub_id, name))


def first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".:")
