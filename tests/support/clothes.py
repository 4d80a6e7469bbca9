"""A small catalogue with questions of every kind, and awkward names."""

import numpy as np
import pandas as pd
from PIL import Image

import dataset_factory as df
from dataset_factory import Folder
from dataset_factory.schemas.answers import to_answers
from dataset_factory.sources.vocabulary.reading import read_vocabulary
from support.answers import from_answers

NA = "not applicable"
CLOTHES = """\
subject: a piece of clothing
questions:
  garment:
    options:
      shirt: a top with buttons
      dress:
      jeans:
  sleeves:
    options: [short, long]
    only_for: {garment: [shirt, dress]}
  cuffs:
    only_for: {sleeves: [long]}
  pattern: {options: [striped, printed], multiple: true}
  size: [010, null, =1+1, "Ä, b"]
"""
#: Those of the rows "0" to "5".
ANSWERS = [
    ["shirt", "long", "yes", "striped; printed", "010"],
    ["jeans", NA, NA, "none of these", "null"],
    ["dress", "short", NA, "printed", "=1+1"],
    ["dress", "long", "no", "striped?", "Ä, b"],
    [None] * 5,
    [None, "short", NA, None, None],
]


def make_clothes(root, rng=None):
    """With `rng`, the rows get random answers, of which some are unknown."""
    (file := root.with_suffix(".yaml")).write_text(CLOTHES, "utf-8")
    vocabulary, answers = read_vocabulary(file), np.array(ANSWERS, object)
    if rng:
        answers = np.c_[rng.choice(answers, 6)[:, :3], rng.permuted(answers[:, 3:], axis=0)]
        answers[rng.random(answers.shape) < 0.2] = None
    rows = (
        {"id": str(n), "image": Image.new("RGB", (8, 8), (40 * n, 0, 0)), "attributes": labels}
        for n, labels in enumerate(from_answers(answers, vocabulary))
    )
    df.write_dataset(root, rows, vocabulary=vocabulary.with_seen(vocabulary.names))
    return root


def with_model(root):
    """Add `filled`, and the config `model`, which takes every photo for a long-sleeved shirt."""
    names = Folder.open(root).manifest.vocabulary.names
    scores = [0.6, 0.2, 0.2, 0.3, 0.7, 0.9, 0.8, 0.1, 0.1, 0.2, 0.3, 0.4]
    frame = pd.DataFrame([scores] * 6, columns=names).assign(id=list("012345"))
    frame.to_parquet(file := root.with_suffix(".parquet"))
    df.import_scores(root, file, name="model")
    df.fill(root)
    return root


def answers_of(root, config="default"):
    """By id and question."""
    folder = Folder.open(root)
    labels, vocabulary = folder.labels(config), folder.manifest.vocabulary_of(config)
    names = [question.name for question in vocabulary.questions]
    rows = zip(labels.ids, to_answers(labels.attributes, vocabulary), strict=True)
    return {row: dict(zip(names, answers, strict=True)) for row, answers in rows}
