"""A dataset as questions to answer: what several benchmarks share."""

import argparse
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.metrics import f1_score

from dataset_factory import Folder
from dataset_factory.annotators.features.extraction import DatasetFeatures
from dataset_factory.labelling.job import Annotation
from dataset_factory.schemas.labels import Labels, Locations
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from dataset_factory.sources.vocabulary.reading import read_vocabulary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset")
    parser.add_argument("--subject", help="what the photos show")
    parser.add_argument("--vocabulary", help="a file that describes the dataset's answers")
    parser.add_argument(
        "--pairs-as", nargs=2, metavar="QUESTION", help="ask for the adjective and the part apart"
    )


@dataclass(frozen=True)
class Task:
    folder: Folder
    vocabulary: Vocabulary
    labels: Labels

    @classmethod
    def of(cls, options: argparse.Namespace) -> Self:
        folder = Folder.open(options.dataset)
        vocabulary, labels = folder.manifest.vocabulary, folder.labels()
        if options.pairs_as:
            vocabulary, labels = _two_questions(vocabulary, labels, options.pairs_as)
        if options.vocabulary:
            vocabulary = read_vocabulary(options.vocabulary)
        vocabulary = vocabulary.replace(subject=options.subject or vocabulary.subject)
        labels = labels.select(vocabulary.names)
        return cls(folder, vocabulary.with_seen(vocabulary.names), labels)

    @cached_property
    def train(self) -> np.ndarray:
        return self.labels.split == "train"

    @cached_property
    def truth(self) -> np.ndarray:
        return self.answers(self.labels.attributes)

    @cached_property
    def _features(self) -> dict[str, DatasetFeatures]:
        return {}

    def features(self, method: str) -> DatasetFeatures:
        if method not in self._features:
            self._features[method] = Annotation.of(self.vocabulary, method).features(self.folder)
        return self._features[method]

    def keeping(self, rows: np.ndarray, columns: list[int] | slice = slice(None)) -> np.ndarray:
        """Labels (N, A) that are unknown but in these rows and columns."""
        given = np.full_like(self.labels.attributes, -1)
        cells = np.ix_(rows, np.arange(given.shape[1])[columns])
        given[cells] = self.labels.attributes[cells]
        return given

    def predict(self, method: str, given: np.ndarray, seed: int = 0) -> np.ndarray:
        """The method's labels (N, A), from the `given` ones."""
        classes = self.folder.manifest.classes
        job = Annotation.of(self.vocabulary, method, classes=classes, seed=seed)
        return job.run(replace(self.labels, attributes=given), self.features(method)).attributes

    def answers(self, labels: np.ndarray) -> np.ndarray:
        """(N, Q): the number of each question's option, 0 for no and 1 for yes, or else -1."""
        found = []
        for question in self.vocabulary.questions:
            own = labels[:, question.columns]
            chosen = np.where((own == 1).any(axis=1), own.argmax(axis=1), -1)
            found += [chosen] if question.kind == "one" else list(own.T)
        return np.stack(found, axis=1)

    def measures(self, answers: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(2, Q): each question's accuracy and mean F1 over its options, in the mask `rows`."""
        found = []
        for guess, truth in zip(answers[rows].T, self.truth[rows].T, strict=True):
            guess, truth = guess[truth >= 0], truth[truth >= 0]
            f1 = f1_score(truth, guess, labels=np.unique(truth), average="macro")
            found.append([np.mean(guess == truth), f1])
        return np.transpose(found)


def _two_questions(
    vocabulary: Vocabulary, labels: Labels, names: list[str]
) -> tuple[Vocabulary, Labels]:
    groups, columns = [], []
    for question, side in zip(names, ("adjective", "part"), strict=True):
        words = np.array([getattr(attribute, side) for attribute in vocabulary.attributes])
        groups.append([f"{question}::{word}" for word in dict.fromkeys(words)])
        columns += [
            labels.attributes[:, words == word].max(axis=1) for word in dict.fromkeys(words)
        ]
    attributes = [Attribute(name=name) for group in groups for name in group]
    asked = Vocabulary(attributes=attributes, one_of=groups)
    given, nowhere = np.stack(columns, axis=1), Locations.empty()
    return asked, replace(labels, names=asked.names, attributes=given, locations=nowhere)
