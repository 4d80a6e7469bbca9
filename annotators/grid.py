"""Points in an image, from 0 to 1, and the cells of a grid over it, numbered in reading order."""

import numpy as np


def cell_of(xy: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """The cell that holds each point of `xy` (..., 2), on a grid of (rows, columns)."""
    rows, columns = grid
    across = np.minimum((xy[..., 0] * columns).astype(np.int64), columns - 1)
    down = np.minimum((xy[..., 1] * rows).astype(np.int64), rows - 1)
    return down * columns + across


def centre_of(cells: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """The x and y of each cell's centre, float32 (..., 2)."""
    rows, columns = grid
    down, across = np.divmod(cells, columns)
    return np.stack([(across + 0.5) / columns, (down + 0.5) / rows], axis=-1).astype(np.float32)
