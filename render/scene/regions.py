"""Cover the pixels that need more samples with rectangles, which Blender can render."""

from typing import NamedTuple

import numpy as np


class Window(NamedTuple):
    """Rows and columns of an image. It indexes an array."""

    rows: slice
    columns: slice

    @classmethod
    def around(cls, pixels: np.ndarray) -> "Window":
        """The smallest window that holds all true pixels."""
        ys, xs = np.flatnonzero(pixels.any(axis=1)), np.flatnonzero(pixels.any(axis=0))
        return cls(slice(int(ys[0]), int(ys[-1]) + 1), slice(int(xs[0]), int(xs[-1]) + 1))

    @property
    def area(self) -> int:
        return (self.rows.stop - self.rows.start) * (self.columns.stop - self.columns.start)


def cover(pixels: np.ndarray, overhead: float) -> list[Window]:
    """Disjoint windows that cover all true pixels cheaply. Each costs its area plus `overhead`."""
    return _cover(pixels, 0, 0, overhead) if pixels.any() else []


def islands(pixels: np.ndarray) -> list[Window]:
    """Windows that cut through no patch of true pixels, since a cut would leave a seam."""
    pending = [Window(*(slice(0, side) for side in pixels.shape))]
    found: list[Window] = []
    while pending:
        rows, columns = window = pending.pop()
        parts = [
            Window(r, c)
            for r in _runs(pixels[window].any(axis=1), rows.start)
            for c in _runs(pixels[r, columns].any(axis=0), columns.start)
        ]
        (found if parts == [window] else pending).extend(parts)
    return found


def grown(pixels: np.ndarray, steps: int) -> np.ndarray:
    """The true pixels and those within `steps` of them, diagonals included."""
    pixels = pixels.copy()
    for view in (pixels, pixels.T):
        for _ in range(steps):
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
    return pixels


def _runs(used: np.ndarray, offset: int) -> list[slice]:
    edges = np.flatnonzero(np.diff(used, prepend=False, append=False)) + offset
    return [slice(*pair) for pair in edges.reshape(-1, 2).tolist()]


def _cover(pixels: np.ndarray, top: int, left: int, overhead: float) -> list[Window]:
    tight = Window.around(pixels)
    pixels, top, left = pixels[tight], top + tight.rows.start, left + tight.columns.start
    whole = Window(slice(top, top + pixels.shape[0]), slice(left, left + pixels.shape[1]))
    if whole.area - np.count_nonzero(pixels) <= overhead:
        return [whole]
    (by_rows, row), (by_columns, column) = _best_cut(pixels), _best_cut(pixels.T)
    if by_rows <= by_columns:
        halves = (pixels[:row], top, left), (pixels[row:], top + row, left)
    else:
        halves = (pixels[:, :column], top, left), (pixels[:, column:], top, left + column)
    parts = [window for half in halves for window in _cover(*half, overhead)]
    return parts if sum(w.area + overhead for w in parts) < whole.area + overhead else [whole]


def _best_cut(pixels: np.ndarray) -> tuple[float, int]:
    """The least area of two windows above and below a cut, and the first row below that cut."""
    if len(pixels) < 2:
        return np.inf, 0
    areas = _areas_so_far(pixels)[:-1] + _areas_so_far(pixels[::-1])[-2::-1]
    off_centre = np.abs(np.linspace(-0.5, 0.5, len(areas)))
    best = int(np.argmin(areas + off_centre))
    return areas[best], best + 1


def _areas_so_far(pixels: np.ndarray) -> np.ndarray:
    """For each row, the area of the window round the true pixels down to it."""
    used, width = pixels.any(axis=1), pixels.shape[1]
    left = np.minimum.accumulate(np.where(used, pixels.argmax(axis=1), width))
    right = np.maximum.accumulate(np.where(used, width - pixels[:, ::-1].argmax(axis=1), 0))
    return (right - left) * np.maximum.accumulate(used * np.arange(1, len(used) + 1))
