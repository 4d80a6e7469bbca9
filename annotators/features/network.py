"""Running a loaded network. Kept apart, so that reading cached features needs no PyTorch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ...parallel.streams import side_by_side, stream_count
from ...schemas.errors import DatasetFactoryError, first_line
from .cells import SIDE
from .devices import choose_device, enough_memory, has_int8
from .fusing import fold_batch_norms, onednn_is_faster, pack_linear_layers

#: On a CPU, small batches keep the activations in its cache.
CPU_BATCH, GPU_BATCH = 8, 64
#: Of each thread. In int8, what passes between the layers is in float32, and twice as large.
_INT8_BATCH = 2
#: More tokens than this beside a square grid are no class tokens or registers.
_MOST_EXTRA_TOKENS = 8


class Runtime:
    """Runs a network on the device of this name, in one of `PRECISIONS`.

    With `whole_blocks`, it is a network that `quantize_blocks` knows.
    """

    def __init__(self, device: str, precision: str, whole_blocks: bool = False) -> None:
        self._whole_blocks = whole_blocks
        self.device, self._int8 = choose_device(device), precision == "int8"
        #: Of the values between the layers.
        self.dtype = torch.float32 if self._int8 else getattr(torch, precision)
        self._batch = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH
        if self._int8 and not has_int8(device):
            raise DatasetFactoryError(
                'int8 runs only on an x86 CPU with AVX2. Give `precision="auto"`.'
            )

    def prepared(self, model: Any) -> Any:
        with enough_memory(self.device):
            model = model.to(self.device, self.dtype, memory_format=torch.channels_last)
        if self._int8:
            from .int8 import quantize_linear_layers
            from .int8_blocks import quantize_blocks

            (quantize_blocks if self._whole_blocks else quantize_linear_layers)(model)
        elif onednn_is_faster(self.device, self.dtype):
            pack_linear_layers(model, rows=CPU_BATCH * 256)
        return model

    def in_batches(
        self, network: Callable[[torch.Tensor], torch.Tensor], inputs: np.ndarray
    ) -> torch.Tensor:
        """The network's results for images or phrases, as float16."""
        run, whole = torch.inference_mode()(network), torch.from_numpy(inputs)
        if self._int8:  # rounding a batch takes one thread
            size = min(_INT8_BATCH, math.ceil(len(whole) / stream_count()))
            return torch.cat(side_by_side(run, whole.split(size))).half()
        with enough_memory(self.device):
            while True:
                try:
                    batches = whole.split(self._batch)
                    return torch.cat([run(b.to(self.device)).half().cpu() for b in batches])
                except torch.OutOfMemoryError:
                    if self._batch == 1:
                        raise
                    self._batch //= 2


class Network:
    """A loaded timm backbone."""

    def __init__(self, name: str, model: Any, runtime: Runtime) -> None:
        from timm.models import ResNet

        if isinstance(model, ResNet):
            fold_batch_norms(model)
        self._name, self._runtime, device = name, runtime, runtime.device
        self._model = runtime.prepared(model)
        self._mean = 255 * torch.tensor(model.pretrained_cfg["mean"], device=device)
        self._std = 255 * torch.tensor(model.pretrained_cfg["std"], device=device)
        self._features_are_cells = True

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        try:
            cells = self._runtime.in_batches(self._cells, pixels)
        except (AssertionError, RuntimeError, ValueError) as error:
            problem = f"fails on images of {SIDE} × {SIDE} pixels ({first_line(error)})"
            raise self._unusable(problem) from error
        if not cells.isfinite().all():
            raise self._unusable("gives features too large to store")
        return cells.numpy()

    def _cells(self, pixels: torch.Tensor) -> torch.Tensor:
        images = ((pixels - self._mean) / self._std).to(self._runtime.dtype).permute(0, 3, 1, 2)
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
