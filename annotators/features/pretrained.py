"""What backbones and text models share: finding their weights, and the key of their features."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ...schemas.errors import DatasetFactoryError, check_choice
from .cells import SIDE, Extract
from .devices import cluster_device, fast_precision, has_int8

PRECISIONS = ("auto", "float", "float32", "bfloat16", "int8")
#: The models whose labels were measured to be as good with the shortcuts that `auto` takes.
MEASURED_MODELS = ("vit_small_patch14_dinov2.lvd142m", "google/siglip2-base-patch16-224")
WEIGHTS, SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"


@dataclass(frozen=True)
class Pretrained(ABC):
    """A frozen network by name or Hub id. Local `weights` are known by their SHA-256 `digest`.

    With `shortcuts`, its blocks run in int8 on any x86 CPU, and a backbone's cells are packed. By
    default, the `MEASURED_MODELS` take them if `precision` is "auto". A saved annotator that was
    fitted without them turns them off, and "auto" then takes int8 only for want of bfloat16.
    """

    name: str
    weights: Path | None = None
    digest: str | None = None
    device: str = "auto"
    precision: str = "auto"
    shortcuts: bool | None = None

    def __post_init__(self) -> None:
        check_choice(self.precision, PRECISIONS, "`precision` called")
        if self.shortcuts is None:
            object.__setattr__(self, "shortcuts", self._measured)

    @property
    def _measured(self) -> bool:
        return self.precision == "auto" and self.name in MEASURED_MODELS and self.digest is None

    @property
    def dtype(self) -> str:
        """The number format in which it runs. `float` is `auto` without int8."""
        if self.precision not in ("auto", "float"):
            return self.precision
        floats = fast_precision(self.device)
        wanted = self._measured and (self.shortcuts or floats == "float32")
        return "int8" if wanted and has_int8(self.device) else floats

    @property
    def side(self) -> int:
        """It is given each image at `side` × `side` pixels."""
        return SIDE

    @property
    def key(self) -> str:
        facts = [type(self).__name__, self.name, self.digest, self.dtype, self.side]
        identity = json.dumps([*facts, "shortcuts"] if self.shortcuts else facts)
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
        or any((path / file).is_file() for file in (WEIGHTS, SHARD_INDEX))
    )


def weights_file(path: str | Path) -> Path:
    """A safetensors file, given by itself or by its folder. Of sharded weights, their index."""
    file = Path(path).expanduser().absolute()
    if file.is_dir():
        sharded = (file / SHARD_INDEX).is_file() and not (file / WEIGHTS).is_file()
        file /= SHARD_INDEX if sharded else WEIGHTS
    if not file.is_file():
        raise DatasetFactoryError(f"The weights file {file} does not exist.")
    if file.suffix != ".safetensors" and file.name != SHARD_INDEX:
        raise DatasetFactoryError(
            f"{file.name} is not a .safetensors file. Other formats can run code when they are "
            "read, so convert it with `safetensors.torch.save_file`."
        )
    return file


def shards_of(weights: Path) -> list[Path]:
    """The files that hold the weights: those that an index lists, or else the file itself."""
    if weights.name != SHARD_INDEX:
        return [weights]
    try:
        names = set(json.loads(weights.read_bytes())["weight_map"].values())
        return [weights.with_name(name) for name in sorted(names)]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DatasetFactoryError(f"{weights} doesn't list the files of a model.") from error


def digest_of(weights: Path) -> str:
    digest = hashlib.sha256()
    for file in shards_of(weights):
        with file.open("rb") as content:
            hashlib.file_digest(content, lambda: digest)
    return digest.hexdigest()


def hub_file(hub_id: str, *names: str, beside: Path | None = None) -> Path:
    """The first of these files that a model has. The Hub is asked only if its cache has none.

    With `beside`, the file comes from the same revision as that one, and so lies in its folder.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    revision = beside.parent.name if beside else None
    for name in names:
        if isinstance(cached := try_to_load_from_cache(hub_id, name, revision=revision), str):
            return Path(cached)
    for name in names[:-1]:
        with suppress(RemoteEntryNotFoundError):
            return Path(hf_hub_download(hub_id, name, revision=revision))
    return Path(hf_hub_download(hub_id, names[-1], revision=revision))


def hub_weights(hub_id: str, beside: Path | None = None) -> Path:
    """A Hub model's `weights_file`, with all its shards downloaded."""
    weights = hub_file(hub_id, WEIGHTS, SHARD_INDEX, beside=beside)
    for shard in shards_of(weights):
        hub_file(hub_id, shard.name, beside=weights)
    return weights
