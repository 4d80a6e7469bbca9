from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import dataset_factory as api
from dataset_factory import Folder
from dataset_factory.annotators import one_of
from dataset_factory.annotators.bases import has_evidence
from dataset_factory.annotators.factored.thresholds import choose_thresholds
from dataset_factory.schemas.model_answers import decide, for_training
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support.annotating import BACKBONE, BRIEFLY, image_files, import_photos
from support.toy import VOCABULARY

SCORES = arrays(np.float32, (4, 7), elements=st.floats(0, 1, width=32))


@given(st.integers(0, 3), st.lists(st.booleans(), min_size=4, max_size=4), st.integers(1, 4))
def test_completion_gives_what_every_possible_value_agrees_on(true, shown, seen):
    attributes = [Attribute(name=name, seen=i < seen) for i, name in enumerate("abcd")]
    vocabulary = Vocabulary(attributes=attributes, one_of=[list("abcd")])
    given = np.where(shown, np.arange(4) == true, -1)[:seen].astype(np.int8)
    possible = np.array([r for r in np.eye(4)[:, :seen] if ((r == given) | (given < 0)).all()])
    expected = np.where(np.ptp(possible, axis=0) == 0, possible[0], -1)
    assert for_training(given[None], vocabulary)[0].tolist() == expected.tolist()


@given(SCORES)
def test_groups_hold_in_scores_and_labels(scores):
    groups, cut = [[0, 2, 4]], [[1, 3]]
    thresholds = np.array([0.5, 0.2, 0.5, 0.2, 0.5, 0.5, np.nan])
    shares = one_of.normalize(scores, groups, cut)
    vocabulary = Vocabulary(attributes=[Attribute(name=n) for n in "abcdefg"], one_of=[list("ace")])
    labels = decide(shares, vocabulary, thresholds, cut)
    np.testing.assert_allclose(shares[:, groups[0]].sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(one_of.normalize(shares, groups, cut), shares, atol=1e-6)
    assert (labels[:, groups[0]].sum(axis=1) == 1).all()
    assert (labels[:, cut[0]].sum(axis=1) == (shares[:, cut[0]] >= 0.2).any(axis=1)).all()
    assert (labels[:, 5] == (scores[:, 5] >= 0.5)).all()
    assert (labels[:, 6] == -1).all()


def test_a_pair_has_evidence_if_both_of_its_words_were_shown_present_and_absent():
    present = np.array([["green" not in name for name in VOCABULARY.seen]], np.int8)
    found = has_evidence(VOCABULARY, np.r_[present, np.zeros_like(present)])
    assert found.tolist() == ["green" not in name for name in VOCABULARY.names]
    assert not has_evidence(VOCABULARY, np.where(present, 1, -1)).any()


@pytest.fixture(scope="module")
def one_pair_each(cached_toy, tmp_path_factory):
    """Each photo is said to have exactly one pair, and no green one."""
    ungreen = [column for column, name in enumerate(VOCABULARY.names) if "green" not in name]
    labels = np.eye(9, dtype=np.int8)[[c for c, _ in product(ungreen, range(5))]]
    vocabulary = VOCABULARY.replace(one_of=[VOCABULARY.names])
    return import_photos(cached_toy, tmp_path_factory.mktemp("one-of"), vocabulary, labels)


@pytest.mark.parametrize(
    ("method", "options"),
    [("zsla", BRIEFLY), ("linear", {"backbone": BACKBONE, "all_attributes": True})],
)
def test_one_value_an_image_and_none_without_evidence(method, options, one_pair_each, tmp_path):
    root, photos = one_pair_each
    result = api.annotate(root, method, **options)
    green = np.array(["green" in name for name in VOCABULARY.names])
    assert result.without_evidence == ["green square", "green disc", "green triangle"]
    found = Folder.open(root).labels(method)
    assert (found.attributes[:, green] == -1).all()
    assert (found.attributes[:, ~green].sum(axis=1) == 1).all()
    np.testing.assert_allclose(found.scores.sum(axis=1), 1, rtol=1e-5)

    new = api.label(root, photos, tmp_path / "labels.csv", config=method)
    assert next(new.records())["unknown"] == result.without_evidence
    api.import_folder(photos, tmp_path / "again", labels=tmp_path / "labels.csv")
    again = Folder.open(tmp_path / "again").labels().align(new.files).select(new.attributes)
    np.testing.assert_array_equal(again.attributes, new.labels)


def test_a_word_that_no_seen_attribute_has_stays_unknown(cached_toy, tmp_path):
    plain = VOCABULARY.replace(attributes=[a.replace(group=None) for a in VOCABULARY.attributes])
    vocabulary = plain.with_seen(name for name in VOCABULARY.seen if "green" not in name)
    labels = Folder.open(cached_toy).labels().align(image_files(cached_toy)).attributes[:40]
    root, _ = import_photos(cached_toy, tmp_path, vocabulary, labels)
    result = api.annotate(root, backbone=BACKBONE, text_model="none")
    assert result.without_evidence == ["green square", "green disc", "green triangle"]


def test_simulated_scores_and_parts_of_groups_hold_too(one_pair_each):
    root, _ = one_pair_each
    api.annotate(root, "score-noise", eta=2)
    api.annotate(root, "linear", backbone=BACKBONE, name="seen-only")
    simulated, some = map(Folder.open(root).labels, ("score-noise", "seen-only"))
    assert (simulated.attributes.sum(axis=1) == 1).all()
    assert ((some.attributes == 1).sum(axis=1) <= 1).all()
    assert (some.scores.sum(axis=1) <= 1 + 1e-5).all()


def test_a_value_that_every_labelled_image_has_is_given_to_the_others():
    names = ("size::big", "size::small")
    vocabulary = Vocabulary(attributes=[Attribute(name=name) for name in names], one_of=[names])
    scores = np.tile(np.float32([0.98, 0.02]), (30, 1))
    thresholds = choose_thresholds(vocabulary, scores, np.tile([1, 0], (25, 1)))
    assert decide(scores, vocabulary, thresholds).tolist() == [[1, 0]] * 30
