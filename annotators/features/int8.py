"""A transformer's linear layers in 8-bit integers, on x86 CPUs, with no calibration images.

A few channels of a transformer's activations are far larger than the rest, and plain rounding
would erase the rest. So each token is first scaled by channel, as in SmoothQuant (Xiao et al., ICML
2023), and spread over its channels by Hadamard butterflies, as in QuaRot (Ashkboos et al., NeurIPS
2024). The weights undo both. Every token has its own step, so no image affects another's features.
"""

import numpy as np
import torch
from numba import njit
from torch import nn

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
            layer.forward = _Linear(layer, after_gelu)  # type: ignore[assignment]


class _Linear:
    def __init__(self, layer: nn.Linear, after_gelu: bool) -> None:
        weight = layer.weight.detach()
        lengths = weight.norm(dim=0)
        relative = (lengths / lengths.mean().clamp(min=1e-20)).clamp(min=0.01).numpy()
        # Random signs keep a smooth vector from being gathered into one channel.
        signs = np.random.default_rng(0).choice([-1, 1], layer.in_features)
        self._gains = (signs * relative**_SMOOTHING).astype(np.float32)
        codes, steps = _encoded(weight, 1 / self._gains, _WEIGHT_LEVELS, False)
        self._weight = torch.ops.onednn.qlinear_prepack((codes ^ _ZERO).view(torch.int8), None)
        self._steps, self._zeros = steps[:, 0] / 2**BUTTERFLIES, torch.zeros(len(steps)).long()
        self._bias = torch.zeros(1) if layer.bias is None else layer.bias.detach()
        self._after_gelu = after_gelu

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        codes, steps = _encoded(values, self._gains, _ACTIVATION_LEVELS, self._after_gelu)
        operands = codes, 1.0, _ZERO, self._weight, self._steps, self._zeros, None
        sums = torch.ops.onednn.qlinear_pointwise(*operands, 1.0, 0, torch.float32, "none", [], "")
        return torch.addcmul(self._bias, sums, steps, out=sums).view(*values.shape[:-1], -1)


def _encoded(
    values: torch.Tensor, gains: np.ndarray, levels: int, gelu: bool
) -> tuple[torch.Tensor, torch.Tensor]:
    """Of (..., K) values, codes (n, K) within `levels` of `_ZERO`, and each row's step (n, 1)."""
    rows = values.reshape(-1, len(gains)).contiguous()
    codes, steps = torch.empty(rows.shape, dtype=torch.uint8), torch.empty(len(rows), 1)
    first, second = np.empty((2, len(gains)), np.float32)
    arrays = rows.numpy(), gains, codes.numpy(), steps.numpy(), first, second
    _encode(*arrays, first.view(np.int32), np.float32(levels), gelu)
    return codes, steps


@njit(nogil=True, fastmath={"contract"}, error_model="numpy")
def _encode(
    rows: np.ndarray,
    gains: np.ndarray,
    codes: np.ndarray,
    steps: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    bits: np.ndarray,
    levels: np.float32,
    gelu: bool,
) -> None:
    """One row at a time, so that it stays in the CPU's first cache. `bits` are those of `first`:
    floats' sizes are in the order of their bits, and only a maximum of integers is vectorised."""
    width = len(gains)
    for row in range(len(rows)):
        for i in range(width):
            first[i] = gains[i] * (_gelu(rows[row, i]) if gelu else rows[row, i])
        for _ in range(BUTTERFLIES // 2):
            _butterfly(first, second)
            _butterfly(second, first)
        largest = np.int32(1 << 25)  # A tiny float, for a row of zeros.
        for i in range(width):
            largest = max(largest, np.int32(bits[i] & np.int32(0x7FFFFFFF)))
        steps[row, 0] = np.int32(largest).view(np.float32) / levels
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
