"""Frozen timm networks as extractors: a CNN's last map, or a transformer's patch tokens."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError

from ...schemas.errors import DatasetFactoryError, first_line
from .cells import SIDE, Extract
from .packing import Packing
from .pretrained import (
    SHARD_INDEX,
    WEIGHTS,
    Pretrained,
    digest_of,
    hub_file,
    hub_weights,
    is_local,
    shards_of,
    weights_file,
)

_DINOV2_SMALL = Packing((16, 16), 384)
_REMEDY = (
    "Name another with `backbone`, such as resnet50.tv_in1k. Or give a local .safetensors file: "
    "as `backbone` if it is named after its model, and else with `weights`."
)


@dataclass(frozen=True)
class Backbone(Pretrained):
    """A timm model."""

    @classmethod
    def find(
        cls,
        name: str,
        weights: str | Path | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> Self:
        """`name` may also be a weights file or its folder. Nothing is downloaded."""
        name = re.sub(r"^(hf[-_]hub:)?(timm/)?", "", name)
        if weights is None and is_local(name):
            weights = weights_file(name)
            name = _architecture_of(weights)
        if weights is None:
            return cls(name, None, None, device, precision)
        file = weights_file(weights)
        return cls(name, file, digest_of(file), device, precision)

    @property
    def packing(self) -> Packing | None:
        return _DINOV2_SMALL if self.shortcuts else None

    def load(self) -> Extract:
        from .network import Network, Runtime

        runtime = Runtime(self.device, self.dtype, bool(self.shortcuts))
        return Network(self.name, self.create(), runtime)

    def create(self) -> Any:
        """The timm model with its weights, in float32."""
        import timm
        from safetensors.torch import load_file

        source, config = self._look_up()
        file = self.weights or self._download(config.get("hf_hub_id"))
        size = SIDE if config.get("fixed_input_size") else None
        build = partial(timm.create_model, source, num_classes=0, img_size=size)
        try:
            weights = {k: v for shard in shards_of(file) for k, v in load_file(shard).items()}
            # Were timm to drop the classifier itself, it would pass over missing weights too.
            body = _without_classifier(weights, config.get("classifier") or (), build)
            overlay = {"state_dict": body, "source": "", "num_classes": 0, "label_offset": 0}
            return build(pretrained=True, pretrained_cfg_overlay=overlay).eval()
        except (SafetensorError, RuntimeError, KeyError, TypeError, AssertionError) as error:
            raise DatasetFactoryError(
                f"{file.name} can't be loaded as the backbone {self.name} at {SIDE} × {SIDE} "
                f"pixels ({first_line(error)}). Check `backbone` and `weights`."
            ) from error

    def _look_up(self) -> tuple[str, dict[str, Any]]:
        """timm's name for the model, and its pretrained config."""
        from timm.models import get_pretrained_cfg, is_model

        if "/" in self.name:
            try:
                file = hub_file(self.name, "config.json")
                config = json.loads(file.read_bytes())
            except Exception as error:  # The Hub client's errors share no base class.
                raise self._unavailable(error) from error
            # Given the Hub id, timm would ask the Hub even for a model that is cached.
            config = config.get("pretrained_cfg", config)
            return f"local-dir:{file.parent}", {**config, "hf_hub_id": self.name}
        try:
            known = get_pretrained_cfg(self.name) if is_model(self.name) else None
        except RuntimeError:
            known = None
        if known is None:
            raise DatasetFactoryError(f"timm has no backbone {self.name!r}. {_REMEDY}")
        return self.name, known.to_dict()

    def _download(self, hub_id: str | None) -> Path:
        if hub_id is None:
            raise DatasetFactoryError(f"The Hub has no weights for {self.name}. {_REMEDY}")
        try:
            return hub_weights(hub_id)
        except Exception as error:
            raise self._unavailable(error) from error

    def _unavailable(self, error: Exception) -> DatasetFactoryError:
        return DatasetFactoryError(
            f"The weights of the backbone {self.name} can't be fetched from the Hugging Face Hub "
            f"({first_line(error)}). {_REMEDY}"
        )


def _without_classifier(
    weights: dict[str, Any], classifier: str | Sequence[str], build: Callable[[], Any]
) -> dict[str, Any]:
    """Of the head round the classifier, what a model without classes lacks is dropped too."""
    layers = [classifier] if isinstance(classifier, str) else classifier
    own, head = tuple(f"{n}." for n in layers), tuple(f"{n.split('.')[0]}." for n in layers)
    body = {name: value for name, value in weights.items() if not name.startswith(own)}
    if rest := {name for name in body if name.startswith(head)}:
        rest -= build().state_dict().keys()
    return {name: value for name, value in body.items() if name not in rest}


def _architecture_of(weights: Path) -> str:
    """From the file's own name, as in resnet101.safetensors, or from timm's config.json."""
    if weights.name not in (WEIGHTS, SHARD_INDEX):
        return weights.stem
    try:
        config = json.loads(weights.with_name("config.json").read_bytes())
        tag = config.get("pretrained_cfg", {}).get("tag")
        return config["architecture"] + (f".{tag}" if tag else "")
    except (OSError, ValueError, KeyError, AttributeError) as error:
        raise DatasetFactoryError(
            f"No config.json of timm's beside {weights} says which model it is. Give the "
            "model's name as `backbone` and the file as `weights`."
        ) from error
