import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dataset_factory.annotators.learning_rows import learning_rows


@given(st.integers(0, 999), st.integers(1, 60), st.integers(1, 80))
def test_it_draws_as_many_labelled_rows_as_it_may_and_splits_at_most_one_photo(seed, rows, most):
    rng = np.random.default_rng(seed)
    labels, photos = rng.choice([-1, -1, 0, 1], (rows, 3)), rng.integers(0, 20, rows).astype(str)
    drawn, labelled = learning_rows(labels, most, seed, photos), (labels >= 0).any(axis=1)
    assert drawn.sum() == min(most, labelled.sum()) and labelled[drawn].all()
    assert len(set(photos[drawn]) & set(photos[labelled & ~drawn])) <= 1


def test_a_seldom_asked_question_and_a_rare_answer_keep_their_labels():
    rng = np.random.default_rng(0)
    labels = np.c_[rng.random(50_000) < 0.2, np.full(50_000, -1), np.zeros(50_000)].astype(np.int8)
    labels[:100, 1], labels[-8:, 2] = np.arange(100) < 10, 1
    drawn = learning_rows(labels, 2000, 0)
    assert drawn[:100].all() and drawn[-8:].all()
    assert abs(labels[drawn, 0].mean() - 0.2) < 0.03
