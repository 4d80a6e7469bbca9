"""How right `factored` is on the test objects, and what importing many boxes costs.

python benchmarks/objects.py answers DIR [--labelled 0 30 100] [--train 300] [--test N]
    [--parts colour piece] [--subject TEXT]
python benchmarks/objects.py import WORK [--photos 10000]

`answers` takes a fully labelled dataset of objects. It looks at `--train` random train objects,
and labels some of those, drawn three times. `--parts` scores each half of a category such as
`white-rook`, and then asks the halves as two questions too.
`import` draws photos of 640 × 480 with ten boxes each.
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
from dataset_factory.labelling.choices import is_rendered
from dataset_factory.labelling.job import Annotation
from dataset_factory.schemas.answers import to_answers
from dataset_factory.schemas.vocabulary import Vocabulary
from dataset_factory.sources.labels.reading import read_answers


def answers(given: argparse.Namespace) -> None:
    folder, rng = df.Folder.open(given.folder), np.random.default_rng(0)
    labels, words = folder.labels(), folder.manifest.vocabulary
    train = rng.permutation(np.flatnonzero(labels.split == "train"))[: given.train]
    test = rng.permutation(np.flatnonzero(labels.split != "train"))[: given.test]
    labels, loaded = labels.take(np.r_[train, test]), {}
    photos = dataset_photos(folder).only(labels.ids)

    def table(attributes: np.ndarray, asked: Vocabulary) -> pd.DataFrame:
        found = pd.DataFrame(to_answers(attributes, asked), None, [q.name for q in asked.questions])
        if given.parts and "category" in found:
            pattern = "-".join(f"(?P<{name}>.+)" for name in given.parts)
            return found["category"].str.extract(pattern)
        return found

    truth, ways = table(labels.attributes, words), [(words, labels.attributes)]
    if given.parts:
        parts = read_answers(truth)
        ways.append((parts.vocabulary.replace(subject=given.subject), parts.attributes))
    print(f"{len(train)} train objects, {len(test)} test objects: {', '.join(truth)}")
    for asked, attributes in ways:
        print("Asked:", *(question.name for question in asked.questions))
        job = Annotation.of(asked.with_seen(asked.names), rendered=is_rendered(folder.manifest))
        features = photos.features(job.extractors, loaded)
        for count in given.labelled:
            right = []
            for _ in range(given.draws if 0 < count < len(train) else 1):
                known = np.isin(np.arange(len(labels)), rng.permutation(len(train))[:count])
                hidden = np.where(known[:, None], attributes, -1)
                some = replace(labels, names=asked.names, attributes=hidden)
                fitted = (job if count else job.with_seen([])).fit(some, features)
                guessed = table(fitted.predict(features.of(labels.ids[len(train) :])).labels, asked)
                right.append((guessed.to_numpy() == truth.to_numpy()[len(train) :]).mean(axis=0))
            figures = zip(np.mean(right, 0), np.min(right, 0), np.max(right, 0), strict=True)
            print(count, *("{:.3f} ({:.3f} to {:.3f})".format(*f) for f in figures), flush=True)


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
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--parts", nargs="+")
    parser.add_argument("--subject")
    parser.add_argument("--photos", type=int, default=10_000)
    arguments = parser.parse_args()
    {"answers": answers, "import": importing}[arguments.job](arguments)
