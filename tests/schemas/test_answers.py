"""The rules between answers, against a plain enumeration of what a photo can be."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataset_factory.schemas import answers, model_answers
from dataset_factory.schemas.answers import KEEP
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support.answers import from_answers

GARMENTS = [f"garment::{name}" for name in ("shirt", "dress", "jeans")]
SLEEVES = ["sleeves::short", "sleeves::long"]
NAMES = [*GARMENTS, *SLEEVES, "cuffs", "pattern::striped", "pattern::printed"]
CLOTHES = Vocabulary(
    attributes=[Attribute(name=name, seen=True) for name in NAMES],
    one_of=[GARMENTS, SLEEVES],
    only_for={"cuffs": {"sleeves": ["long"]}, "sleeves": {"garment": ["shirt", "dress"]}},
)
NA = "not applicable"
PATTERNS = ["none of these", "striped", "printed", "striped; printed"]
TOPS = [("short", NA), ("long", "yes"), ("long", "no")]
CUTS = [("jeans", NA, NA), *((garment, *top) for garment in ("shirt", "dress") for top in TOPS)]
#: Every complete set of answers that obeys `only_for`.
WORLDS = np.array([(*cut, pattern) for cut, pattern in product(CUTS, PATTERNS)], object)
SCORES = st.integers(0, 10**6).map(lambda seed: scores_of(seed, 1))
SHOWN = st.lists(st.booleans(), min_size=4, max_size=4).map(np.array)
WORLD = st.sampled_from(range(len(WORLDS)))


def scores_of(seed, rows):
    scores = np.random.default_rng(seed).uniform(0.01, 0.99, (rows, len(NAMES)))
    for group in CLOTHES.one_of_columns:
        scores[:, group] /= scores[:, group].sum(axis=1, keepdims=True)
    return scores


def labels_of(*texts):
    return from_answers(np.array([texts], object), CLOTHES)


def texts_of(labels):
    return answers.to_answers(labels, CLOTHES)[0].tolist()


def test_groups_parts_and_plain_names_are_questions():
    pairs = [Attribute(name=f"{a} {p}", adjective=a, part=p) for p in "xyz" for a in ("red", "tan")]
    vocabulary = Vocabulary(
        attributes=[*pairs, *(Attribute(name=name) for name in ("x", "cat", "dog"))],
        one_of=[["red y", "tan y"], ["cat", "dog"], ["red z", "tan z"]],
    )
    assert [(q.name, q.kind, q.options) for q in vocabulary.questions] == [
        ("x 2", "any", ("red", "tan")),
        ("y", "one", ("red", "tan")),
        ("z", "one", ("red", "tan")),
        ("x", "yes_no", ("yes", "no")),
        ("choice", "one", ("cat", "dog")),
    ]


@pytest.mark.parametrize(
    "only_for",
    [{"cuffs": {"hat": ["yes"]}}, {"cuffs": {"garment": ["hat"]}}, {"cuffs": {"cuffs": ["yes"]}}],
)
def test_a_condition_names_real_answers_of_another_question(only_for):
    with pytest.raises(ValueError, match="only_for"):
        CLOTHES.replace(only_for=only_for)


def test_selecting_keeps_the_conditions_that_can_still_be_decided():
    assert CLOTHES.select(NAMES[3:]).only_for == {"cuffs": {"sleeves": ("long",)}}


def test_answers_come_back_from_their_labels():
    labels = from_answers(WORLDS, CLOTHES)
    assert (labels >= 0).all()
    assert not answers.conflicts(labels, CLOTHES).any()
    assert (answers.to_answers(labels, CLOTHES) == WORLDS).all()
    for row in ([None, NA, NA, "printed?"], ["shirt", None, NA, None], [None, "long", None, None]):
        assert texts_of(labels_of(*row)) == row
    assert texts_of(labels_of("jeans", None, None, None)) == ["jeans", NA, NA, None]


def test_every_other_complete_set_of_labels_is_a_conflict():
    every = np.array(list(product((0, 1), repeat=len(NAMES))), np.int8)
    fine = every[~answers.conflicts(every, CLOTHES).any(axis=1)]
    assert sorted(map(tuple, answers.to_answers(fine, CLOTHES))) == sorted(map(tuple, WORLDS))


@pytest.mark.parametrize(
    ("old", "name", "value", "new"),
    [
        (("shirt", "long", "yes"), "garment::jeans", 1, ["jeans", NA, NA]),
        (("shirt", "long", "yes"), "garment::dress", 1, ["dress", "long", "yes"]),
        (("jeans", NA, NA), "garment::shirt", 1, ["shirt", None, None]),
        (("jeans", NA, NA), "garment::jeans", -1, [None, None, None]),
        (("shirt", "short", NA), "sleeves::long", 1, ["shirt", "long", None]),
        (("shirt", "short", NA), "garment::shirt", 0, [None, "short", NA]),
        ((None, NA, NA), "garment::shirt", 1, ["shirt", None, None]),
    ],
)
def test_an_edit_takes_the_questions_that_depend_on_it_along(old, name, value, new):
    change = np.where(np.equal(NAMES, name), value, KEEP)[None]
    labels = answers.updated(labels_of(*old, None), change, CLOTHES)
    assert texts_of(labels) == [*new, None]
    assert (labels[0, 3:] == labels_of(*new, None)[0, 3:]).all()


@settings(derandomize=True)
@given(WORLD, SHOWN, SCORES)
def test_a_model_fills_gaps_only_with_what_the_given_answers_allow(world, shown, scores):
    known = labels_of(*np.where(shown, WORLDS[world], None))
    true = from_answers(WORLDS[[world]], CLOTHES)
    taught = model_answers.for_training(known, CLOTHES)
    assert ((taught == true) | (taught < 0)).all()
    assert WORLDS[world, 2] != NA or taught[0, NAMES.index("cuffs")] == -1
    guess = model_answers.decide(scores, CLOTHES)
    filled = model_answers.fill_gaps(known, guess, scores, CLOTHES)
    assert texts_of(guess) in WORLDS.tolist()
    assert texts_of(filled) in WORLDS.tolist()
    assert all(k in (None, f) for k, f in zip(texts_of(known), texts_of(filled), strict=True))


def test_confidence_is_the_chance_of_an_answer_among_all_that_a_photo_can_be():
    (scores,), every = scores_of(0, 1), from_answers(WORLDS, CLOTHES)
    asked = answers.per_attribute(WORLDS != NA, CLOTHES)
    absent = np.where(np.isin(NAMES, GARMENTS + SLEEVES), 1, 1 - scores)
    chance = np.where(asked, np.where(every == 1, scores, absent), 1).prod(axis=1)
    expected = np.einsum("abq,b->aq", WORLDS[:, None] == WORLDS, chance)
    found = model_answers.confidence(np.tile(scores, (len(every), 1)), every, CLOTHES)
    np.testing.assert_allclose(found, expected, rtol=1e-5)
