"""A dataset without photos, a model with known mistakes, and somebody who knows the answers."""

import numpy as np
import pandas as pd

import dataset_factory as df
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary

COLOURS = ["colour::red", "colour::blue", "colour::green"]
VOCABULARY = Vocabulary(
    attributes=[Attribute(name=name, seen=True) for name in [*COLOURS, "worn"]], one_of=[COLOURS]
)


class World:
    """The config `model` has calibrated scores: each true answer is drawn from them."""

    def __init__(self, root, count=600, vocabulary=VOCABULARY, split="train"):
        self.root, rng = root, np.random.default_rng(0)
        self.ids = [f"photo-{number:04}" for number in range(count)]
        colour, worn = rng.dirichlet([0.12] * 3, count), rng.beta(0.12, 0.2, count)
        self.scores = pd.DataFrame(np.c_[colour, worn], self.ids, vocabulary.names)
        true = np.eye(3)[(colour.cumsum(axis=1) > rng.random((count, 1))).argmax(axis=1)]
        self.truth = pd.DataFrame(
            np.c_[true, rng.random(count) < worn].astype(int), self.ids, vocabulary.names
        )
        self.right = pd.DataFrame(
            {
                "colour": colour.argmax(axis=1) == true.argmax(axis=1),
                "worn": (worn >= 0.5) == self.truth["worn"],
            }
        )
        rows = [
            {"id": row, "attributes": {}, "split": split, "features": rng.normal(size=200)}
            for row in self.ids
        ]
        df.write_dataset(root, rows, vocabulary=vocabulary)
        self.import_scores("model")

    def import_scores(self, name):
        self.scores.to_csv(file := self.root.parent / "scores.csv", index_label="id")
        df.import_scores(self.root, file, name)

    def answer(self, ids, columns=slice(None)):
        self.truth.loc[list(ids), columns].to_csv(
            file := self.root.parent / "answers.csv", index_label="id"
        )
        df.relabel(self.root, file)

    def answer_sample(self, size, config=None):
        self.answer(ids := df.accuracy(self.root, config, sample=size, seed=0).to_label)
        return ids

    def true_accuracy(self, question):
        """Of the model's answers on the photos that have no given one."""
        labels = df.Folder.open(self.root).labels()
        unknown = labels.attributes[:, 0 if question == "colour" else 3] < 0
        return self.right.loc[labels.ids[unknown], question].mean()
