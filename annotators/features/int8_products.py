"""Products of int8 matrices on CPUs that have AVX2 but no VNNI, such as AMD's Zen 2 and Zen 3.

There oneDNN widens every pair of products to 32 bits, which takes a second multiplication. We
first add the 16 products of a lane in 16 bits. A row is cut into `STEPS` equal parts, and a lane is
two neighbouring channels of each part. In a row of 32, the first lane is channels 0, 1, 4, 5, 8, 9…

Those sums are exact: a dot product is at most the product of the two vectors' lengths, and the
rounding keeps every lane within `LONGEST_LANES`.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

STEPS = 8
#: Of the weights and of the codes, before rounding. That adds at most 2, and 122 × 268 < 2 ** 15.
LONGEST_LANES = 120, 266
#: A tile of codes times a panel of weights gives this much of the result, in the CPU's registers.
_ROWS, _COLUMNS = 4, 16
_BYTES, _SHORTS, _INTS = (ir.VectorType(ir.IntType(bits), 256 // bits) for bits in (8, 16, 32))
_FLOATS = ir.VectorType(ir.FloatType(), 8)


def is_faster(columns: int, width: int) -> bool:
    """Whether `Product` takes weights of this shape, and beats oneDNN on one thread of this CPU."""
    whole = columns % _COLUMNS == 0 and width % (4 * STEPS) == 0
    return whole and _instruction_sets() & {"+avx2", "+avxvnni", "+avx512f"} == {"+avx2"}


def _instruction_sets() -> set[str]:
    """Those that Numba compiles for. Its settings may allow fewer than the CPU has."""
    return set(cpu_target.target_context.codegen().magic_tuple()[2].split(","))


@njit(nogil=True, fastmath=True)
def longest_lane(row: np.ndarray, squares: np.ndarray) -> np.float32:
    """The length of a row's longest lane. `squares` is room to work in."""
    width, most = len(row) // STEPS, np.int32(0)
    for i in range(width):
        squares[i] = 0
    for step in range(STEPS):
        part = row[step * width :]
        for i in range(width):
            squares[i] += part[i] * part[i]
    for i in range(width // 2):  # only a maximum of integers is vectorised
        most = max(most, np.float32(squares[2 * i] + squares[2 * i + 1]).view(np.int32))
    return np.sqrt(np.int32(most).view(np.float32))


class Product:
    """Multiplies codes (n, K), less their `zero`, by int8 `weights` (N, K) with `steps` (N,)."""

    def __init__(self, weights: torch.Tensor, steps: torch.Tensor, zero: int) -> None:
        fours = _in_tiles(weights.numpy(), _COLUMNS)
        # Each lane's sum starts from what the zeros will add. On the way, it may wrap round.
        lanes = fours.view(np.int8).sum(axis=2, keepdims=True, dtype=np.int16)
        starts = (lanes[..., ::2] + lanes[..., 1::2]) * np.int16(-zero)
        self._weights = np.concatenate([starts.view(np.int32), fours], axis=2)
        self._steps = steps.numpy().reshape(-1, _COLUMNS).copy()

    def __call__(self, codes: torch.Tensor) -> torch.Tensor:
        tiles = _in_tiles(codes.numpy(), _ROWS)
        sums = torch.empty(len(tiles), _ROWS, *self._steps.shape)
        _multiply(tiles, self._weights, self._steps, sums.numpy())
        return sums.view(len(tiles) * _ROWS, self._steps.size)[: len(codes)]


def _in_tiles(rows: np.ndarray, height: int) -> np.ndarray:
    """Bytes (n, K) in the order in which they are read: (tiles, blocks, STEPS, height) of four."""
    fours = rows.view(np.int32).reshape(len(rows), STEPS, rows.shape[1] // (4 * STEPS))
    tiles = np.zeros((-(-len(rows) // height), fours.shape[2], STEPS, height), np.int32)
    _rearrange(fours, tiles)
    return tiles


@njit(nogil=True)
def _rearrange(fours: np.ndarray, tiles: np.ndarray) -> None:
    for row in range(len(fours)):
        tile, place = divmod(row, tiles.shape[3])
        for step in range(STEPS):
            for block in range(fours.shape[2]):
                tiles[tile, block, step, place] = fours[row, step, block]


@njit(nogil=True)
def _multiply(tiles: np.ndarray, weights: np.ndarray, steps: np.ndarray, sums: np.ndarray) -> None:
    for panel in range(len(weights)):
        for tile in range(len(tiles)):
            _write_tile(tiles[tile], weights[panel], steps[panel], sums[tile, :, panel])


@intrinsic
def _write_tile(typing: Any, codes: Any, weights: Any, steps: Any, sums: Any) -> Any:
    """Set `sums` to the products of a tile's `codes` and a panel's `weights`, times its `steps`.

    Numba doesn't find the instruction that multiplies bytes by itself, so we name it to LLVM.
    """
    return types.void(codes, weights, steps, sums), _emit_tile


def _emit_tile(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    codes, weights, steps, sums = (
        context.make_array(kind)(context, code, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    next_code, next_weights, next_steps = (_reader(code, x.data) for x in (codes, weights, steps))
    cells = list(product(range(_ROWS), range(2)))
    totals = {cell: cgutils.alloca_once_value(code, _INTS(None)) for cell in cells}
    with cgutils.for_range(code, code.extract_value(codes.shape, 0)):
        starts = next_weights(_SHORTS), next_weights(_SHORTS)
        lanes = {(row, half): starts[half] for row, half in cells}
        for _ in range(STEPS):
            halves = next_weights(_BYTES), next_weights(_BYTES)
            for row in range(_ROWS):
                four = next_code(ir.VectorType(ir.IntType(32), 1))
                repeated = code.bitcast(code.shuffle_vector(four, four, _INTS(None)), _BYTES)
                for half in range(2):
                    pairs = _paired_products(code, "ub.sw", _SHORTS, repeated, halves[half])
                    lanes[row, half] = _in_order(code, code.add(lanes[row, half], pairs))
        for cell, total in totals.items():
            wide = _paired_products(code, "wd", _INTS, lanes[cell], _SHORTS([1] * 16))
            code.store(code.add(code.load(total), wide), total)
    halves, stride = (next_steps(_FLOATS), next_steps(_FLOATS)), code.extract_value(sums.strides, 0)
    for (row, half), total in totals.items():
        start = cgutils.pointer_add(code, sums.data, code.mul(stride, stride.type(row)))
        place = cgutils.pointer_add(code, start, 32 * half, _FLOATS.as_pointer())
        code.store(code.fmul(code.sitofp(code.load(total), _FLOATS), halves[half]), place, align=4)


def _in_order(code: Any, vector: Any) -> Any:
    """An empty instruction. Without it, LLVM regroups the sums and runs out of registers."""
    return code.asm(ir.FunctionType(vector.type, [vector.type]), "", "=x,0", [vector], True)


def _reader(code: Any, data: Any) -> Callable[[Any], Any]:
    """A function that emits a load of the next vector of `data`, given its type."""
    cursor = cgutils.alloca_once_value(code, data)

    def read(kind: Any) -> Any:
        place = code.bitcast(code.load(cursor), kind.as_pointer())
        code.store(code.bitcast(cgutils.gep(code, place, 1), data.type), cursor)
        return code.load(place, align=4)

    return read


def _paired_products(code: Any, variant: str, result: Any, left: Any, right: Any) -> Any:
    """Emit the instruction that multiplies two vectors, and adds each two neighbouring products."""
    kind = ir.FunctionType(result, [left.type, right.type])
    name = f"llvm.x86.avx2.pmadd.{variant}"
    return code.call(cgutils.get_or_insert_function(code.module, kind, name), [left, right])
