"""A transformer's linear layers in 8-bit integers, on x86 CPUs, with no calibration images.

A few channels of a transformer's activations are far larger than the rest, and plain rounding
would erase the rest. So each token is first scaled by channel, as in SmoothQuant (Xiao et al., ICML
2023), and spread over its channels by Hadamard butterflies, as in QuaRot (Ashkboos et al., NeurIPS
2024). The weights undo both. Every token has its own step, so no image affects another's features.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from numba import njit
from torch import nn

from . import int8_products
from .fusing import linear_layers, take_gelu

#: Each one doubles the channels that an outlier is spread over, and a vector's squared length.
BUTTERFLIES = 8
#: Without VNNI, a CPU adds two products in 16 bits, which only weights of 7 bits never overflow.
_ACTIVATION_LEVELS, _WEIGHT_LEVELS, _ZERO = 127, 63, 128
#: A channel is scaled by this power of the length of its weights.
_SMOOTHING = 0.75


@torch.no_grad()
def quantize_linear_layers(model: nn.Module) -> None:
    """An MLP's GELU moves into the layer that follows it, and takes its tanh form."""
    for parent, name, layer in linear_layers(model):
        if layer.in_features % 2 == 0:
            after_gelu = name == "fc2" and bool(take_gelu(parent))
            layer.forward = Linear(layer.weight, layer.bias, after_gelu)  # type: ignore[assignment]


class Rows(NamedTuple):
    """Rows of numbers that are `sums` (n, K) × `steps` (n, 1) + `bias` (K,).

    A layer leaves this last calculation to whatever reads its result, which saves a pass.
    """

    sums: torch.Tensor
    steps: torch.Tensor
    bias: torch.Tensor

    @classmethod
    def of(cls, values: torch.Tensor) -> Self:
        rows = values.reshape(-1, values.shape[-1]).contiguous()
        return cls(rows, torch.ones(len(rows), 1), torch.zeros(rows.shape[1]))

    def arrays(self) -> list[np.ndarray]:
        return [tensor.numpy() for tensor in self]


class Linear:
    """A linear layer. With `after_gelu` it first takes the GELU of its input.

    With `fastest` it may use `int8_products`, which rounds some rows more coarsely. Annotators of
    format 2 were fitted without that, and must get the same features.
    """

    def __init__(
        self,
        weight: torch.Tensor,
        bias: torch.Tensor | None,
        after_gelu: bool = False,
        fastest: bool = False,
    ) -> None:
        lengths = weight.detach().norm(dim=0)
        relative = (lengths / lengths.mean().clamp(min=1e-20)).clamp(min=0.01).numpy()
        # Random signs keep a smooth vector from being gathered into one channel.
        signs = np.random.default_rng(0).choice([-1, 1], len(lengths))
        self._gains = (signs * relative**_SMOOTHING).astype(np.float32)
        # Our own product takes one thread. With several, as for a lone photo, oneDNN is faster.
        own = fastest and int8_products.is_faster(*weight.shape)
        longest, self._longest = int8_products.LONGEST_LANES if own else (0, 0)
        codes, steps = _encoded(Rows.of(weight.detach()), 1 / self._gains, _WEIGHT_LEVELS, longest)
        operands = (codes ^ _ZERO).view(torch.int8), steps[:, 0] / 2**BUTTERFLIES, _ZERO
        self._on_threads = _product_by_onednn(*operands)
        self._on_one_thread = int8_products.Product(*operands) if own else self._on_threads
        self._bias = torch.zeros(len(steps)) if bias is None else bias.detach()
        self._after_gelu = after_gelu

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        sums, steps, bias = self.of_rows(Rows.of(values))
        return torch.addcmul(bias, sums, steps, out=sums).view(*values.shape[:-1], -1)

    def of_rows(self, rows: Rows) -> Rows:
        limits = _ACTIVATION_LEVELS, self._longest
        codes, steps = _encoded(rows, self._gains, *limits, self._after_gelu)
        product = self._on_one_thread if torch.get_num_threads() == 1 else self._on_threads
        return Rows(product(codes), steps, self._bias)


def _product_by_onednn(
    weights: torch.Tensor, steps: torch.Tensor, zero: int
) -> Callable[[torch.Tensor], torch.Tensor]:
    """The same as `int8_products.Product`."""
    packed, zeros = torch.ops.onednn.qlinear_prepack(weights, None), torch.zeros(len(steps)).long()
    operands = 1.0, zero, packed, steps, zeros, None, 1.0, 0, torch.float32
    return lambda codes: torch.ops.onednn.qlinear_pointwise(codes, *operands, "none", [], "")


def _encoded(
    rows: Rows, gains: np.ndarray, levels: int, longest: int, gelu: bool = False
) -> tuple[torch.Tensor, torch.Tensor]:
    """Codes (n, K) within `levels` of `_ZERO`, and each row's step (n, 1).

    Unless `longest` is 0, the step is so large that no lane of `int8_products` is longer.
    """
    codes, steps = torch.empty_like(rows.sums, dtype=torch.uint8), torch.empty_like(rows.steps)
    first, second = np.empty((2, len(gains)), np.float32)
    arrays = *rows.arrays(), gains, codes.numpy(), steps.numpy(), first, second
    _encode(*arrays, first.view(np.int32), np.float32(levels), np.float32(longest), gelu)
    return codes, steps


@njit(nogil=True, fastmath={"contract"}, error_model="numpy")
def _encode(
    sums: np.ndarray,
    scales: np.ndarray,
    bias: np.ndarray,
    gains: np.ndarray,
    codes: np.ndarray,
    steps: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    bits: np.ndarray,
    levels: np.float32,
    longest: np.float32,
    gelu: bool,
) -> None:
    """One row at a time, so that it stays in the CPU's first cache. `bits` are those of `first`:
    floats' sizes are in the order of their bits, and only a maximum of integers is vectorised."""
    width = len(gains)
    for row in range(len(sums)):
        scale = scales[row, 0]
        for i in range(width):
            value = sums[row, i] * scale + bias[i]
            first[i] = gains[i] * (_gelu(value) if gelu else value)
        for _ in range(BUTTERFLIES // 2):
            _butterfly(first, second)
            _butterfly(second, first)
        largest = np.int32(1 << 25)  # A tiny float, for a row of zeros.
        for i in range(width):
            largest = max(largest, np.int32(bits[i] & np.int32(0x7FFFFFFF)))
        steps[row, 0] = np.int32(largest).view(np.float32) / levels
        if longest:
            steps[row, 0] = max(steps[row, 0], int8_products.longest_lane(first, second) / longest)
        inverse = np.float32(1) / steps[row, 0]
        for i in range(width):
            codes[row, i] = np.int32(first[i] * inverse + np.float32(_ZERO + 0.5))


@njit(nogil=True)
def _butterfly(source: np.ndarray, target: np.ndarray) -> None:
    upper = source[len(source) // 2 :]
    for i in range(len(upper)):
        target[2 * i], target[2 * i + 1] = source[i] + upper[i], source[i] - upper[i]


@njit(nogil=True, fastmath={"contract"}, error_model="numpy")
def _gelu(x: np.float32) -> np.float32:
    """With the [7/6] Padé approximant of tanh, up to where that reaches 1."""
    f = np.float32
    u = min(max(x * (f(0.7978846) + f(0.0356774) * x * x), f(-4.97178)), f(4.97178))
    v = u * u
    above = f(135135) + v * (f(17325) + v * (f(378) + v))
    below = f(135135) + v * (f(62370) + v * (f(3150) + v * f(28)))
    return x * (f(0.5) + f(0.5) * u * above / below)
