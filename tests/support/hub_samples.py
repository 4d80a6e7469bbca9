"""Small datasets to publish, report on and export, made from the toy shapes."""

import io
import json

import numpy as np
import pyarrow as pa
from PIL import Image
from safetensors.numpy import save

from dataset_factory import Folder
from dataset_factory.editing import create, edit
from dataset_factory.hub.access import open_dataset
from dataset_factory.pages.charts import sweep_png
from dataset_factory.schemas.columns import IMAGE
from dataset_factory.schemas.labels import Labels, Locations
from dataset_factory.schemas.manifest import Provenance, Source

AWKWARD_NAMES = (
    "<script>alert(1)</script>",
    "a: b | c",
    "</script><img src=x onerror=alert(2)>",
    "[link](https://example.invalid) *bold* `code` $x$",
    "two\n---\nlines <!-- end: summary -->",
    "{{ 7 * 7 }} & 'é' \"鳥\"",
)


def rows_of(path, config="default"):
    """A config's rows by split, straight from the files of a folder or a repository."""
    found = {}
    for split, table in open_dataset(path).batches(config):
        found.setdefault(split, []).extend(table.to_pylist())
    return found


def make_photos(toy, path, photos, **jpeg):
    """The toy dataset as if it were imported from JPEG files, which are written to `photos`."""
    folder = Folder.open(toy)

    def imported(table):
        names = [
            f"bird {label}/{name}.jpg"
            for name, label in zip(*_lists(table, "id", "label"), strict=True)
        ]
        for name, image in zip(names, table["image"].to_pylist(), strict=True):
            (photos / name).parent.mkdir(parents=True, exist_ok=True)
            Image.open(io.BytesIO(image["bytes"])).save(photos / name, **jpeg)
        images = pa.array([{"bytes": (photos / name).read_bytes()} for name in names], IMAGE)
        table = table.drop_columns("image").append_column("image", images)
        return table.append_column("file_name", pa.array(names))

    source = Source(kind="folder", title="Own photos")
    with create(path, folder.manifest.replace(source=source, configs={}, assets={})) as editor:
        rows = ((split, imported(table)) for split, table in folder.batches())
        editor.add_config("default", rows, folder.manifest.config("default").provenance)
    return path


def _lists(table, *names):
    return [table[name].to_pylist() for name in names]


def add_annotation(path, name="guessed", seed=0, parent="default"):
    """A config such as an annotator writes, whose scores are the labels with some noise."""
    rng = np.random.default_rng(seed)

    def guess(labels):
        scores = np.clip(
            0.5 * labels.attributes + rng.uniform(0, 0.6, labels.attributes.shape), 0, 1
        )
        peaks = rng.uniform(0.1, 0.9, (*scores.shape, 2))
        row, attribute = np.nonzero(scores > 0.55)
        return Labels(
            *(labels.names, labels.ids, labels.split, labels.label),
            attributes=(scores > 0.55).astype(np.int8),
            locations=Locations(row, attribute, peaks[row, attribute]),
            scores=scores,
            peaks=peaks,
        )

    with edit(path) as editor:
        source = editor.folder.labels(parent)
        top = [source.ids[source.split != "train"].tolist()] * len(source.names)
        maps = rng.integers(0, 256, (len(top), len(top[0]), 7, 7), np.uint8)
        editor.add_config(
            name,
            editor.relabelled(parent, guess),
            Provenance(
                kind="annotation",
                description="Model-labelled.",
                command=("annotate", "DIR", "--name", name),
                parent=parent,
                seed=seed,
            ),
            extras={"responses.safetensors": save({"maps": maps}, {"ids": json.dumps(top)})},
        )


def sweep_runs(seed=0):
    rng = np.random.default_rng(seed)
    return [
        {
            **{"method": method, "walr": walr, "seed": run, "harmonic": None},
            **{k: rng.normal(top - walr / 5, 0.01) for k in ("mauroc", "map50", "mla", "f1")},
        }
        for method, top in (("zsla", 0.85), ("factored", 0.95))
        for walr in (0.0, 0.3, 0.5)
        for run in range(3)
    ]


def add_results(path, config="guessed"):
    """Made-up results of every evaluator, in the form in which the manifest holds them."""
    means = {"mauroc": 0.912, "map50": 0.834, "mla": None, "f1": 0.756, "attributes": 3}
    curve = {"seen": [90, 80, 50, 0], "unseen": [0, 40, 60, 70]}
    gzsl = {"zsl": 71.2, "seen": 80.1, "unseen": 40.2, "harmonic": 53.5, "curve": curve}
    with edit(path) as editor:
        labels = editor.folder.labels(config)
        each = [
            {"name": name, "seen": index % 3 != 2, "positives": 9, "auroc": 0.5 + index / 20}
            for index, name in enumerate(labels.names)
        ]
        suspect = {"id": labels.ids[-1], "attribute": labels.names[0], "given": 1, "suggested": 0}
        results = {
            "attributes": {"seen": means, "novel": means, "per_attribute": each},
            "audit": {"estimated_rate": 0.123, "suspects": [{**suspect, "probability": 0.987}]},
            "gzsl": {"eszsl": gzsl, "cada-vae": {**gzsl, "intervals": {"harmonic": 1.26}}},
            "forest": {"propagated": {"zsl": 38.6, "intervals": {}, "seeds": 1}},
        }
        for evaluator, result in results.items():
            editor.put_result(config, evaluator, result)
        editor.put_result("default", "sweep", {"runs": sweep_runs()})
        plot = editor.add_file("assets", "sweep.png", sweep_png(sweep_runs()))
        editor.manifest = editor.manifest.replace(assets={**editor.manifest.assets, "sweep": plot})
