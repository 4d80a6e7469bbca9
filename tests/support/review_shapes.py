"""A dataset with every kind of question, and a review server whose model is known in advance."""

from dataclasses import replace

import numpy as np
from PIL import Image

import dataset_factory as df
from dataset_factory.editing import edit
from dataset_factory.folder.review_record import ReviewRecord
from dataset_factory.review.learner import Learner, Model
from dataset_factory.schemas.answers import to_answers
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support.answers import from_answers

MARKUP = "</script><img src=x onerror=alert(1)> $x"
COLOURS = ("red", "green", "blue")
NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
QUESTIONS = ("colour", "bar", "width", "number", "extras")
#: The first photos came with answers. The audit doubts the colour of the first three.
PHOTOS, GIVEN = 130, 6
_GROUPS = {"colour": COLOURS, "width": ("thin", "wide"), "number": NUMBERS}
_NAMES = {name: [f"{name}::{option}" for option in options] for name, options in _GROUPS.items()}
VOCABULARY = Vocabulary(
    attributes=[
        Attribute(name=name, seen=True, description=MARKUP if name == "colour::red" else None)
        for name in (
            *(*_NAMES["colour"], "bar", *_NAMES["width"], *_NAMES["number"]),
            *("extras::dot", f"extras::{MARKUP}"),
        )
    ],
    one_of=list(_NAMES.values()),
    only_for={"width": {"bar": ["yes"]}},
)


def name_of(number):
    return f"p{number:03}.png"


def guess(photo):
    """The model's answers for a photo, by question."""
    n = int(photo[1:4])
    bar, width = ("yes", "thin") if n % 2 else ("no", "not applicable")
    return dict(zip(QUESTIONS, (COLOURS[n % 3], bar, width, NUMBERS[n % 12], "dot"), strict=True))


def _labels(photos, vocabulary):
    names = [question.name for question in vocabulary.questions]
    answers = [[own[name] for name in names] for own in map(guess, photos)]
    return from_answers(np.array(answers, object), vocabulary)


def make_shapes(path, vocabulary=VOCABULARY):
    photos = [name_of(number) for number in range(PHOTOS)]
    labels = _labels(photos, vocabulary)
    labels[GIVEN:] = -1
    rows = [
        {
            "id": photo,
            "image": Image.new("RGB", (32, 24), (n, 200 - n, 80 * (n % 3))),
            "split": "train",
            "attributes": own.tolist(),
        }
        for n, (photo, own) in enumerate(zip(photos, labels, strict=True))
    ]
    df.write_dataset(path, rows, vocabulary=vocabulary, source=MARKUP)
    put_audit(path, [(0, True, 0.9), (1, False, 0.3), (2, False, 0.2)])
    return path


def put_audit(path, doubts):
    """For each (photo, whether a change is advised, probability), two entries, as `audit` has."""
    suspects = []
    for n, advised, probability in doubts:
        given, other = (f"colour::{COLOURS[(n + step) % 3]}" for step in (0, 1))
        both = {"id": name_of(n), "split": "train", "probability": probability}
        suspects += [
            both | {"attribute": given, "given": 1, "suggested": 1 - advised, "instead": other},
            both | {"attribute": other, "given": 0, "suggested": int(advised), "instead": None},
        ]
    with edit(path) as editor:
        editor.put_result("default", "audit", {"estimated_rate": 0.1, "suspects": suspects})


def stored(path):
    """By id, the answers that the dataset holds, with "can't tell" where the record has it."""
    folder = df.Folder.open(path)
    labels, marks = folder.labels(), ReviewRecord.read(folder).cannot_tell
    vocabulary = folder.manifest.vocabulary
    names = [question.name for question in vocabulary.questions]
    return {
        photo: dict.fromkeys(marks.get(photo, ()), "can't tell")
        | {name: text for name, text in zip(names, own, strict=True) if text}
        for photo, own in zip(labels.ids, to_answers(labels.attributes, vocabulary), strict=True)
    }


class KnownModel(Learner):
    """Answers as `guess` does, and suggests the photos in order."""

    def _fit(self, now):
        labels = _labels(now.labels.ids, now.vocabulary)
        scores = np.where(labels == 1, 0.9, 0.05).astype(np.float32)
        return Model(replace(now.labels, attributes=labels, scores=scores), list(now.labels.ids))

    def audit(self):
        put_audit(self._dataset.root, [(4, True, 0.8)])

    def search(self, phrase, like):
        """Phrases find the last photos first, and a photo is like those after it."""
        ids = self._dataset.now().labels.ids.tolist()
        return ids[::-1] if phrase else ids[ids.index(like) :]


class InThisProcess:
    """Stands in for `Resident`, whose start takes seconds."""

    def __init__(self, make):
        self._served = KnownModel(*make.args)

    def call(self, method, *arguments):
        return getattr(self._served, method)(*arguments)

    def close(self):
        pass
