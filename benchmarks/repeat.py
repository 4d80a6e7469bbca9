"""A large dataset for the other benchmarks, made by repeating a smaller one.

    python benchmarks/repeat.py DIR OUT --rows 48000 [--method zsla] [--backbone NAME]

Every copy of an image gets other bytes, so that the feature cache is as large as a real one: 1.1 GB
at 48,000 rows. The method's features are copied instead of extracted.
"""

import argparse
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import pyarrow as pa

from dataset_factory.annotators.features.cache import FeatureCache, content_key
from dataset_factory.annotators.registry import DEFAULT_METHOD
from dataset_factory.editing import create
from dataset_factory.folder import Folder
from dataset_factory.labelling.job import Annotation


def repeat(source: Path, path: Path, rows: int, method: str, backbone: str | None) -> None:
    folder = Folder.open(source)
    job = Annotation.prepare(folder.manifest, method, backbone=backbone)
    extractors, features = job.extractors, job.features(folder)
    root = path / folder.cache.name / "features"
    caches = {name: FeatureCache(root / extractor.key) for name, extractor in extractors.items()}

    def copy(table: pa.Table, turn: int) -> pa.Table:
        ids, schema = table["id"].to_pylist(), table.schema
        files = [image["bytes"] + b"%d" % turn for image in table["image"].to_pylist()]
        for name, cells in features.of(ids).cells.items():
            caches[name].add([content_key(file) for file in files], cells.store[cells.slots])
        changed = {"id": [f"{i}-{turn}" for i in ids], "image": [{"bytes": f} for f in files]}
        return pa.table({name: changed.get(name, table[name]) for name in schema.names}, schema)

    def tables() -> Iterator[tuple[str, pa.Table]]:
        left = rows
        for turn in count():
            for split, table in folder.batches():
                yield split, copy(table.slice(0, left), turn)
                if (left := left - len(table)) <= 0:
                    return

    with create(path, folder.manifest.replace(configs={}, assets={})) as editor:
        editor.add_config("default", tables(), folder.manifest.config("default").provenance)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, metavar="DIR")
    parser.add_argument("path", type=Path, metavar="OUT")
    parser.add_argument("--rows", type=int, required=True)
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--backbone")
    repeat(**vars(parser.parse_args()))
