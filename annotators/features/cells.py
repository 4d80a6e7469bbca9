"""Cell features as annotators read them: by row, a batch at a time, from a memory-mapped cache."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from .packing import Packing

if TYPE_CHECKING:
    import torch

#: Every extractor gets the whole image resized to SIDE × SIDE.
SIDE = 224
#: The names, among `Features`, of the backbone's cells and of a text model's one cell an image.
BACKBONE, EMBEDDING = "backbone", "embedding"
#: The name of an object's one cell, which has its size and where it is in its photo.
PLACE = "place"

#: The most images to read from a large cache before it may give its pages back.
_AT_ONCE = 64

#: From pixels, uint8 (B, SIDE, SIDE, 3), to cells, float (B, H, W, C).
Extract = Callable[[np.ndarray], np.ndarray]


class Extractor(Protocol):
    """A source of cell features. It is cheap to make and to send to another process.

    If it has a `packing`, its cells are packed with that before anything reads them.
    """

    @property
    def key(self) -> str:
        """A file name that changes whenever the features do."""

    def load(self) -> Extract: ...


@dataclass(frozen=True)
class Descriptor:
    """An extractor without weights. Put a version in `key`, and raise it when `extract` changes."""

    key: str
    extract: Extract

    def load(self) -> Extract:
        return self.extract


def packing_of(extractor: Extractor) -> Packing | None:
    return getattr(extractor, "packing", None)


def object_extractors(of_objects: bool) -> dict[str, Extractor]:
    """What a model reads of objects besides their pixels. This extractor is given their `place`."""
    return {PLACE: Descriptor("place-1", np.asarray)} if of_objects else {}


@dataclass(frozen=True)
class Cells:
    """One extractor's features of N images. Row i is `store[slots[i]]`, float16 (H, W, C).

    With a `packing`, the store holds packed cells. `on_read` is told how many images each read
    touched.
    """

    store: np.ndarray
    slots: np.ndarray
    packing: Packing | None = None
    on_read: Callable[[int], None] | None = None

    @classmethod
    def of(cls, array: np.ndarray, packing: Packing | None = None) -> Self:
        """Cells that are in memory, from (N, H, W, C)."""
        return cls(array.astype(np.float16, copy=False), np.arange(len(array)), packing)

    def __reduce__(self) -> tuple[type[Self], tuple[np.ndarray, np.ndarray, Packing | None]]:
        """Another process gets the data, and not `on_read`, which belongs to this one's map."""
        return type(self), (self.store, self.slots, self.packing)

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def grid(self) -> tuple[int, int]:
        return self.packing.grid if self.packing else (self.store.shape[1], self.store.shape[2])

    @property
    def channels(self) -> int:
        return self.packing.channels if self.packing else self.store.shape[3]

    def take(self, rows: np.ndarray | slice) -> Self:
        """Some rows, by index, mask or slice. Nothing is read."""
        return replace(self, slots=self.slots[rows])

    def read(
        self, rows: np.ndarray | slice = slice(None), dtype: "torch.dtype | None" = None
    ) -> "torch.Tensor":
        """(n, H × W, C), by default float32, with cells in reading order."""
        import torch

        stored = self.stored(rows)
        if self.packing:
            return torch.bmm(*self.packing.factors(stored)).to(dtype or torch.float32)
        return torch.from_numpy(stored).flatten(1, 2).to(dtype or torch.float32)

    def factors(self) -> tuple["torch.Tensor", "torch.Tensor | None"]:
        """Two short factors whose product is `read()`. Cells that aren't packed are the first."""
        return self.packing.factors(self.stored()) if self.packing else (self.read(), None)

    def at(self, rows: np.ndarray, cells: np.ndarray) -> "torch.Tensor":
        """Single cells, float32 (n, C): cell `cells[i]` of row `rows[i]`."""
        import torch

        if not self.packing:
            return torch.from_numpy(self.stored(rows, *np.divmod(cells, self.grid[1]))).float()
        photos, photo = np.unique(rows, return_inverse=True)
        found = torch.empty(len(rows), self.channels)
        for start in range(0, len(photos), _AT_ONCE):
            own = photo // _AT_ONCE == start // _AT_ONCE
            found[own] = self.read(photos[start : start + _AT_ONCE])[photo[own] - start, cells[own]]
        return found

    def means(self) -> np.ndarray:
        """(N, C) float32: each image's mean cell."""
        if self.grid == (1, 1):
            return self.stored(slice(None), np.array(0), np.array(0)).astype(np.float32, copy=False)
        batches = (slice(start, start + 16) for start in range(0, len(self), 16))
        if packing := self.packing:
            return joined(len(self), (packing.means(self.stored(rows)) for rows in batches))
        return joined(len(self), (self.read(rows).mean(dim=1).numpy() for rows in batches))

    def stored(self, rows: np.ndarray | slice = slice(None), *within: np.ndarray) -> np.ndarray:
        """What the store holds for these rows, or for one cell `within` each."""
        slots = self.slots[rows]
        if self.on_read is not None and len(slots) > _AT_ONCE and not within:
            own, starts = self.take(rows), range(0, len(slots), _AT_ONCE)
            return joined(len(slots), (own.stored(slice(i, i + _AT_ONCE)) for i in starts))
        values = self.store[slots, *within]
        if self.on_read is not None:
            self.on_read(len(slots))
        return values


@dataclass(frozen=True)
class Features:
    """The cells of the same N images, by extractor: `BACKBONE`, `EMBEDDING` and descriptors."""

    cells: Mapping[str, Cells]

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    def __getitem__(self, name: str) -> Cells:
        return self.cells[name]

    @property
    def backbone(self) -> Cells:
        return self.cells[BACKBONE]

    @property
    def embeddings(self) -> np.ndarray:
        """(N, D) float32: the text model's unit embedding of each image."""
        return self.cells[EMBEDDING].means()

    def pooled(self) -> np.ndarray:
        """(N, D) float32: the embeddings if there are any, else the backbone's mean cells."""
        return self.embeddings if EMBEDDING in self.cells else self.backbone.means()

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)({name: cells.take(rows) for name, cells in self.cells.items()})

    def thinned(self, most: int) -> Self:
        """At most so many images, evenly spaced."""
        return self.take(slice(0, None, len(self) // most + 1))

    def batches(self, size: int = 64) -> Iterator[Self]:
        for start in range(0, len(self), size):
            yield self.take(slice(start, start + size))


def joined(rows: int, pieces: Iterable[np.ndarray]) -> np.ndarray:
    """The results of successive batches, `rows` in all, as one array.

    Kept in a list, the small results would pin the memory of the large batches between them.
    """
    whole, done = np.empty(0), 0
    for piece in pieces:
        whole = whole if done else np.empty((rows, *piece.shape[1:]), piece.dtype)
        whole[done : (done := done + len(piece))] = piece
    return whole


def joined_fields(parts: Sequence[Sequence[np.ndarray | None]]) -> list[Any]:
    """The results of one or more successive batches, joined field by field. None stays None."""
    return [None if some[0] is None else np.concatenate(some) for some in zip(*parts, strict=True)]
