"""How right `factored` is on the test objects of a fully labelled dataset of objects.

python benchmarks/objects.py DIR [--labelled 0 30 100] [--train 300] [--parts colour piece]

It looks at `--train` random train objects, and labels some of those, in several `--draws`.
`--parts` scores each half of a category such as `white-rook`, and then also asks the halves as two
questions about a `--subject`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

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
        job = Annotation.of(
            asked.with_seen(asked.names), rendered=is_rendered(folder.manifest), of_objects=True
        )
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labelled", type=int, nargs="+", default=[0, 30, 100])
    parser.add_argument("--train", type=int, default=300)
    parser.add_argument("--test", type=int, help="At most so many test objects.")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--parts", nargs="+")
    parser.add_argument("--subject")
    answers(parser.parse_args())
