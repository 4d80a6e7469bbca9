"""Time and memory of the commands on very many linked photos.

    python benchmarks/large.py DATASET WORK --rows 1000000 [COMMAND ...]

The photos are tiny and synthetic, and each is different. Each stands for one of DATASET's, whose
cached features are copied in for it: 24 GB for a million. The first of them have DATASET's labels,
or with `--labelled N` so many. WORK is kept, and a later run goes on with it.
"""

import argparse
import io
import os
import time
from pathlib import Path

import numpy as np
from measuring import show
from PIL import Image
from review import time_page

from dataset_factory import Folder
from dataset_factory.annotators.features.cache import FeatureCache
from dataset_factory.folder.features import feature_keys
from dataset_factory.labelling.job import Annotation

BATCH = 5000


def name_of(number: int) -> str:
    return f"{number // BATCH:03}/{number:07}.png"


def write_photos(source: Folder, work: Path, rows: int, labelled: int | None) -> None:
    rng = np.random.default_rng(0)
    for number in range(rows):
        pixels = rng.integers(0, 256, (4, 4, 3), np.uint8)
        Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
        (path := work / "photos" / name_of(number)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.getvalue())
    table = source.to_pandas()[[question.name for question in source.manifest.vocabulary.questions]]
    table = table.iloc[np.arange(labelled or len(table)) % len(table)]
    table.index = [name_of(number) for number in range(len(table))]
    table.to_csv(work / "labels.csv", index_label="image")


def copy_features(source: Folder, large: Folder) -> None:
    job = Annotation.prepare(source.manifest)
    found, keys = job.features(source).features, feature_keys(large)
    rows = np.array([int(Path(name).stem) for name in large.labels().ids]) % len(found)
    for name, extractor in job.extractors.items():
        cache = FeatureCache(large.cache / "features" / extractor.key)
        for start in range(0, len(keys), BATCH):
            cache.add(keys[start : start + BATCH], found[name].stored(rows[start : start + BATCH]))


def main(source: Folder, work: Path, rows: int, labelled: int | None, only: list[str]) -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    data, question = work / "dataset", source.manifest.vocabulary.questions[0]
    if not data.exists():
        write_photos(source, work, rows, labelled)
        given = work / "photos", data, "--labels", work / "labels.csv", "--link", "--all-images"
        show("import folder", "import", "folder", *given)
        copy_features(source, Folder.open(data))
    (edit := work / "edit.csv").write_text(
        f"image,{question.name}\n{name_of(rows - 1)},{(question.options or ['yes'])[0]}\n"
    )
    Image.effect_noise((8, 8), 50).save(new := work / f"new-{time.time_ns()}.png")
    commands: dict[str, list[object]] = {
        "info": [],
        "relabel": [edit],
        "undo": [],
        "annotate": [],
        "fill": [],
        "suggest": [],
        "accuracy": ["--sample", 100],
        "audit": [],
        "search": ["--like", name_of(0)],
        "export table": [work / "answers.csv", "--config", "factored", "--overwrite"],
        "report": ["--out", work / "report.html"],
        "validate": [],
        "publish": ["user/repo", "--dry-run"],
        "evaluate attributes": ["--config", "factored"],
        "results": [],
        "export csv": [work / "labels-out.csv", "--overwrite"],
        "subset": [work / "subset", "--count", 1000],
        "diff": [data],
        "relink": [work / "photos"],
        "noise": ["--walr", 0.3],
        "rename": [question.name, "renamed"],
        "remove": [name_of(rows - 2)],
        "add": [new],
        "refresh": ["--dry-run"],
        "purge": [],
        "duplicates": [],
    }
    for name, arguments in commands.items():
        if name in only or not only:
            show(name, *name.split(), data, *arguments)
    if "review" in only or not only:
        time_page(data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Folder.open, metavar="DATASET")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("only", nargs="*", metavar="COMMAND")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--labelled", type=int)
    main(**vars(parser.parse_intermixed_args()))
