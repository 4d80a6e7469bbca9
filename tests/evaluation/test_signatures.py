import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.preprocessing import StandardScaler

from dataset_factory.evaluation.signatures import protocol_rows, score_signatures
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
