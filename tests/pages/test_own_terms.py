"""A catalogue is described by its questions, and its rows carry their answers in words."""

import re

import numpy as np
import pytest
from PIL import Image

import dataset_factory as api
from dataset_factory import Folder
from dataset_factory.sources.vocabulary.reading import as_vocabulary

QUESTIONS = {
    "garment": {"options": {"shirt": "has <b>buttons</b>", "jeans": None}},
    "sleeves": {"options": ["short", "long"], "only_for": {"garment": ["shirt"]}},
    "worn": None,
}
#: The labels of each photo, and the same in words.
ROWS = {
    "a.png": ([1, 0, 0, 1, 1], {"garment": "shirt", "sleeves": "long", "worn": "yes"}),
    "b.png": ([0, 1, 0, 0, 0], {"garment": "jeans", "sleeves": "not applicable", "worn": "no"}),
    "<i>.png": ([-1] * 5, {"garment": None, "sleeves": None, "worn": None}),
}
PAPER_WORDS = r"\b(class|classes|seen|unseen|novel|walr|zero-shot)\b"


@pytest.fixture
def catalogue(tmp_path):
    rows = [
        {
            "id": name,
            "image": Image.new("RGB", (8, 8), 80 * i),
            "attributes": labels,
            "split": "train",
        }
        for i, (name, (labels, _)) in enumerate(ROWS.items())
    ]
    vocabulary = as_vocabulary({"subject": "a piece of clothing", "questions": QUESTIONS})
    return api.write_dataset(tmp_path / "catalogue", rows, vocabulary=vocabulary).root


def test_rows_have_their_answers_in_words_through_every_edit(catalogue, load):
    def answers():
        rows = load(catalogue)["train"]
        assert rows.to_list() == Folder.open(catalogue).to_datasets()["train"].to_list()
        return list(rows["answers"])

    expected = [words for _, words in ROWS.values()]
    assert answers() == expected
    api.rename(catalogue, "garment::jeans", "garment::denim")
    assert answers()[1]["garment"] == "denim"
    api.undo(catalogue)
    assert answers() == expected
    (fix := catalogue.with_name("fix.csv")).write_text("image,worn,hood\na.png,no,yes\n")
    api.relabel(catalogue, fix, new_names=True)
    assert answers()[0] == expected[0] | {"worn": "no", "hood": "yes"}
    api.undo(catalogue)
    assert answers() == expected
    api.validate(catalogue)


def test_nothing_speaks_the_papers_language(catalogue):
    card = (catalogue / "README.md").read_text()
    api.report(catalogue, with_images=True)
    page = re.sub(r"(?s)<(script|style).*?</\1>|<.*?>", "", (catalogue / "report.html").read_text())
    for text in card.split("\n---\n")[1], page, api.info(catalogue).describe():
        assert not re.findall(PAPER_WORDS, text.lower())
        assert "3 photos, with 3 questions" in text
    assert "zero-shot" not in card and "| default | 2 | 2 | 6 | 0 | 0 | 3 |" in card
    assert "Each photo shows a piece of clothing." in card and "buttons" in card
    assert "only for garment: shirt" in card and "<b>" not in card


def test_the_cards_lines_train_on_one_question(catalogue, load):
    card = (catalogue / "README.md").read_text().replace("path/to/this/folder", str(catalogue))
    code = "\n".join(re.findall(r"```python\n(.*?)```", card, re.DOTALL))
    exec(code.replace("from datasets import load_dataset", ""), found := {"load_dataset": load})
    assert found["options"] == ["shirt", "jeans"] and sorted(found["targets"].tolist()) == [0, 1]
    assert np.any(found["model"].fc.weight.grad.numpy())
    assert found["table"].loc["b.png", "sleeves"] == "not applicable"


def test_a_notebook_shows_photos_with_their_answers(catalogue):
    shown = Folder.open(catalogue)._repr_html_()
    assert shown.count("<img ") == 3 and "sleeves: not applicable" in shown
    assert "&lt;i&gt;.png" in shown and "no answers yet" in shown
    assert Folder.open(catalogue).show(count=2)._repr_html_().count("<img ") == 2
