"""Answering questions from no labels: what is asked, and how common each answer is taken to be."""

import numpy as np
import pytest
from scipy.special import expit

from dataset_factory.annotators.factored import yes_no
from dataset_factory.annotators.factored.phrases import directions, phrases, shared_words
from dataset_factory.annotators.factored.quick import QuickModel
from dataset_factory.annotators.prompts import TextEmbeddings
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support.factored import asked_world


def yes_share(contrasts, two_sided=False):
    """The share of photos that get a yes, where their summaries are their contrasts."""
    x = np.float32(contrasts)[:, None]
    found = yes_no.calibrate(x, x, np.array([two_sided]))
    logits = found.scale * x + x @ found.refinement - found.usual + found.believed
    assert found.shares == pytest.approx(expit(logits).mean(), abs=1e-3)
    return np.mean(logits > 0)


def test_the_subject_and_the_descriptions_are_asked_for():
    sleeves = [Attribute(name="sleeves::long sleeves"), Attribute(name="sleeves::short")]
    worn = Attribute(name="worn", description="on a person", description_of_no="on its own")
    groups = [[a.name for a in sleeves]]
    vocabulary = Vocabulary(attributes=[*sleeves, worn], one_of=groups, subject="a shirt")
    expected = {"a shirt, long sleeves", "a shirt, short sleeves", "on a person", "on its own"}
    assert expected <= set(phrases(vocabulary))


def test_the_most_related_questions_stand_for_a_no():
    """To this text model "ruby" and "jade" are alike, whatever they mean, and "hat" is apart."""
    vocabulary = Vocabulary(attributes=[Attribute(name=n) for n in ("ruby", "jade", "hat")])
    meanings = {"ruby": [0.4, 0, 0, 0.9], "jade": [0, 0.4, 0, 0.9], "hat": [0, 0, 0.9, 0.4]}
    vectors = {
        phrase: next((v for word, v in meanings.items() if word in phrase), [0, 0, 0.7, 0.7])
        for phrase in phrases(vocabulary)
    }
    ruby = directions(vocabulary, TextEmbeddings(vectors, 1, 0))[0]
    np.testing.assert_allclose(ruby, [0.4, -0.4, 0, 0], atol=0.01)


@pytest.mark.parametrize("share", [0.04, 0.15, 0.5, 0.8])
def test_the_shape_of_the_scores_tells_how_common_a_yes_is(share):
    rng = np.random.default_rng(0)
    contrasts = rng.normal(-1, 1, 2000) + 4 * (rng.random(2000) < share)
    assert yes_share(contrasts, two_sided=True) == pytest.approx(share, abs=0.06)


@pytest.mark.parametrize("two_sided", [False, True])
def test_an_answer_that_no_photo_has_is_hardly_given(two_sided):
    assert yes_share(np.random.default_rng(0).normal(-3.5, 1, 500), two_sided) < 0.02


def test_an_answer_that_every_photo_has_is_given_to_all():
    assert yes_share(np.random.default_rng(0).normal(5, 1, 500), two_sided=True) > 0.98


def test_without_labels_a_rare_answer_is_rare_and_mostly_right():
    world = asked_world(400)
    truth = world.labels.attributes
    fit = QuickModel(world.vocabulary, world.features, world.text).fit(np.full_like(truth, -1))
    assert fit.labels[:, 7].mean() == pytest.approx(truth[:, 7].mean(), abs=0.06)
    assert (fit.labels == truth)[:, 7].mean() > 1 - truth[:, 7].mean()


def test_options_share_the_words_that_only_some_of_them_have():
    options = ["black-rook", "white-rook", "black pawn", "queen"]
    names = [f"piece::a {option}" for option in options]
    vocabulary = Vocabulary(attributes=[Attribute(name=name) for name in names], one_of=[names])
    assert shared_words(vocabulary).tolist() == [[1, 0, 1, 0], [1, 1, 0, 0]]
