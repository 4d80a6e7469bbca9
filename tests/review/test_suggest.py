import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataset_factory as df
from dataset_factory.annotators.suggest import uncertainty, varied_batch
from dataset_factory.cli import app
from support.reviewing import LABELLED, MODELS, NAMES, ROWS, TESTED

OPEN = {str(number) for number in range(LABELLED, ROWS - TESTED)}


def test_suggestions_are_the_unlabelled_train_photos_and_change_nothing(discs, capsys):
    before = (discs / "manifest.json").read_bytes()
    result = df.suggest(discs, 100, **MODELS)
    assert sorted(result.ids) == sorted(OPEN) and result.unlabelled == len(OPEN)
    options = ["--text-model", "none", "--backbone", MODELS["backbone"], "--count", "5", "--json"]
    app(["suggest", str(discs), *options], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["ids"] == result.ids[:5]
    assert (discs / "manifest.json").read_bytes() == before
    with pytest.raises(df.DatasetFactoryError, match="`count` must be"):
        df.suggest(discs, 0)


def test_with_no_labels_the_batch_covers_every_kind_of_photo(discs, tmp_path):
    lines = [f"{number:02},?,?,?,?" for number in range(LABELLED)]
    (tmp_path / "blank.csv").write_text("\n".join([",".join(["id", *NAMES]), *lines]))
    df.relabel(discs, tmp_path / "blank.csv")
    assert (df.Folder.open(discs).labels().attributes == -1).all()
    numbers = [int(row_id) for row_id in df.suggest(discs, 8, **MODELS).ids]
    assert {n % 3 for n in numbers} == {0, 1, 2} and {n // 3 % 2 for n in numbers} == {0, 1}


def test_uncertainty_is_one_minus_the_margin_of_each_open_question():
    scores = np.array([[0.5, 0.3, 0.2, 0.9]] * 3)
    labels = np.array([[-1, -1, -1, -1], [0, -1, -1, 1], [1, 0, 0, -1]])
    expected = [(1 - 0.2) + (1 - 0.8), 1 - (0.3 - 0.2) / 0.5, 1 - 0.8]
    np.testing.assert_allclose(uncertainty(scores, labels, [[0, 1, 2]]), expected)


@given(st.integers(0, 999), st.integers(2, 6))
def test_a_batch_takes_no_copy_while_other_photos_are_left(seed, kinds):
    rng = np.random.default_rng(seed)
    kind = rng.permutation(np.repeat(np.arange(kinds), 3))
    value = rng.random(len(kind))
    batch = varied_batch(value, np.eye(kinds)[kind], 99)
    assert sorted(batch) == list(range(len(kind)))
    assert len(set(kind[batch[:kinds]])) == kinds


def test_a_doubtful_photo_comes_first_unless_it_is_a_lone_oddity():
    kind, value = np.array([0, 0, 0, 1, 1, 1, 2]), np.array([0.1, 0.1, 0.1, 0.7, 0.8, 0.7, 0.9])
    assert varied_batch(value, np.eye(3)[kind], 2).tolist() == [4, 6]
