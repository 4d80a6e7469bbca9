"""From photos to their features: in memory, or through the cache, here or on a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from PIL import Image

from ...parallel.progress import bar
from ...parallel.threads import thread_map
from ...schemas.vocabulary import positions
from ..prompts import TextEmbeddings
from .cache import content_key, open_cache
from .cells import BACKBONE, EMBEDDING, PLACE, SIDE, Cells, Extract, Extractor, Features, packing_of
from .pretrained import Pretrained
from .text_model import TextModel

#: Photos or phrases that are extracted and stored at a time. A killed run loses no more.
CHUNK = 64


class Photo(Protocol):
    """A photo that is not decoded yet. It can be sent to another process.

    An object also has a `place`, and a `wider` picture of which it is the `middle`.
    """

    def open(self) -> Image.Image:
        """The photo upright and in RGB."""


class Chunk(NamedTuple):
    """Some photos, their cache keys, and for each extractor the positions of those it must read."""

    photos: Sequence[Photo]
    keys: Sequence[bytes]
    lacking: Mapping[str, list[int]]


class Extraction:
    """Runs extractors on photos. Each model is loaded when it is first needed, and only once.

    `loaded` holds the models by their keys. Two extractions that are given one dict share them.
    """

    def __init__(
        self, extractors: Mapping[str, Extractor], loaded: dict[str, Extract] | None = None
    ) -> None:
        self.extractors = extractors
        self._keys = {name: extractor.key for name, extractor in extractors.items()}
        self._packings = {name: packing_of(extractor) for name, extractor in extractors.items()}
        self._loaded = {} if loaded is None else loaded

    def __call__(self, chunk: Chunk) -> dict[str, np.ndarray]:
        sides = {name: getattr(self.extractors[name], "side", SIDE) for name in chunk.lacking}
        by_side = pixels_of(chunk.photos, set(sides.values()))
        pixels = {name: by_side[side] for name, side in sides.items()}
        objects: Sequence[Any] = [photo for photo in chunk.photos if hasattr(photo, "place")]
        if PLACE in sides:
            pixels[PLACE] = np.array([one.place for one in objects])[:, None, None]
        if objects and BACKBONE in sides:
            pixels[BACKBONE] = np.stack([one.wider for one in objects])
        found = {}
        for name, rows in sorted(chunk.lacking.items()):
            cells, packing = self._model(name)(pixels[name][rows]), self._packings[name]
            if objects and name == BACKBONE:
                cells = _middles(cells, [objects[row].middle for row in rows])
            found[name] = packing.pack(cells) if packing else cells
        return found

    def features(self, photos: Sequence[Photo]) -> Features:
        """The features of a few photos, without the cache."""
        found = self(Chunk(photos, [], {n: list(range(len(photos))) for n in self.extractors}))
        return Features({name: Cells.of(found[name], self._packings[name]) for name in found})

    def load(self) -> None:
        """Load all models now."""
        for name in self.extractors:
            self._model(name)

    def _model(self, name: str) -> Extract:
        if (key := self._keys[name]) not in self._loaded:
            self._loaded[key] = self.extractors[name].load()
        return self._loaded[key]


def pixels_of(photos: Iterable[Photo], sides: Iterable[int]) -> dict[int, np.ndarray]:
    """For each side, the whole photos as uint8 (N, side, side, 3). Each is decoded once."""
    wanted = list(sides)

    def resized(photo: Photo) -> list[np.ndarray]:
        resize = partial(photo.open().resize, resample=Image.Resampling.BILINEAR, reducing_gap=3)
        return [np.asarray(resize((side, side))) for side in wanted]

    by_side = zip(*thread_map(resized, photos), strict=True)
    return dict(zip(wanted, map(np.stack, by_side), strict=True))


def _middles(cells: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """The middle of each grid of `cells` (n, H, W, C), stretched to the whole grid's size."""
    import torch
    from torch.nn import functional

    maps = torch.from_numpy(cells).float().permute(0, 3, 1, 2)
    zooms = torch.tensor(shares)[:, None, None] * torch.eye(2, 3)
    grid = functional.affine_grid(zooms, list(maps.shape), align_corners=False)
    stretched = functional.grid_sample(maps, grid, padding_mode="border", align_corners=False)
    return stretched.permute(0, 2, 3, 1).half().contiguous().numpy()


@dataclass(frozen=True)
class DatasetFeatures:
    """The features of the photos with these `ids`, and the embeddings of a method's prompts."""

    ids: Sequence[str]
    features: Features
    text: TextEmbeddings | None = None

    def of(self, ids: Iterable[str]) -> Features:
        return self.features.take(np.array(positions(ids, self.ids, "ids"), np.int64))


@dataclass(frozen=True)
class Photos:
    """A collection of photos, with a folder that caches their features.

    Args:
        ids: A name for each photo.
        keys: For each, the `content_key` under which its features are cached.
        read: Gives the photos at some positions, which are in ascending order.
        cache: The folder. Each extractor gets its own folder in it.
        ray: The address of a Ray cluster that extracts the features, or "local".
    """

    ids: Sequence[str]
    keys: Sequence[bytes]
    read: Callable[[Sequence[int]], Iterable[Photo]]
    cache: Path
    ray: str | None = None

    def only(self, ids: Iterable[str]) -> Self:
        """Just these photos, in the order that they have here."""
        rows = sorted(positions(ids, self.ids, "ids"))
        return replace(
            self,
            ids=[self.ids[row] for row in rows],
            keys=[self.keys[row] for row in rows],
            read=lambda some: self.read([rows[row] for row in some]),
        )

    def features(
        self, extractors: Mapping[str, Extractor], loaded: dict[str, Extract] | None = None
    ) -> DatasetFeatures:
        """Only the photos that the cache lacks are read. For `loaded`, see `Extraction`."""
        model, text = extractors.get(EMBEDDING), None
        if isinstance(model, TextModel) and model.prompts:
            text = cached_prompts(replace(model, device="cpu") if self.ray else model, self.cache)
        if self.ray:
            extractors = {
                name: extractor.on_cluster() if isinstance(extractor, Pretrained) else extractor
                for name, extractor in extractors.items()
            }
        caches, missing = {}, {}
        for name, extractor in extractors.items():
            caches[name], missing[name] = open_cache(self.cache / extractor.key, self.keys)
        if count := len(set().union(*missing.values())):
            with bar("Extracting features", count) as advance:
                for chunk, found in self._extract(self._chunks(missing), extractors, loaded):
                    for name, cells in found.items():
                        caches[name].add([chunk.keys[i] for i in chunk.lacking[name]], cells)
                    advance(len(chunk.keys))
        by_name = {
            name: caches[name].cells(self.keys, packing_of(extractors[name])) for name in caches
        }
        return DatasetFeatures(self.ids, Features(by_name), text)

    def _chunks(self, missing: Mapping[str, set[bytes]]) -> Iterator[Chunk]:
        """The photos that some extractor lacks. Of identical photos, only the first is read."""
        wanted, first_row = set().union(*missing.values()), dict[bytes, int]()
        for row, key in enumerate(self.keys):
            if key in wanted:
                first_row.setdefault(key, row)
        photos = zip(first_row, self.read(list(first_row.values())), strict=True)
        while some := dict(islice(photos, CHUNK)):
            lacking = {
                name: rows
                for name, absent in missing.items()
                if (rows := [row for row, key in enumerate(some) if key in absent])
            }
            yield Chunk(list(some.values()), list(some), lacking)

    def _extract(
        self,
        chunks: Iterable[Chunk],
        extractors: Mapping[str, Extractor],
        loaded: dict[str, Extract] | None,
    ) -> Iterable[tuple[Chunk, dict[str, np.ndarray]]]:
        if self.ray is None:
            extraction = Extraction(extractors, loaded)
            return ((chunk, extraction(chunk)) for chunk in chunks)
        from ...parallel.cluster import spread

        on_gpu = any(isinstance(e, Pretrained) and e.device == "cuda" for e in extractors.values())
        return spread(self.ray, partial(Extraction, extractors), chunks, gpus=int(on_gpu))


def cached_prompts(model: TextModel, folder: Path) -> TextEmbeddings:
    """The embeddings of the model's prompts. It is loaded only if the cache lacks some."""
    model = replace(model, shortcuts=False)
    keys = {phrase: content_key(phrase.encode()) for phrase in model.prompts}
    cache, missing = open_cache(folder / f"{model.key}-prompts", list(keys.values()))
    if new := [phrase for phrase, key in keys.items() if key in missing]:
        embed = model.load_text()
        with bar("Embedding prompts", len(new)) as advance:
            for some in (new[start : start + CHUNK] for start in range(0, len(new), CHUNK)):
                cache.add([keys[phrase] for phrase in some], embed(some)[:, None, None])
                advance(len(some))
    rows = cache.cells(list(keys.values())).means()
    return TextEmbeddings(dict(zip(keys, rows[:, :-2], strict=True)), *rows[0, -2:].tolist())
