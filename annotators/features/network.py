"""Running a loaded backbone. Kept apart, so that reading cached features needs no PyTorch."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from ...schemas.errors import DatasetFactoryError


@torch.inference_mode()
def in_batches(
    network: Callable[[torch.Tensor], torch.Tensor], pixels: np.ndarray, device: torch.device
) -> torch.Tensor:
    """The network's cells as float16. On a CPU, small batches keep the activations in its cache."""
    batches = torch.from_numpy(pixels).to(device).split(8 if device.type == "cpu" else 64)
    return torch.cat([network(batch) for batch in batches]).to("cpu", torch.float16)


class Network:
    """A loaded backbone, arranged for inference."""

    def __init__(self, name: str, model: Any, device: torch.device, dtype: torch.dtype) -> None:
        _fold_batch_norms(model)
        self._name, self._device, self._dtype = name, device, dtype
        self._model = model.to(device, dtype, memory_format=torch.channels_last)
        self._mean = 255 * torch.tensor(model.pretrained_cfg["mean"], device=device)
        self._std = 255 * torch.tensor(model.pretrained_cfg["std"], device=device)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        cells = in_batches(self._cells, pixels, self._device)
        if not cells.isfinite().all():
            raise DatasetFactoryError(
                f"The backbone {self._name} gives features too large to store. "
                "Name another with `backbone`."
            )
        return cells.numpy()

    def _cells(self, pixels: torch.Tensor) -> torch.Tensor:
        images = ((pixels - self._mean) / self._std).to(self._dtype).permute(0, 3, 1, 2)
        found = self._model.forward_features(images)
        if found.ndim == 4:
            channels_last = getattr(self._model, "output_fmt", None) == "NHWC"
            return found if channels_last else found.permute(0, 2, 3, 1)
        side = math.isqrt(found.shape[1] - getattr(self._model, "num_prefix_tokens", 0))
        return found[:, -side * side :].unflatten(1, (side, side))


def _fold_batch_norms(model: torch.nn.Module) -> None:
    """Merge each of a ResNet's batch norms into the convolution that feeds it."""
    from timm.models import ResNet
    from torch.nn.utils.fusion import fuse_conv_bn_eval

    for block in list(model.modules()) if isinstance(model, ResNet) else ():
        children = list(block.named_children())
        for (conv_name, conv), (norm_name, norm) in pairwise(children):
            if type(conv) is torch.nn.Conv2d and type(norm) is torch.nn.BatchNorm2d:
                setattr(block, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(block, norm_name, torch.nn.Identity())
