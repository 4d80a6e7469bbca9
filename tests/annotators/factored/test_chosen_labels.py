"""Correct labels do no harm, whichever photos they are of, and random ones teach."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from dataset_factory.annotators.contract import Settings, Training
from dataset_factory.annotators.factored.guard import LOYALTY, Guard, Scores
from dataset_factory.annotators.factored.method import Factored
from dataset_factory.annotators.factored.quick import QuickModel
from dataset_factory.annotators.factored.selection import Selection, _are_doubtful, _skip_answers
from dataset_factory.annotators.suggest import uncertainty, varied_batch
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support.factored import asked_world

QUESTIONS = COLOUR, KIND, HAT, BELT = [0, 1, 2, 3], [4, 5, 6], [7], [8]
EVERY = list(range(9))
WAYS = "one answer", "one rare answer", "two answers", "one question", "mistakes", "suggested"


@pytest.fixture(scope="module")
def world():
    return asked_world(500)


@pytest.fixture(scope="module")
def quick(world):
    return QuickModel(world.vocabulary, world.features, world.text)


@pytest.fixture(scope="module")
def first(world, quick):
    return quick.fit(keeping(world, [], EVERY))


def keeping(world, rows, columns):
    given, cells = np.full_like(world.labels.attributes, -1), np.ix_(rows, columns)
    given[cells] = world.labels.attributes[cells]
    return given


def chosen_by(way, world, first):
    truth = world.labels.attributes
    red, green, hats = (np.flatnonzero(truth[:, column]) for column in (0, 1, 7))
    if way == "mistakes":
        wrong = [(first.labels != truth)[:, columns].any(axis=1) for columns in QUESTIONS]
        corrected = (
            keeping(world, np.flatnonzero(w)[:30], q) for w, q in zip(wrong, QUESTIONS, strict=True)
        )
        return np.max(list(corrected), axis=0)
    doubt = uncertainty(first.scores, np.full_like(truth, -1), [COLOUR, KIND])
    rows, columns = {
        "one answer": (red[:30], EVERY),
        "one rare answer": (hats[:25], HAT),
        "two answers": (np.r_[red[:20], green[:20]], COLOUR),
        "one question": (np.arange(60), KIND),
        "suggested": (varied_batch(doubt, world.features.embeddings, 30), EVERY),
    }[way]
    return keeping(world, rows, columns)


def gains(world, first, given, labels):
    """Each question's gain in accuracy, on the photos that have no label."""
    rest = (given < 0).all(axis=1)
    before, after = ((x == world.labels.attributes)[rest] for x in (first.labels, labels))
    return np.array([after[:, q].all(1).mean() - before[:, q].all(1).mean() for q in QUESTIONS])


@pytest.mark.parametrize("way", WAYS)
def test_the_quick_model_takes_no_harm(world, quick, first, way):
    given = chosen_by(way, world, first)
    assert gains(world, first, given, quick.fit(given).labels).min() >= -0.01


@pytest.mark.parametrize("way", ["one answer", "two answers", "mistakes"])
def test_factored_takes_no_harm_and_is_saved_with_its_guard(world, first, way):
    given = chosen_by(way, world, first)
    rows = (given >= 0).any(axis=1)
    labels, validation = replace(world.labels, attributes=given), np.arange(rows.sum()) % 5 == 0
    own, others = world.features.take(rows), world.features.take(~rows)
    fitted, restored = (Factored(world.vocabulary, Settings()) for _ in range(2))
    fitted.fit(Training(labels.take(rows), own, validation, None, world.text, others))
    restored.restore(fitted.state())
    scores = restored.scores(world.features)
    found = scores >= fitted.thresholds
    for group in (COLOUR, KIND):
        found[:, group] = scores[:, group] == scores[:, group].max(axis=1, keepdims=True)
    assert gains(world, first, given, found).min() >= -0.01


def test_a_question_without_labels_keeps_its_scores(world, quick, first):
    scores = quick.fit(keeping(world, np.arange(100), [*COLOUR, *BELT])).scores
    np.testing.assert_allclose(scores[:, KIND + HAT], first.scores[:, KIND + HAT], atol=1e-5)


def test_random_labels_teach_every_question(world, quick, first):
    given = keeping(world, np.arange(200), EVERY)
    assert gains(world, first, given, quick.fit(given).labels).min() > 0.01


def test_many_random_photos_without_a_yes_show_that_it_is_rare(world, quick, first):
    given = np.full_like(world.labels.attributes, -1)
    given[:150, BELT] = 0
    assert quick.fit(given).labels[:, BELT].sum() < first.labels[:, BELT].sum() / 4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("way", ["doubt", "random", "each answer alike", "half mistakes"])
def test_only_photos_that_were_chosen_by_doubt_are_taken_for_such(way, seed):
    """One answer is common, so the photos of the others are doubtful as well."""
    rng, rates = np.random.default_rng(seed), np.array([0.9, 0.05, 0.05])
    truth = rng.choice(3, 4000, p=rates)
    answers = np.eye(3, dtype=bool)[truth]
    shares = softmax(1.5 * rng.normal(1.5 * answers) + np.log(rates), axis=1)
    rows = {
        "doubt": shares.max(axis=1).argsort()[:600:10],
        "random": np.arange(60),
        "each answer alike": np.concatenate([np.flatnonzero(a)[:20] for a in answers.T]),
        "half mistakes": np.r_[np.flatnonzero(shares.argmax(axis=1) != truth)[-30:], :30],
    }[way]
    others = np.delete(shares, rows, axis=0)
    assert _are_doubtful(answers[rows], shares[rows], others) == (way == "doubt")


@pytest.mark.parametrize("count", [8, 14, 40])
def test_a_few_photos_of_two_answers_in_twelve_are_told_from_random_ones(count):
    rng = np.random.default_rng(count)
    answers = np.eye(12, dtype=bool)[truth := rng.integers(12, size=3000)]
    shares = softmax(rng.normal(3 * answers), axis=1)

    def alarms(pool):
        draws = (rng.choice(pool, count, replace=False) for _ in range(100))
        return np.mean([_skip_answers(answers[rows], shares[rows], shares) for rows in draws])

    assert alarms(np.flatnonzero(truth < 2)) > 0.95
    assert alarms(len(truth)) < 0.1


def test_doubtful_photos_teach_as_random_ones_unless_all_have_one_answer():
    names = ["colour::red", "colour::green", "colour::blue"]
    vocabulary = Vocabulary(attributes=[Attribute(name=n) for n in names], one_of=[names])
    scores = Scores(*softmax(np.random.default_rng(0).normal(size=(2, 60, 3)), axis=2))
    yes, no = np.ones(3, bool), np.zeros(3, bool)

    def loyalty(answers, chosen, by_doubt):
        given, selection = np.eye(3, dtype=np.int8)[answers], Selection(chosen, no, by_doubt)
        return Guard.fit(vocabulary, selection, given, scores, scores).loyalty[0, 1]

    varied = np.arange(60) % 3
    assert loyalty(varied, yes, yes) == loyalty(varied, no, no) < loyalty(varied, yes, no)
    assert loyalty(0 * varied, yes, yes) == np.inf


def test_a_choice_among_pairs_counts_the_labels_of_their_words():
    """Each photo has one of 36 pairs. Suggested photos cover every word, and half of the pairs."""
    pairs = [
        Attribute(name=f"a{a} p{p}", adjective=f"a{a}", part=f"p{p}") for a, p in np.ndindex(6, 6)
    ]
    vocabulary = Vocabulary(attributes=pairs, one_of=[[pair.name for pair in pairs]])
    truth = np.eye(36, dtype=np.float32)
    labelled = np.array([(a + p) % 2 == 0 for a, p in np.ndindex(6, 6)])
    # The first model leans to the next adjective, and the learned one is fairly sure and right.
    learned, first = (softmax(x, axis=1) for x in (5 * truth, np.roll(truth, 6, axis=1)))
    rows = np.tile(np.flatnonzero(labelled), 2)
    selection = Selection(np.ones(36, bool), *np.zeros((2, 36), bool))
    held_out, typical = Scores(learned[rows], first[rows]), Scores(learned, first)
    guard = Guard.fit(vocabulary, selection, truth[rows].astype(np.int8), held_out, typical)
    assert guard.loyalty[:, 1] == pytest.approx(LOYALTY / np.sqrt(1 + 6))
    assert guard.shift == pytest.approx(0, abs=1e-3)
    assert guard.scores(vocabulary, typical).argmax(axis=1).tolist() == list(range(36))
