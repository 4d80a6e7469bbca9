"""Whole blocks of DINOv2 and of SigLIP's image tower in int8.

Once the linear layers are in int8, the steps between them take half of the time. Here each of those
steps is one pass over its numbers, and attention runs in bfloat16 where the CPU has that.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import nn
from torch.nn import functional

from .devices import fast_precision
from .int8 import Linear, Rows


@torch.no_grad()
def quantize_blocks(model: Any) -> None:
    """`model` is timm's DINOv2, or the `vision_model` of transformers' SigLIP."""
    if hasattr(model, "blocks"):
        for own in model.blocks:
            attention = own.attn.num_heads, own.norm1, [own.attn.qkv], own.attn.proj
            own.forward = _Block(*attention, own.norm2, own.mlp, own.ls1.gamma, own.ls2.gamma)
        return
    for own in model.encoder.layers:
        found, same = own.self_attn, torch.ones(own.embed_dim)
        projections = [found.q_proj, found.k_proj, found.v_proj]
        attention = found.num_heads, own.layer_norm1, projections, found.out_proj
        own.forward = _Block(*attention, own.layer_norm2, own.mlp, same, same)
    model.head.attention.forward = partial(_pool, model.head.attention)


class _Block:
    """Adds attention and then an MLP to the tokens, each after a layer norm and before a gain."""

    def __init__(
        self,
        heads: int,
        first_norm: nn.LayerNorm,
        projections: Sequence[nn.Linear],
        out: nn.Linear,
        second_norm: nn.LayerNorm,
        mlp: Any,
        first_gain: torch.Tensor,
        second_gain: torch.Tensor,
    ) -> None:
        self._heads, self._norms = heads, (first_norm, second_norm)
        weight, bias = (torch.cat([getattr(p, n) for p in projections]) for n in ("weight", "bias"))
        linear = partial(Linear, fastest=True)
        self._projection, self._widen = linear(weight, bias), linear(mlp.fc1.weight, mlp.fc1.bias)
        self._out = linear(out.weight, out.bias)
        self._narrow = linear(mlp.fc2.weight, mlp.fc2.bias, after_gelu=True)
        self._gains = first_gain.detach().numpy(), second_gain.detach().numpy()
        self._attend = _attend_in_bfloat16 if fast_precision("cpu") == "bfloat16" else _attend

    def __call__(self, tokens: torch.Tensor, *unused: object, **more: object) -> torch.Tensor:
        """Changes `tokens` (n, T, C) in place."""
        tokens = tokens.contiguous()
        rows = tokens.flatten(0, 1).numpy()
        projected = self._projection.of_rows(Rows.of(self._norms[0](tokens)))
        attended = self._attend(projected, len(tokens), self._heads)
        _add(rows, *self._out.of_rows(Rows.of(attended)).arrays(), self._gains[0])
        hidden = self._widen.of_rows(Rows.of(self._norms[1](tokens)))
        _add(rows, *self._narrow.of_rows(hidden).arrays(), self._gains[1])
        return tokens


def _attend(projected: Rows, images: int, heads: int) -> torch.Tensor:
    """(n, T, C), from each token's queries, keys and values."""
    values = torch.addcmul(projected.bias, projected.sums, projected.steps, out=projected.sums)
    apart = values.unflatten(0, (images, -1)).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    return functional.scaled_dot_product_attention(*apart).transpose(1, 2).flatten(2)


def _attend_in_bfloat16(projected: Rows, images: int, heads: int) -> torch.Tensor:
    """The same. At these sizes, PyTorch's own attention takes three times as long in bfloat16."""
    tokens, width = len(projected.sums) // images, len(projected.bias) // (3 * heads)
    apart = torch.empty(images, 3 * heads, tokens, width, dtype=torch.bfloat16)
    sums, steps, bias = projected.arrays()
    _split_heads(sums.reshape(len(sums), -1, width), steps, bias.reshape(-1, width), _bits(apart))
    found = torch.empty(images, tokens, heads, width)
    scale = np.float32(math.log2(math.e) / math.sqrt(width))
    for image, (queries, keys, values) in enumerate(apart.unflatten(1, (3, heads))):
        # With a row for each key, the softmax is over columns, which needs no sums across a vector.
        weights = keys @ queries.mT
        highest, totals = np.full((2, heads, tokens), [[[-1e30]], [[0]]], np.float32)
        _exponentiate(_bits(weights), scale, highest, totals)
        _join_heads(_bits(weights.mT @ values), totals, found[image].numpy())
    return found.flatten(2)


def _pool(attention: Any, probe: torch.Tensor, tokens: torch.Tensor, *same: object) -> Any:
    """SigLIP's last attention has one query, so no token needs its own key or value."""
    heads = attention.num_heads
    query, key, value = attention.in_proj_weight.unflatten(0, (3, heads, -1))
    query_bias, _, value_bias = attention.in_proj_bias.view(3, heads, -1)
    asked = torch.einsum("hd,hdc->hc", query @ probe[0, 0] + query_bias, key)
    pooled = (asked @ tokens.mT / math.sqrt(key.shape[1])).softmax(dim=2) @ tokens
    found = torch.einsum("nhc,hdc->nhd", pooled, value) + value_bias
    return attention.out_proj(found.flatten(1))[:, None], None


def _bits(values: torch.Tensor) -> np.ndarray:
    """NumPy has no bfloat16, so the loops below take its 16 bits as integers."""
    return values.view(torch.uint16).numpy()


_loop = njit(nogil=True, fastmath=True, error_model="numpy")


@_loop
def _narrowed(value: np.float32) -> np.uint16:
    return np.uint16(np.uint32(np.float32(value).view(np.uint32) + np.uint32(0x8000)) >> 16)


@_loop
def _widened(bits: np.uint16) -> np.float32:
    return np.uint32(np.uint32(bits) << 16).view(np.float32)


@_loop
def _add(
    target: np.ndarray, sums: np.ndarray, steps: np.ndarray, bias: np.ndarray, gain: np.ndarray
) -> None:
    for row in range(len(sums)):
        step = steps[row, 0]
        for i in range(len(bias)):
            target[row, i] += gain[i] * (sums[row, i] * step + bias[i])


@_loop
def _split_heads(sums: np.ndarray, steps: np.ndarray, bias: np.ndarray, apart: np.ndarray) -> None:
    _, heads, tokens, width = apart.shape
    for row in range(len(sums)):
        image, token, step = row // tokens, row % tokens, steps[row, 0]
        for head in range(heads):
            for i in range(width):
                apart[image, head, token, i] = _narrowed(sums[row, head, i] * step + bias[head, i])


@_loop
def _join_heads(apart: np.ndarray, totals: np.ndarray, joined: np.ndarray) -> None:
    for token in range(len(joined)):
        for head in range(len(apart)):
            share = np.float32(1) / totals[head, token]
            for i in range(apart.shape[2]):
                joined[token, head, i] = _widened(apart[head, token, i]) * share


@_loop
def _exponentiate(
    scores: np.ndarray, scale: np.float32, highest: np.ndarray, totals: np.ndarray
) -> None:
    """Replace each of `scores` (heads, keys, queries) by 2 ** (`scale` × its gap to the `highest`
    of its query), and add the results to `totals` (heads, queries)."""
    (heads, keys, queries), f = scores.shape, np.float32
    for head in range(heads):
        for key in range(keys):
            for i in range(queries):
                highest[head, i] = max(highest[head, i], _widened(scores[head, key, i]))
        for key in range(keys):
            for i in range(queries):
                # A float's exponent gives the whole power of two, and a cubic the rest.
                gap = _widened(scores[head, key, i]) - highest[head, i]
                power = max(gap * scale, f(-60)) + f(127)
                rest = power - f(np.int32(power))
                cubic = f(1) + rest * (f(0.69583) + rest * (f(0.22607) + rest * f(0.07802)))
                value = cubic * np.int32(np.int32(power) << 23).view(np.float32)
                scores[head, key, i] = _narrowed(value)
                totals[head, i] += value
