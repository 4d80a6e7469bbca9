"""Running a loaded network. Kept apart, so that reading cached features needs no PyTorch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ...schemas.errors import DatasetFactoryError
from .cells import SIDE
from .fusing import fold_batch_norms, onednn_is_faster, pack_linear_layers
from .pretrained import first_line

#: On a CPU, small batches keep the activations in its cache.
CPU_BATCH, GPU_BATCH = 8, 64
#: More tokens than this beside a square grid are no class tokens or registers.
_MOST_EXTRA_TOKENS = 8


def for_inference(model: Any, device: torch.device, dtype: torch.dtype) -> Any:
    model = model.to(device, dtype, memory_format=torch.channels_last)
    if onednn_is_faster(device, dtype):
        pack_linear_layers(model, rows=CPU_BATCH * 256)
    return model


@torch.inference_mode()
def in_batches(
    network: Callable[[torch.Tensor], torch.Tensor], pixels: np.ndarray, device: torch.device
) -> torch.Tensor:
    """The network's cells as float16."""
    size = CPU_BATCH if device.type == "cpu" else GPU_BATCH
    batches = torch.from_numpy(pixels).to(device).split(size)
    return torch.cat([network(batch) for batch in batches]).to("cpu", torch.float16)


class Network:
    """A loaded timm backbone."""

    def __init__(self, name: str, model: Any, device: torch.device, dtype: torch.dtype) -> None:
        from timm.models import ResNet

        if isinstance(model, ResNet):
            fold_batch_norms(model)
        self._name, self._device, self._dtype = name, device, dtype
        self._model = for_inference(model, device, dtype)
        self._mean = 255 * torch.tensor(model.pretrained_cfg["mean"], device=device)
        self._std = 255 * torch.tensor(model.pretrained_cfg["std"], device=device)
        self._features_are_cells = True

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        try:
            cells = in_batches(self._cells, pixels, self._device)
        except (AssertionError, RuntimeError, ValueError) as error:
            problem = f"fails on images of {SIDE} × {SIDE} pixels ({first_line(error)})"
            raise self._unusable(problem) from error
        if not cells.isfinite().all():
            raise self._unusable("gives features too large to store")
        return cells.numpy()

    def _cells(self, pixels: torch.Tensor) -> torch.Tensor:
        images = ((pixels - self._mean) / self._std).to(self._dtype).permute(0, 3, 1, 2)
        if self._features_are_cells:
            if (cells := self._as_grid(self._model.forward_features(images))) is not None:
                return cells
            self._features_are_cells = False
        if not hasattr(self._model, "forward_intermediates"):
            raise self._unusable("gives no single grid of cells")
        last = self._model.forward_intermediates(images, indices=1, intermediates_only=True)[-1]
        return last.permute(0, 2, 3, 1)

    def _as_grid(self, found: object) -> torch.Tensor | None:
        """(n, H, W, C), or None for several maps, or for class tokens alone."""
        if not isinstance(found, torch.Tensor) or found.ndim not in (3, 4):
            return None
        if found.ndim == 4:
            channels_last = getattr(self._model, "output_fmt", None) == "NHWC"
            return found if channels_last else found.permute(0, 2, 3, 1)
        side = math.isqrt(max(found.shape[1] - getattr(self._model, "num_prefix_tokens", 0), 0))
        if side < 2 or found.shape[1] - side * side > _MOST_EXTRA_TOKENS:
            return None
        return found[:, -side * side :].unflatten(1, (side, side))

    def _unusable(self, problem: str) -> DatasetFactoryError:
        return DatasetFactoryError(
            f"The backbone {self._name} {problem}. Name another with `backbone`."
        )
