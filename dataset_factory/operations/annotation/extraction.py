"""From image files to cached cell features, here or on a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...annotators.features.cache import content_key, open_cache
from ...annotators.features.cells import (
    EMBEDDING,
    SIDE,
    Cells,
    Extract,
    Extractor,
    Features,
)
from ...annotators.features.pretrained import Pretrained
from ...annotators.features.text_model import TextModel
from ...annotators.prompts import TextEmbeddings
from ...folder import Folder
from ...folder.photos import decode
from ...folder.reader import ChangedMeanwhile
from ...folder.stored_photos import images_of
from ...parallel.progress import bar
from ...parallel.threads import thread_map
from ...schemas.errors import DatasetFactoryError
from ...schemas.manifest import DEFAULT
from ...schemas.vocabulary import positions

#: Images or phrases that are extracted and stored at a time. A killed run loses no more.
CHUNK = 64


class ImageFile(NamedTuple):
    """`name` is for messages."""

    name: str
    content: bytes


class Chunk(NamedTuple):
    """Images, their cache keys, and by extractor the positions of those that it lacks."""

    images: list[ImageFile]
    keys: list[bytes]
    lacking: Mapping[str, list[int]]


@dataclass(frozen=True)
class DatasetFeatures:
    """The features of a dataset's rows, which serve all of its configs, and any of its prompts."""

    ids: Sequence[str]
    features: Features
    text: TextEmbeddings | None = None

    def of(self, ids: Iterable[str]) -> Features:
        return self.features.take(np.array(positions(ids, self.ids, "ids"), np.int64))


def dataset_features(
    folder: Folder, extractors: Mapping[str, Extractor], ray: str | None = None
) -> DatasetFeatures:
    """Features of every row, extracting only what the folder's cache lacks."""
    if "image" not in folder.manifest.config(DEFAULT).columns:
        raise DatasetFactoryError(
            f"{folder.root} has no images, so features can't be extracted from it."
        )
    ids, cache = dataset_ids(folder), feature_cache(folder)
    model, text = extractors.get(EMBEDDING), None
    if isinstance(model, TextModel) and model.prompts:
        text = cached_prompts(replace(model, device="cpu") if ray else model, cache)
    features = cached_features(lambda: dataset_images(folder, ids), extractors, cache, ray)
    return DatasetFeatures(ids, features, text)


def feature_cache(folder: Folder) -> Path:
    return folder.cache / "features"


def dataset_ids(folder: Folder) -> list[str]:
    return [i for _, table in folder.batches(DEFAULT, ["id"]) for i in table["id"].to_pylist()]


def dataset_images(folder: Folder, ids: Sequence[str] | None = None) -> Iterator[ImageFile]:
    """`ids` are its `dataset_ids`, if those are at hand."""
    return map(ImageFile._make, images_of(folder, dataset_ids(folder) if ids is None else ids))


def cached_prompts(model: TextModel, folder: Path) -> TextEmbeddings:
    """The embeddings of the model's prompts. It is loaded only if the cache lacks some."""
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


def cached_features(
    images: Callable[[], Iterable[ImageFile]],
    extractors: Mapping[str, Extractor],
    folder: Path,
    ray: str | None = None,
) -> Features:
    """`images` is called once to learn their keys, and again if some are not in the cache."""
    if ray:
        extractors = {
            name: extractor.on_cluster() if isinstance(extractor, Pretrained) else extractor
            for name, extractor in extractors.items()
        }
    keys = [content_key(image.content) for image in images()]
    caches, missing = {}, {}
    for name, extractor in extractors.items():
        caches[name], missing[name] = open_cache(folder / extractor.key, keys)
    if count := len(set().union(*missing.values())):
        with bar("Extracting features", count) as advance:
            chunks = _chunks(zip(images(), keys, strict=True), missing)
            for chunk, found in _extract(chunks, extractors, ray):
                for name, cells in found.items():
                    caches[name].add([chunk.keys[i] for i in chunk.lacking[name]], cells)
                advance(len(chunk.keys))
    return Features({name: cache.cells(keys) for name, cache in caches.items()})


class Extraction:
    """Runs extractors on images, loading each when it is first needed."""

    def __init__(self, extractors: Mapping[str, Extractor]) -> None:
        self._extractors = extractors
        self._loaded: dict[str, Extract] = {}

    def __call__(self, chunk: Chunk) -> dict[str, np.ndarray]:
        for name in sorted(chunk.lacking.keys() - self._loaded.keys()):
            self._loaded[name] = self._extractors[name].load()
        pixels = np.stack(list(thread_map(_pixels, chunk.images)))
        return {name: self._loaded[name](pixels[rows]) for name, rows in chunk.lacking.items()}

    def features(self, images: list[ImageFile]) -> Features:
        """The features of a few images, past the cache."""
        found = self(Chunk(images, [], {n: list(range(len(images))) for n in self._extractors}))
        return Features({name: Cells.of(cells) for name, cells in found.items()})


def _pixels(image: ImageFile) -> np.ndarray:
    whole = decode(image.content, image.name)
    return np.asarray(whole.resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=3))


def _chunks(
    images: Iterable[tuple[ImageFile, bytes]], missing: Mapping[str, set[bytes]]
) -> Iterator[Chunk]:
    def each_once() -> Iterator[tuple[ImageFile, bytes]]:
        left = set().union(*missing.values())
        for image, key in images:
            if key in left:
                if content_key(image.content) != key:
                    raise ChangedMeanwhile(image.name)
                left.remove(key)
                yield image, key

    wanted = each_once()
    while some := list(islice(wanted, CHUNK)):
        keys = [key for _, key in some]
        lacking = {
            name: rows
            for name, absent in missing.items()
            if (rows := [row for row, key in enumerate(keys) if key in absent])
        }
        yield Chunk([image for image, _ in some], keys, lacking)


def _extract(
    chunks: Iterable[Chunk], extractors: Mapping[str, Extractor], ray: str | None
) -> Iterable[tuple[Chunk, dict[str, np.ndarray]]]:
    if ray is None:
        extraction = Extraction(extractors)
        return ((chunk, extraction(chunk)) for chunk in chunks)
    from ...parallel.cluster import spread

    on_gpu = any(isinstance(e, Pretrained) and e.device == "cuda" for e in extractors.values())
    return spread(ray, partial(Extraction, extractors), chunks, gpus=int(on_gpu))
