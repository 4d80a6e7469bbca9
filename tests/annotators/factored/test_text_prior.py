"""`factored` with a text model, from no labels up, and the quick model that is its one half."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from dataset_factory.annotators.baselines.zero_shot import ZeroShot
from dataset_factory.annotators.contract import Settings, Training
from dataset_factory.annotators.factored.method import Factored
from dataset_factory.annotators.factored.prior import TEMPERATURE, TextPrior
from dataset_factory.annotators.factored.quick import QuickModel
from dataset_factory.annotators.features.cells import Cells, Features
from dataset_factory.annotators.ranking import auroc
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support.factored import make_world


def catalogue(images, seed=0, skill=1.0):
    """One attribute an image."""
    return make_world(images, seed, things=1).with_text(skill).with_one_of()


def accuracy(scores, world):
    return np.mean(scores.argmax(axis=1) == world.labels.attributes.argmax(axis=1))


def zero_shot(world):
    annotator = ZeroShot(world.vocabulary, Settings())
    annotator.fit(Training(world.labels, world.features, np.zeros(0, bool), text=world.text))
    return annotator


def without_seen(world, word):
    seen = [name for name in world.vocabulary.seen if word not in name]
    return replace(world, vocabulary=world.vocabulary.with_seen(seen))


def first(world, rows):
    return np.where(
        np.arange(len(world.labels))[:, None] < rows, world.labels.attributes, np.int8(-1)
    )


@pytest.fixture(scope="module")
def world():
    return catalogue(150)


@pytest.fixture(scope="module")
def test():
    return catalogue(200, seed=99)


@pytest.fixture(scope="module")
def quick(world):
    return QuickModel(world.vocabulary, world.features, world.text)


def test_with_no_labels_it_is_the_text_model_and_labels_improve_it(world, test):
    none, some, many = (world.fit(labelled=n) for n in (0, 20, 150))
    found = [accuracy(a.scores(test.features), test) for a in (zero_shot(world), none, some, many)]
    assert found[0] - 0.02 < found[1] <= found[2] < found[3]
    assert found[3] > 0.95
    assert not np.isnan(none.thresholds).any()
    np.testing.assert_allclose(many.scores(test.features).sum(axis=1), 1, atol=1e-5)
    for annotator in (none, some, many):
        restored = Factored(world.vocabulary, Settings())
        restored.restore(annotator.state())
        np.testing.assert_array_equal(
            restored.scores(test.features), annotator.scores(test.features)
        )


@pytest.mark.parametrize("word", ["fourth", "tail"])
def test_a_word_that_no_seen_attribute_has_comes_from_the_text_model(world, test, word):
    annotator = without_seen(world, word).fit()
    own = np.array([word in name for name in world.vocabulary.names])
    ours, alone = (
        auroc(a.scores(test.features), test.labels.attributes)
        for a in (annotator, zero_shot(world))
    )
    assert ours[own].mean() > alone[own].mean()
    assert not np.isnan(annotator.thresholds).any()


def test_a_text_model_that_sees_nothing_does_no_harm_and_gives_no_labels():
    world, test = (make_world(200, seed).with_text(skill=0) for seed in (0, 99))
    annotator = without_seen(world, "fourth").fit()
    unknown = np.array(["fourth" in name for name in world.vocabulary.names])
    assert auroc(annotator.scores(test.features), test.labels.attributes)[~unknown].min() > 0.97
    np.testing.assert_array_equal(np.isnan(annotator.thresholds), unknown)


def test_a_prompt_that_suits_every_image_does_not_win_surely_on_all(world):
    """The images hardly differ to this text model, and all lie near the first phrase."""
    near = world.text.of(Factored.prompts(world.vocabulary)[:1]) + world.features.embeddings / 20
    cells = {**world.features.cells, "embedding": Cells.of(near[:, None, None])}
    blind = replace(world, features=Features(cells))
    assert zero_shot(blind).scores(blind.features)[:, 0].min() > 0.9
    assert blind.fit(labelled=0).scores(blind.features).max() < 0.4


@pytest.mark.parametrize(
    ("adjectives", "expected"),
    [("Red olive light_gray shiny", "olive color"), ("ripe olive rotten", "olive")],
)
def test_adjectives_are_asked_for_as_colours_where_most_are(adjectives, expected):
    pairs = [Attribute(name=f"{a} top", adjective=a, part="top") for a in adjectives.split()]
    asked = Factored.prompts(Vocabulary(attributes=pairs))
    assert {"olive", "olive color"}.intersection(asked) == {expected}


@given(st.integers(0, 999))
def test_a_pairs_cue_is_its_tempered_log_odds_against_its_parts_other_adjectives(seed):
    pairs = [Attribute(name=f"{a} top", adjective=a, part="top") for a in "abcd"]
    logits = np.random.default_rng(seed).normal(0, 5, (6, 5))
    prior = TextPrior(np.eye(5), np.zeros(4), np.zeros(4), np.full(1, TEMPERATURE))
    rivals = np.exp(logits[:, 1:4] / TEMPERATURE).mean(axis=1)
    expected = logits[:, 0] - TEMPERATURE * np.log(rivals) - np.log(3)
    found = prior.cues(Vocabulary(attributes=pairs), logits, logits[:, :0])[0, :, 0]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_attributes_that_are_no_pairs_are_learned():
    world, test = make_world(200), make_world(200, seed=99)
    plain = [Attribute(name=a.name, seen=True) for a in world.vocabulary.attributes]
    annotator = replace(world, vocabulary=world.vocabulary.replace(attributes=plain)).fit()
    assert auroc(annotator.scores(test.features), test.labels.attributes).mean() > 0.97


def test_an_attribute_that_the_images_do_not_show_is_not_1_everywhere():
    world = make_world(300, whole=True).with_text()
    given = world.labels.attributes.copy()
    given[:, 0] = np.random.default_rng(0).random(len(given)) < 0.6
    plain = world.vocabulary.replace(attributes=[Attribute(name=n) for n in world.vocabulary.names])
    labels = QuickModel(plain, world.features).fit(given).labels
    assert (labels[:, 0] != 1).any()
    assert (labels[:, 1:] >= 0).all()


def test_the_quick_model_answers_the_photos_that_it_does_not_hold_whole(monkeypatch):
    """A copy of a photo gets its scores, whether it is among the typical photos or not."""
    monkeypatch.setattr("dataset_factory.annotators.factored.quick.AT_ONCE", 128)
    world = catalogue(149)
    twice = world.features.take(np.tile(np.arange(149), 2))
    given = np.pad(first(world, 40), [(0, 149), (0, 0)], constant_values=-1)
    scores, labels, wrong = QuickModel(world.vocabulary, twice, world.text).fit(given)
    np.testing.assert_allclose(scores[40:149], scores[189:], atol=1e-4)
    assert accuracy(labels[149:], world) > 0.7
    assert not wrong[40:].any()


def test_the_quick_model_improves_from_no_labels_up(world, quick):
    found = [accuracy(quick.fit(first(world, rows)).scores, world) for rows in (0, 75, 150)]
    assert 0.5 < found[0] < found[1] < found[2]


def test_the_quick_model_judges_a_label_without_it(world, quick):
    given = world.labels.attributes.copy()
    given[:8] = np.roll(given[:8], 5, axis=1)
    suspicion = (quick.fit(given).wrong * (given == 1)).max(axis=1)
    assert (np.argsort(-suspicion)[:8] < 8).sum() >= 7


def test_with_neither_labels_nor_a_text_model_nothing_is_claimed(world):
    fit = QuickModel(world.vocabulary, world.features).fit(first(world, 0))
    assert (fit.labels == -1).all()
    assert not fit.wrong.any()


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.sampled_from([0.002, 0.02, 0.5]))
def test_any_labels_give_probabilities_and_one_value_a_group(world, quick, seed, share):
    rng, shape = np.random.default_rng(seed), world.labels.attributes.shape
    given = np.where(rng.random(shape) < share, rng.random(shape) < 0.2, -1).astype(np.int8)
    scores, labels, wrong = quick.fit(given)
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-5)
    assert ((labels == 1).sum(axis=1) == 1).all()
    assert ((wrong >= 0) & (wrong <= (given >= 0) + 1e-6)).all()


@pytest.mark.parametrize("images", [0, 40])
def test_no_attribute_need_be_seen_and_no_image_be_in_train(test, images):
    world = replace(test, vocabulary=test.vocabulary.replace(one_of=()).with_seen([]))
    world = replace(
        world,
        labels=world.labels.take(np.arange(images)),
        features=world.features.take(slice(images)),
    )
    annotator = world.fit(labelled=0)
    labels = annotator.scores(test.features) >= annotator.thresholds
    assert f1_score(test.labels.attributes, labels, average="macro") > 0.5
