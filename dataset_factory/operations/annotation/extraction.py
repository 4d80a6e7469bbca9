"""From image files to cached cell features, here or on a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import safetensors.numpy
from PIL import Image

from ...annotators.features.backbone import Backbone
from ...annotators.features.cache import FeatureCache, content_key
from ...annotators.features.cells import BACKBONE, SIDE, Cells, Extractor, Features, joined
from ...folder import Folder
from ...parallel.progress import bar
from ...parallel.threads import thread_map
from ...schemas.errors import DatasetFactoryError
from ...schemas.files import write_atomically
from ...schemas.manifest import DEFAULT
from ...schemas.vocabulary import positions
from ...sources.images.files import decode

#: Images that are extracted and stored at a time. A killed run loses no more.
CHUNK = 64


class ImageFile(NamedTuple):
    """`name` is for messages."""

    name: str
    content: bytes


class Chunk(NamedTuple):
    """Images, their cache keys, and the extractors that lack some of them."""

    images: list[ImageFile]
    keys: list[bytes]
    extractors: list[str]


@dataclass(frozen=True)
class DatasetFeatures:
    """The features of a dataset's rows. They serve all of its configs."""

    ids: Sequence[str]
    features: Features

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
    cache = folder.cache / "features"
    return DatasetFeatures(
        _ids(folder), cached_features(lambda: dataset_images(folder), extractors, cache, ray)
    )


def dataset_images(folder: Folder) -> Iterator[ImageFile]:
    for _, table in folder.batches(DEFAULT, ["id", "image"]):
        contents = pc.struct_field(table["image"], "bytes").to_pylist()
        yield from map(ImageFile, table["id"].to_pylist(), contents)


def pooled_features(
    folder: Folder, backbone: Backbone, ids: Iterable[str], ray: str | None = None
) -> np.ndarray:
    """(rows, C) float32: the mean of each image's cells.

    They are kept under the shards' hashes, since finding them again would read every image.
    """
    shards = folder.manifest.config(DEFAULT).model_dump_json(include={"splits"})
    name = f"pooled-{content_key(shards.encode()).hex()}.safetensors"
    file = folder.cache / "features" / backbone.key / name
    if not file.exists():
        found = dataset_features(folder, {BACKBONE: backbone}, ray).features
        means = (batch.backbone.read().mean(dim=1).numpy() for batch in found.batches(16))
        pooled = joined(len(found), means)
        write_atomically(file, safetensors.numpy.save({"pooled": pooled}))
    return safetensors.numpy.load_file(file)["pooled"][positions(ids, _ids(folder), "ids")]


def _ids(folder: Folder) -> list[str]:
    return [i for _, table in folder.batches(DEFAULT, ["id"]) for i in table["id"].to_pylist()]


def cached_features(
    images: Callable[[], Iterable[ImageFile]],
    extractors: Mapping[str, Extractor],
    cache: Path,
    ray: str | None = None,
) -> Features:
    """`images` is called once to learn their keys, and again if some are not in the cache."""
    caches = {name: FeatureCache(cache / extractor.key) for name, extractor in extractors.items()}
    keys = [content_key(image.content) for image in images()]
    if missing := {key for key in keys if not all(key in c for c in caches.values())}:
        with bar("Extracting features", len(missing)) as advance:
            chunks = _chunks(zip(images(), keys, strict=True), missing, caches)
            for chunk, found in _extract(chunks, extractors, ray):
                for name, cells in found.items():
                    caches[name].add(chunk.keys, cells)
                advance(len(chunk.keys))
    return Features({name: cache.cells(keys) for name, cache in caches.items()})


class Extraction:
    """Runs extractors on images, loading each when it is first needed."""

    def __init__(self, extractors: Mapping[str, Extractor]) -> None:
        self._extractors = extractors
        self._loaded: dict[str, Callable[[np.ndarray], np.ndarray]] = {}

    def __call__(self, chunk: Chunk) -> dict[str, np.ndarray]:
        return self._run(chunk.images, chunk.extractors)

    def features(self, images: Iterable[ImageFile]) -> Features:
        """The features of a few images, past the cache."""
        found = self._run(images, self._extractors)
        return Features({name: Cells.of(cells) for name, cells in found.items()})

    def _run(self, images: Iterable[ImageFile], names: Iterable[str]) -> dict[str, np.ndarray]:
        for name in set(names) - set(self._loaded):
            self._loaded[name] = self._extractors[name].load()
        pixels = np.stack(list(thread_map(_pixels, images)))
        return {name: self._loaded[name](pixels) for name in names}


def _pixels(image: ImageFile) -> np.ndarray:
    whole = decode(image.content, image.name)
    return np.asarray(whole.resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=3))


def _chunks(
    images: Iterable[tuple[ImageFile, bytes]],
    missing: set[bytes],
    caches: Mapping[str, FeatureCache],
) -> Iterator[Chunk]:
    def each_once() -> Iterator[tuple[ImageFile, bytes]]:
        for image, key in images:
            if key in missing:
                missing.remove(key)
                yield image, key

    wanted = each_once()
    while some := list(islice(wanted, CHUNK)):
        keys = [key for _, key in some]
        lacking = [name for name, cache in caches.items() if not all(k in cache for k in keys)]
        yield Chunk([image for image, _ in some], keys, lacking)


def _extract(
    chunks: Iterable[Chunk], extractors: Mapping[str, Extractor], ray: str | None
) -> Iterable[tuple[Chunk, dict[str, np.ndarray]]]:
    if ray is None:
        extraction = Extraction(extractors)
        return ((chunk, extraction(chunk)) for chunk in chunks)
    from ...parallel.cluster import spread

    on_gpu = any(isinstance(e, Backbone) and "cuda" in e.device for e in extractors.values())
    return spread(ray, partial(Extraction, extractors), chunks, gpus=int(on_gpu))
