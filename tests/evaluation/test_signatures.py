from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.preprocessing import StandardScaler

from dataset_factory.evaluation.signatures import protocol_rows, score_signatures
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support.gzsl import SEEN, problem

DATA = problem()
IDS = np.array([f"photo-{row}" for row in range(300)], object)


@given(st.integers(0, 1000))
def test_strict_rows_never_overlap_and_follow_ids_not_positions(seed):
    order = np.random.default_rng(seed).permutation(300)
    describing, tested = protocol_rows(IDS, DATA.labels, DATA.split)
    assert (describing ^ tested).all()
    assert tested[DATA.split == "test_seen"].all()
    assert np.bincount(DATA.labels[tested])[SEEN:].tolist() == [8] * 4
    assert (
        protocol_rows(IDS[order], DATA.labels[order], DATA.split[order])[1] == tested[order]
    ).all()


@pytest.mark.parametrize("protocol", ["strict", "paper"])
def test_a_row_of_unknown_class_takes_no_part(protocol):
    labels = np.where(np.arange(300) % 7, DATA.labels, -1)
    assert (np.any(protocol_rows(IDS, labels, DATA.split, protocol), axis=0) == (labels >= 0)).all()


def test_signatures_are_mean_logits_standardised_over_the_seen_classes():
    logits = DATA.features[:, :5].clip(-8, 8).astype(float)
    logits[:, 4] = 3
    means = logits.reshape(20, 15, 5).mean(axis=1)
    found = score_signatures(expit(logits), DATA.labels, np.arange(21) < SEEN)
    np.testing.assert_allclose(
        found[:20], StandardScaler().fit(means[:SEEN]).transform(means), atol=1e-9
    )
    assert np.isnan(found[20]).all()


def test_a_pair_gains_from_related_pairs_unless_they_go_together_already():
    pairs = [Attribute(name=f"{a} {p}", adjective=a, part=p) for a in "ab" for p in "xy"]
    vocabulary = Vocabulary(attributes=[*pairs, Attribute(name="worn")])
    classes, seen = np.arange(32), np.ones(32, bool)
    apart = np.array(list(product([-1.0, 1.0], repeat=5)))
    found = score_signatures(expit(apart), classes, seen, vocabulary)
    np.testing.assert_allclose(found[:, 0], apart[:, :3].sum(axis=1) / np.sqrt(3), atol=1e-9)
    np.testing.assert_allclose(found[:, 4], apart[:, 4], atol=1e-9)
    together = apart[:, [0, 0, 1, 1, 4]]
    exclusive = vocabulary.replace(one_of=[vocabulary.names[:4]])
    for logits, words in (together, vocabulary), (apart, exclusive):
        np.testing.assert_allclose(score_signatures(expit(logits), classes, seen, words), logits)
