"""How right `factored` is on the test objects, and what importing many boxes costs.

python benchmarks/objects.py answers DIR [--labelled 0 30 100] [--train 300] [--test N]
    [--parts colour piece] [--subject TEXT]
python benchmarks/objects.py import WORK [--photos 10000]

`answers` takes a fully labelled dataset of objects. It looks at `--train` random train objects,
and labels some of those, drawn five times. `--parts` reads a category such as `white-rook` as the
answers to several questions. `import` draws photos of 640 × 480 with ten boxes each.
"""

import argparse
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import show
from PIL import Image

import dataset_factory as df
from dataset_factory.folder.features import dataset_photos
from dataset_factory.labelling.job import Annotation
from dataset_factory.schemas.answers import to_answers
from dataset_factory.sources.labels.reading import read_answers

DRAWS = 5


def answers(given: argparse.Namespace) -> None:
    folder, rng = df.Folder.open(given.folder), np.random.default_rng(0)
    labels, words = folder.labels(), folder.manifest.vocabulary
    truth = folder.to_pandas()[[question.name for question in words.questions]]
    if given.parts:
        truth = truth["category"].str.extract("^" + "-".join(["(.+)"] * len(given.parts)) + "$")
        truth.columns = given.parts
        parts = read_answers(truth.reset_index(drop=True))
        words = parts.vocabulary
        labels = replace(labels, names=words.names, attributes=parts.attributes)
    words = words.replace(subject=given.subject).with_seen(words.names)
    tested = labels.split != "train"
    if given.test_photos:
        tested &= pd.Series(labels.photo).str.startswith(given.test_photos).to_numpy()
    train = rng.permutation(np.flatnonzero(labels.split == "train"))[: given.train]
    test = rng.permutation(np.flatnonzero(tested))[: given.test]
    labels, truth = labels.take(np.r_[train, test]), truth.iloc[test]
    job = Annotation.of(words, rendered=given.rendered)
    features = dataset_photos(folder).only(labels.ids).features(job.extractors)
    print(f"{len(train)} train objects, {len(test)} test objects: {', '.join(truth)}")
    for count in given.labelled:
        right = []
        for _ in range(DRAWS if 0 < count < len(train) else 1):
            known = np.isin(np.arange(len(labels)), rng.permutation(len(train))[:count])
            some = replace(labels, attributes=np.where(known[:, None], labels.attributes, -1))
            fitted = (job if count else job.with_seen([])).fit(some, features)
            guessed = fitted.predict(features.of(truth.index)).labels
            right.append((to_answers(guessed, words) == truth.to_numpy()).mean(axis=0))
        figures = zip(np.mean(right, 0), np.min(right, 0), np.max(right, 0), strict=True)
        print(count, *("{:.3f} ({:.3f} to {:.3f})".format(*own) for own in figures), flush=True)


def importing(given: argparse.Namespace) -> None:
    (home := given.folder / "photos").mkdir(parents=True, exist_ok=True)
    rng, images, boxes = np.random.default_rng(0), [], []
    scene = Image.fromarray(rng.integers(0, 256, (400, 400, 3), np.uint8)).resize((2000, 2000))
    for number in range(given.photos):
        left, top = number % 1000, 10 * (number // 1000)
        if not (file := home / f"{number}.jpg").exists():
            scene.crop((left, top, left + 640, top + 480)).save(file, quality=85)
        images.append({"id": number, "file_name": file.name, "width": 640, "height": 480})
        for box in rng.uniform((0, 0, 10, 10), (440, 280, 200, 200), (10, 4)).round(2).tolist():
            facts = {"id": len(boxes), "image_id": number, "category_id": int(rng.integers(20))}
            boxes.append({**facts, "bbox": box, "attributes": {"worn": bool(rng.integers(2))}})
    kinds = [{"id": number, "name": f"kind {number}"} for number in range(20)]
    coco = {"images": images, "annotations": boxes, "categories": kinds}
    (labels := given.folder / "boxes.json").write_text(json.dumps(coco))
    for options in ([], ["--link"]):
        shutil.rmtree(root := given.folder / "dataset", ignore_errors=True)
        what = f"import objects, {len(boxes):,} boxes {' '.join(options)}"
        show(what, "import", "objects", home, root, "--labels", labels, *options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["answers", "import"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labelled", type=int, nargs="+", default=[0, 30, 100])
    parser.add_argument("--train", type=int, default=300)
    parser.add_argument("--test", type=int, help="At most so many test objects.")
    parser.add_argument("--test-photos", help="Test only on photos whose names start so.")
    parser.add_argument("--parts", nargs="+")
    parser.add_argument("--subject")
    parser.add_argument("--rendered", action="store_true", help="Use no text model.")
    parser.add_argument("--photos", type=int, default=10_000)
    arguments = parser.parse_args()
    {"answers": answers, "import": importing}[arguments.job](arguments)
