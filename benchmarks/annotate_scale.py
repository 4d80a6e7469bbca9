"""Time and peak memory of `annotate` on a dataset that is repeated up to a given size.

    python benchmarks/annotate_scale.py DIR WORK --rows 11788 [--method zsla] [--backbone NAME]

Every copy of an image gets other bytes, so that the feature cache is as large as a real one. Its
features are copied instead of extracted: extraction holds one small chunk at a time.
"""

import argparse
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import pyarrow as pa
from measuring import measure

from dataset_factory.annotators.features.cache import FeatureCache, content_key
from dataset_factory.folder import Folder
from dataset_factory.operations.annotation.job import Annotation
from dataset_factory.pages.editing import create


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, metavar="DIR")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--rows", type=int, action="append", required=True)
    parser.add_argument("--method", default="zsla")
    parser.add_argument("--backbone")
    options = parser.parse_args()
    backbone = ["--backbone", options.backbone] if options.backbone else []
    for rows in options.rows:
        path = options.work / f"{options.method}-{rows}"
        repeat(options.source, path, rows, options.method, options.backbone)
        cost = measure("annotate", path, "--method", options.method, *backbone)
        print(f"{rows:,} rows: {cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB", flush=True)
        shutil.rmtree(path)


if __name__ == "__main__":
    main()
